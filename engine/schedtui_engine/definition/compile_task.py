"""Makes `Task` records from the calls that a user chained, with their keys, timings and outlets."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition import limits
from schedtui_engine.definition.builder import NO_BODY, TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.calls import EMPTY
from schedtui_engine.definition.clauses import Pace
from schedtui_engine.definition.compile_code import HOOKS
from schedtui_engine.definition.compile_timing import TimingCompiler
from schedtui_engine.definition.dependencies import Dependencies, mentions_others
from schedtui_engine.definition.load_errors import located
from schedtui_engine.definition.naming import Namer, TaskSecrets, cut, storable
from schedtui_engine.definition.schedule import Schedule
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Outlets
from schedtui_engine.model.task import Kind, Resource, Task
from schedtui_engine.timing.expression import NEVER
from schedtui_engine.timing.slots import Timing

_ERROR_LENGTH = 500
_NO_TIMING = Timing(NEVER)
_FILTERS = frozenset({"when", "skip", "wait_until"})
_AFTER = frozenset({"after", "on_success", "on_failure"})
_OUTLETS = frozenset(Outlets.__struct_fields__)
# The field of `Task` that holds each method's value as it is.
_FIELDS = {
    "jitter": "jitter_seconds",
    "replay_on_catchup": "replay",
    "retry": "retry",
    "done_by": "done_by",
    "alert": "alert_after",
    "without_overlapping": "lock_minutes",
    "run_in_background": "background",
    "timeout": "timeout_seconds",
    "warn_after": "warn_after_minutes",
    "even_when_paused": "even_when_paused",
    "even_in_maintenance_mode": "even_in_maintenance",
    "on_host": "hosts",
    "store_output": "stores_output",
    "error": "error",
}
_SECRET_URLS = ("ping_before", "ping_after", "ping_on_success", "ping_on_failure", "healthchecks", "alerts")


class LoadContext(Struct, frozen=True):
    """Where a schedule was loaded. Its dynamic sources are compiled in the same context."""

    schedule: Schedule
    folder: Path
    namer: Namer
    environment: str
    host: str
    per_host: bool = False


class Identity(Struct, gc=False):
    """A task's name, key and timing, which are worked out for all tasks before the rest of any."""

    builder: TaskBuilder  # With its groups merged in.
    name: str
    key: str
    timing: Timing
    summary: str  # Empty until it is needed, for a task with a name.
    unmasked_key: str  # The key with its secrets in it, if it has any.
    own_host: str
    at_boot: bool
    is_shadowed: bool = False  # Another task has its key here, and this one is for another environment or host.


class TaskCompiler:
    """Makes `Task` records, for the schedule or for one call of a source. For a source, `beside` is the schedule's."""

    def __init__(
        self, context: LoadContext, now: float, beside: Sequence[Identity] = (), *, is_source: bool = False
    ) -> None:
        self.secrets = TaskSecrets()
        self._context = context
        self._beside, self._is_source = beside, is_source
        self._timings = TimingCompiler(context.schedule._zone, now)
        # What tasks share whose calls differ only in their name, description, timing and code.
        self._alike: dict[Hashable, tuple[Task, Outlets | None]] = {}
        self._summaries: dict[int, str] = {}  # Of calls with no arguments, by the id of the function.

    def identify(self, builders: Sequence[TaskBuilder]) -> list[Identity]:
        """Gives each task its timing and its key, and checks the tasks against each other. Raises `LoadError`."""
        merged = list(map(self._merged, builders))
        if mentions_others(merged):
            everything = [*(each.builder for each in self._beside), *merged]
            dependencies = Dependencies(
                everything, self._context.environment, self._name, self._timings.timing, self.set_aside
            )
            merged = dependencies.resolved()[len(self._beside) :]
        identities = []
        holders = {each.key: each for each in self._beside if not each.is_shadowed}
        sharing: dict[str, list[Identity]] = {}
        for builder in merged:
            try:
                identity = self._identity(builder)
                if holders.setdefault(identity.key, identity) is not identity:
                    self._share_key(identity, holders, sharing)
            except Exception as error:
                identity = self._invalid_identity(self.set_aside(builder, error), holders)
            identities.append(identity)
        return identities

    def set_aside(self, builder: TaskBuilder, error: Exception) -> TaskBuilder:
        """Raises the error as a `LoadError`. In a source, it gives an invalid task of that name instead."""
        if not self._is_source:
            raise located(error, builder._place) from None
        invalid = TaskBuilder(builder._place, NO_BODY if "name" in builder._values else builder._body, ()).by_hand()
        invalid._values |= {name: builder._values[name] for name in ("name", "every_server") if name in builder._values}
        text = builder._values.get("error") or str(located(error, builder._place))
        invalid._values["error"] = cut(
            self.secrets.masked(storable(text), builder._tables.get("env", {})), _ERROR_LENGTH
        )
        return invalid

    def _merged(self, builder: TaskBuilder) -> TaskBuilder:
        try:
            builder = builder._with_groups()
        except LoadError as error:
            return self.set_aside(builder, error)
        return self.set_aside(builder, Misuse()) if "error" in builder._values else builder

    def _invalid_identity(self, invalid: TaskBuilder, holders: dict[str, Identity]) -> Identity:
        """If two dynamic tasks have one name, neither runs. If the other task is the schedule's own, that one runs."""
        identity = self._identity(invalid)
        if any(holders.get(identity.key) is each for each in self._beside):
            invalid._values["name"] = f"{identity.name} (dynamic)"
            identity = self._identity(invalid)
        if rival := holders.get(identity.key):
            rival.is_shadowed = True
        holders[identity.key] = identity
        return identity

    def task(self, identity: Identity, order: int, source: str = "") -> tuple[Task, Outlets | None]:
        builder, name = identity.builder, identity.name
        body, lists, tables = builder._body, builder._lists, builder._tables
        values, env = builder._values.copy(), tables.get("env", EMPTY)
        named, description = values.pop("name", None) is not None, values.pop("description", "")
        values.pop("timezone", None)
        if not HOOKS.isdisjoint(lists):  # A hook may have no hash, and only its presence counts here.
            lists = {key: () if key in HOOKS else each for key, each in lists.items()}
        of_tables = (self.secrets.own(env), *tables.get("params", EMPTY).values()) if tables else None
        calls = (source, of_tables, *lists.items(), *values.items())
        if (alike := self._alike.get(calls)) is None:
            alike = self._alike[calls] = self._shared(builder, source), self._outlets(builder)
        task = replace(
            alike[0],
            id=digest(identity.key),
            key=identity.key,
            name=cut(name, limits.NAME_LENGTH),
            named=named,
            kind=body.kind,
            timing=identity.timing,
            summary=self._summary(identity, env, source),
            place=builder._place.short,
            order=order,
        )
        if description or identity.own_host or identity.at_boot:
            description = description and self.secrets.masked(storable(description), env)
            task = replace(task, description=description, own_host=identity.own_host, at_boot=identity.at_boot)
        if body.kind is Kind.JOB and not task.reuse_worker and "reuse_worker" not in values:
            from schedtui_engine.definition.queues.jobs import only_queues

            task = replace(task, reuse_worker=HOOKS.isdisjoint(builder._lists) and only_queues(builder))
        for param in task.params:
            if param.default is None and (task.at_boot or task.timing.fires):
                raise Misuse(
                    f"the param {param.name} has no default, so a slot could not run; "
                    "give it a default value, or make the task by_hand()"
                )
        return task, alike[1]

    def _summary(self, identity: Identity, env: dict[str, str], source: str) -> str:
        body, namer = identity.builder._body, self._context.namer
        is_bare = not (body.args or body.kwargs or env) and callable(body.target)
        if is_bare and (summary := self._summaries.get(id(body.target))):
            return summary
        summary = identity.summary or (namer.summary_without_arguments if source else namer.summary)(body)
        summary = cut(self.secrets.masked(summary, env), limits.NAME_LENGTH)
        if is_bare and not source:  # In a source, an unnamed task shows a `partial`'s arguments, and a named one not.
            self._summaries[id(body.target)] = summary
        return summary

    def _shared(self, builder: TaskBuilder, source: str) -> Task:
        """A task with only the fields that alike tasks share."""
        values, lists = builder._values, builder._lists
        return Task(
            id="",
            key="",
            name="",
            kind=NO_BODY.kind,
            timing=_NO_TIMING,
            dynamic_source=source,
            per_host=self._context.per_host,
            dormant=self._dormant(builder),
            reuse_worker=values.get("reuse_worker", self._context.schedule._reuse_worker),
            params=tuple(builder._tables.get("params", EMPTY).values()),
            tags=tuple(sorted({*lists.get("tag", ()), *([source] if source else ())})),
            needs=self._names(lists["needs"]) if "needs" in lists else (),
            renamed_from=self._names(lists["renamed_from"]) if "renamed_from" in lists else (),
            uses=_resources(lists["uses"]) if "uses" in lists else (),
            conditional=not _FILTERS.isdisjoint(lists),
            has_own_alerts="alerts" in lists,
            has_before="before" in lists,
            has_after=not _AFTER.isdisjoint(lists),
            **{_FIELDS[method]: each for method, each in values.items() if method in _FIELDS},
        )

    def _outlets(self, builder: TaskBuilder) -> Outlets | None:
        lists, env = builder._lists, builder._tables.get("env", {})
        if "output" not in builder._values and _OUTLETS.isdisjoint(lists) and not self.secrets.own(env).values:
            return None
        file, appends = builder._values.get("output", ("", False))
        return Outlets(
            secrets=self.secrets.own(env, [url for name in _SECRET_URLS for url in lists.get(name, ())]),
            output_file=str(self._context.folder / os.path.expanduser(file)) if file else "",  # noqa: PTH111
            appends=appends,
            mail_from=builder._values.get("email_from", ""),
            **{name: tuple(dict.fromkeys(each)) for name, each in lists.items() if name in _OUTLETS},
        )

    def _names(self, mentions: Sequence[tuple[str, CallSite]]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.secrets.masked(name, {}) for name, _ in mentions))

    def _name(self, builder: TaskBuilder) -> str:
        name = builder._values.get("name")
        return storable(name) if name else self._context.namer.summary(builder._body)

    def _identity(self, builder: TaskBuilder) -> Identity:
        timing = self._timings.timing(builder)
        at_boot = timing.expression == NEVER and any(each.pace is Pace.BOOT for each in builder._clauses)
        values, summary = builder._values, ""
        name = unmasked_key = self._name(builder)
        if "name" not in values:
            if builder._body.kind in (Kind.CALL, Kind.JOB) and "<lambda>" in name.partition("(")[0]:
                raise Misuse("a lambda has no name to keep its ledger under; add .name(...)")
            summary, unmasked_key = name, f"{name}|{_in_key(timing, at_boot)}"
        name, key = self.secrets.name_and_key(name, unmasked_key, builder._tables.get("env", EMPTY))
        key, unmasked_key = cut(key), cut(unmasked_key) if unmasked_key != key else ""
        own_host = ""
        every_server = values.get("every_server", at_boot or not self._context.schedule._one_server)
        if every_server or self._context.per_host:
            own_host = self._context.host
            key, unmasked_key = cut(f"{key}@{own_host}"), unmasked_key and cut(f"{unmasked_key}@{own_host}")
        return Identity(builder, name, key, timing, summary, unmasked_key, own_host, at_boot)

    def _share_key(self, identity: Identity, holders: dict[str, Identity], sharing: dict[str, list[Identity]]) -> None:
        """Tasks may have one key only if they are for different environments or different hosts."""
        key, environment = identity.key, self._context.environment
        holder, hosts = holders[key], identity.builder._values.get("on_host", ())
        if any(holder is each for each in self._beside):
            raise _same_key(holder)
        if identity.builder._is_in(environment) and holder.builder._is_in(environment):
            for rival in sharing.setdefault(key, [holder]):
                theirs = rival.builder._values.get("on_host", ())
                if not (hosts and theirs and set(hosts).isdisjoint(theirs)):
                    raise _same_key(rival)
            sharing[key].append(identity)
            if not identity.own_host:  # Otherwise its key has the host in it already.
                identity.key, identity.unmasked_key = cut(f"{key}@{','.join(hosts)}"), ""
                if holders.setdefault(identity.key, identity) is not identity:
                    raise _same_key(holders[identity.key])
                return
        if identity.builder._is_in(environment) and not (key in sharing and self._dormant(identity.builder)):
            holder.is_shadowed, holders[key] = True, identity
        else:
            identity.is_shadowed = True

    def _dormant(self, builder: TaskBuilder) -> str:
        if not builder._is_in(self._context.environment):
            return f"only in {', '.join(builder._values['environments'])}"
        hosts = builder._values.get("on_host")
        return f"only on {', '.join(hosts)}" if hosts and self._context.host not in hosts else ""


def _resources(calls: Sequence[tuple[str, int, CallSite]]) -> tuple[Resource, ...]:
    return tuple(Resource(*each) for each in sorted({each[:2] for each in calls}))


def _same_key(other: Identity) -> Misuse:
    return Misuse(
        f"this task and the one at {other.builder._place} have the same key, {other.key!r}; "
        "give each a name() of its own"
    )


def _in_key(timing: Timing, at_boot: bool) -> str:
    """How often an unnamed task runs. Stored ledgers are found by this text, so it must never change."""
    if timing.union:
        return "|also|".join(sorted(_in_key(part, False) for part in timing.union))
    if at_boot or timing.by_hand:
        pace = "@reboot" if at_boot else "@by-hand"
    else:
        pace = timing.cron or " ".join(timing.fields)
    parts = (
        timing.repeat_seconds and f"{timing.repeat_seconds}s",
        timing.interval and f"every {timing.interval.count} {timing.interval.unit}",
        timing.business_day and f"business day {timing.business_day}",
        timing.once is not None and f"once {timing.once}",
    )
    return "|".join([pace, timing.zone, *(str(part) for part in parts if part)])
