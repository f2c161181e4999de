"""The chained methods of tasks and groups. Those that say how often are in `frequencies`."""

from collections.abc import Callable, Container, Iterable
from datetime import date, time, tzinfo
from typing import Any, Self, Unpack

from msgspec import Struct

from schedtui_engine.definition import clauses, limits, validate
from schedtui_engine.definition.call_site import CallSite, Misuse, caller
from schedtui_engine.definition.calls import EMPTY, joined_lists, remembering
from schedtui_engine.definition.clauses import BUSINESS_DAY, ROLL, Pace, clause
from schedtui_engine.definition.dates import GivenDates
from schedtui_engine.definition.frequencies import Frequencies
from schedtui_engine.definition.validate import Length, Moment, PathLike, TimeOfDay, Units
from schedtui_engine.model.retries import Replay, Retry
from schedtui_engine.model.task import Kind
from schedtui_engine.timing.expression import DATE, HOUR, MINUTE, WEEKDAY
from schedtui_engine.timing.slots import DAY, END_OF_TIME, Window

UserFunction = Callable[..., object]
Names = str | Iterable[str]
Weekend = str | int | Iterable[str | int] | None

_MOST_BUSINESS_DAYS = 23
# The keys under which a builder keeps what shapes one timing, beside its clauses. All its timings share the zone.
TIMING_VALUES = ("between", "starting", "until", "business_holidays", "roll_holidays")
TIMING_LISTS = ("unless_between", "except_on")
_FOR_ONE_KIND = frozenset({"wait_for_result", "stdin", "shell", "pipefail"})


@remembering(
    *("between", "unless_between", "starting", "until", "jitter", "retry", "done_by", "tag", "environments", "on_host"),
    *("without_overlapping", "timeout", "warn_after", "replay_on_catchup", "run_in_background", "reuse_worker"),
)
class Builder(Frequencies):
    """The methods that tasks and groups share."""

    __slots__ = ("_place",)

    def __init__(self, place: CallSite) -> None:
        super().__init__()
        self._place = place

    def timezone(self, zone: str | tzinfo) -> Self:
        """The zone in which the times are meant, such as `"Europe/London"`."""
        return self._set("timezone", validate.zone(zone))

    def between(self, start: TimeOfDay, end: TimeOfDay) -> Self:
        """Only slots in this part of the day. Both ends count, and it may cross midnight."""
        return self._set("between", Window(validate.second_of_day(start), validate.second_of_day(end), True))

    def unless_between(self, start: TimeOfDay, end: TimeOfDay) -> Self:
        """No slots in this part of the day. Both ends count, and it may cross midnight."""
        window = Window(validate.second_of_day(start), validate.second_of_day(end), False)
        return self._append("unless_between", window)

    def except_on(self, dates: Container[date]) -> Self:
        """No slots on these dates: any container of them, such as a `holidays` calendar."""
        return self._append("except_on", GivenDates("except_on", dates))

    def starting(self, moment: Moment) -> Self:
        """No slots before this date or moment, from which `every` is also counted. A past one owes nothing."""
        return self._set("starting", validate.moment("starting", moment))

    def until(self, moment: Moment) -> Self:
        """No slots after this moment. A date counts as its whole day."""
        return self._set("until", validate.moment("until", moment))

    def monthly_on_business_day(
        self, n: int, time: TimeOfDay | None = None, holidays: Container[date] = (), weekend: Weekend = None
    ) -> Self:
        """On the month's `n`th day that is neither on the weekend nor in `holidays`. -1 is the last.

        The weekend is Saturday and Sunday, unless `weekend` names other days or `holidays` knows its own working days.
        """
        method = "monthly_on_business_day"
        if not validate.whole("a month's business day", n, -_MOST_BUSINESS_DAYS, _MOST_BUSINESS_DAYS):
            raise Misuse("there is no business day 0; 1 is the first, and -1 the last")
        says = {BUSINESS_DAY: n, DATE: "*", WEEKDAY: "*", ROLL: 0}
        self._add(clause(method, Pace.MONTHLY, says, {MINUTE: "0", HOUR: "0"}))
        self._days_off("business_holidays", method, holidays, weekend)
        return self if time is None else self.at(time)

    def roll_forward(self, holidays: Container[date] = (), weekend: Weekend = None) -> Self:
        """Moves a slot on a weekend or in `holidays` to the next business day. Slots that land together are one."""
        return self._roll("roll_forward", 1, holidays, weekend)

    def roll_back(self, holidays: Container[date] = (), weekend: Weekend = None) -> Self:
        """Moves a slot on a weekend or in `holidays` to the business day before. Slots that land together are one."""
        return self._roll("roll_back", -1, holidays, weekend)

    def jitter(self, length: Length | None = None, /, **units: Unpack[Units]) -> Self:
        """Starts each run up to this much after its slot, by the same amount on every server."""
        seconds = validate.one_length("jitter", length, units)
        return self._set("jitter", int(validate.length("jitter's seconds", seconds, zero=True, most_seconds=DAY)))

    def retry(self, attempts: int = 3, wait: Length = 10, factor: float = 2, max_wait: Length | None = None) -> Self:
        """Tries a failed slot up to `attempts` times in all. Each wait is `factor` times the one before.

        No wait is longer than `max_wait`, which is an hour unless the first is longer.
        """
        first = validate.length("retry's wait", wait, zero=True)
        longest = max(first, 3600) if max_wait is None else validate.length("retry's max_wait", max_wait, zero=True)
        attempts = validate.whole("retry's attempts", attempts, 1, 1000)
        return self._set("retry", Retry(attempts, first, validate.number("retry's factor", factor, 1, 1000), longest))

    def needs(self, *names: Names) -> Self:
        """Defers each slot until the latest slot of each of these tasks has succeeded.

        With no timing of its own, the task takes the other's.
        """
        return self._mention("needs", names)

    def uses(self, name: str, limit: int = 1) -> Self:
        """At most `limit` runs use this resource at once, across tasks and servers. The rest wait, oldest first."""
        (resource,) = validate.labels("the resource's name", [validate.text("the resource's name", name)])
        return self._append("uses", (resource, validate.whole("the resource's limit", limit, 1, 1_000_000), caller()))

    def done_by(self, deadline: time | Length | None = None, **units: Unpack[Units]) -> Self:
        """Alerts if a slot has not succeeded by this time of day, such as `"06:00"`, or this long after it."""
        return self._set("done_by", validate.deadline(validate.one_length("done_by", deadline, units)))

    def alert(self, after: int | None = None, to: Names | None = None) -> Self:
        """Alerts only after this many failed slots in a row, by default 1. `to` is this task's own Apprise URLs."""
        if after is not None:
            self._set("alert", validate.whole("alert's after", after, 1, 1_000_000))
        return self if to is None else self._append("alerts", *validate.alert_urls(to))

    def tag(self, *names: Names) -> Self:
        """Groups tasks, for the commands that take `--tag`."""
        return self._append("tag", *validate.labels("a tag", names))

    def renamed_from(self, *names: Names) -> Self:
        """Takes over the history, owed slots, pause and `once_per_period` records of the task with this name."""
        return self._mention("renamed_from", names)

    def params(self, /, **declared: object) -> Self:
        """The arguments that a run may be given. Each is a type, a default value, or a tuple of choices.

        A function gets them as keyword arguments, and a program as `SCHEDTUI_PARAM_<NAME>`.
        """
        self._merge("params", {name: validate.param(name, value) for name, value in declared.items()})
        if len({name.upper() for name in self._tables["params"]}) < len(self._tables["params"]):
            raise Misuse("two params differ only in case, so a program would get them in one variable")
        return self

    def when(self, condition: UserFunction) -> Self:
        """Skips the slot unless `condition` is true just before the run."""
        return self._hook("when", condition)

    def skip(self, condition: UserFunction) -> Self:
        """Skips the slot if `condition` is true just before the run."""
        return self._hook("skip", condition)

    def wait_until(self, condition: UserFunction) -> Self:
        """Defers the slot until `condition` is true."""
        return self._hook("wait_until", condition)

    def environments(self, *names: Names) -> Self:
        """Only where the `environment` setting is one of these."""
        return self._set("environments", validate.names("an environment's name", names))

    def even_when_paused(self, enabled: bool = True) -> Self:
        """Runs while the schedule is paused."""
        return self._switch("even_when_paused", enabled)

    def even_in_maintenance_mode(self, enabled: bool = True) -> Self:
        """Runs between `schedtui down` and `schedtui up`."""
        return self._switch("even_in_maintenance_mode", enabled)

    def on_one_server(self) -> Self:
        """Each slot runs on one of the servers. This is the default."""
        return self._set("every_server", False, "on_one_server() contradicts on_every_server()")

    def on_every_server(self) -> Self:
        """Each server runs each slot, with a ledger and a lock of its own."""
        return self._set("every_server", True, "on_every_server() contradicts on_one_server()")

    def on_host(self, *names: Names) -> Self:
        """Only on the servers with these names."""
        return self._set("on_host", validate.names("a host's name", names))

    def without_overlapping(self, length: Length | None = None, /, **units: Unpack[Units]) -> Self:
        """Starts no run while another of this name is going, for at most this long: a day, or this many minutes."""
        minutes = validate.one_length("without_overlapping", length, units, 1440)
        return self._set("without_overlapping", validate.length("the lock's minutes", minutes, 60))

    def description(self, text: str) -> Self:
        """What an operator should know. It appears in the console and in alerts."""
        return self._set("description", validate.text("the description", text, empty=True))

    def run_in_background(self, enabled: bool = True) -> Self:
        """Starts at once, and holds up no other task."""
        return self._switch("run_in_background", enabled)

    def reuse_worker(self, enabled: bool = True) -> Self:
        """Lets its runs share a process with earlier runs, which is faster and less safe than one for each."""
        return self._switch("reuse_worker", enabled)

    def timeout(self, length: Length | None = None, /, **units: Unpack[Units]) -> Self:
        """Stops a run, with its children, after this long. A bare number is in seconds."""
        seconds = validate.one_length("timeout", length, units)
        return self._set("timeout", validate.length("the time-out's seconds", seconds))

    def warn_after(self, length: Length | None = None, /, **units: Unpack[Units]) -> Self:
        """Announces a run as overdue after this long, and lets it go on. A bare number is in minutes."""
        minutes = validate.one_length("warn_after", length, units)
        return self._set("warn_after", validate.length("warn_after's minutes", minutes, 60))

    def cwd(self, path: PathLike) -> Self:
        """The working directory, relative to the schedule's folder."""
        return self._set("cwd", validate.path("the working directory", path))

    def env(self, /, **values: PathLike | float) -> Self:
        """Adds environment variables."""
        return self._merge("env", validate.variables(dict(values)))

    def user(self, name: str) -> Self:
        """Runs as this user. The scheduler must be that user, or root."""
        return self._set("user", validate.text("the user's name", name, 255))

    def shell(self, path: PathLike) -> Self:
        """The shell for `exec` with a string, in place of `/bin/sh`."""
        return self._set("shell", validate.path("the shell", path))

    def pipefail(self, enabled: bool = True) -> Self:
        """For `exec` with a string: the line fails if any command of a pipe does. It runs in bash, if there is one."""
        return self._switch("pipefail", enabled)

    def with_context(self, /, **values: Any) -> Self:
        """JSON values that the task reads from `run.context` or `SCHEDTUI_CONTEXT`."""
        return self._merge("with_context", validate.context(values))

    def replay_on_catchup(
        self,
        max_attempts: int | None = None,
        max_occurrences: int | None = None,
        latest_only: bool = False,
        in_order: bool = False,
        within: Length | None = None,
    ) -> Self:
        """Replays missed slots and retries failed ones. Make the task safe to repeat, or give `max_attempts=1`."""
        replay = Replay(
            None if max_attempts is None else validate.whole("max_attempts", max_attempts, 1, 1000),
            None if max_occurrences is None else validate.whole("max_occurrences", max_occurrences, 1, 1_000_000),
            validate.flag("latest_only", latest_only),
            validate.flag("in_order", in_order),
            None if within is None else validate.length("within", within, most_seconds=END_OF_TIME),
        )
        return self._set("replay_on_catchup", replay)

    def queue_options(self, /, **values: Any) -> Self:
        """For `job`: options of the queue's own, such as Celery's `queue` or `priority`."""
        return self._merge("queue_options", values)

    def wait_for_result(self, enabled: bool = True) -> Self:
        """For `job`: the run lasts until the job ends, and has its outcome."""
        return self._switch("wait_for_result", enabled)

    def send_output_to(self, path: PathLike) -> Self:
        """Writes each run's whole output over this file."""
        return self._output(path, appends=False)

    def append_output_to(self, path: PathLike) -> Self:
        """Adds each run's whole output to this file."""
        return self._output(path, appends=True)

    def email_output_to(self, *addresses: Names) -> Self:
        """Mails the output of each run that has any."""
        return self._append("mail_always", *validate.addresses(addresses))

    def email_output_on_failure(self, *addresses: Names) -> Self:
        """Mails the output of each run that fails."""
        return self._append("mail_on_failure", *validate.addresses(addresses))

    def email_from(self, address: str) -> Self:
        """The sender of the mail with this task's output."""
        return self._set("email_from", validate.addresses([address])[0])

    def store_output(self, enabled: bool = True) -> Self:
        """`False` keeps the output out of the state store."""
        return self._switch("store_output", enabled)

    def before(self, hook: UserFunction) -> Self:
        """Calls `hook` before each attempt. If it raises, the attempt fails."""
        return self._hook("before", hook)

    def after(self, hook: UserFunction) -> Self:
        """Calls `hook` after each attempt, however it ended."""
        return self._hook("after", hook)

    def on_success(self, hook: UserFunction) -> Self:
        """Calls `hook` after an attempt that succeeded."""
        return self._hook("on_success", hook)

    def on_failure(self, hook: UserFunction) -> Self:
        """Calls `hook` after an attempt that failed."""
        return self._hook("on_failure", hook)

    def ping_before(self, url: str) -> Self:
        """Requests `url` as each attempt starts."""
        return self._append("ping_before", validate.url(url))

    def then_ping(self, url: str) -> Self:
        """Requests `url` after each attempt, however it ended."""
        return self._append("ping_after", validate.url(url))

    def ping_on_success(self, url: str) -> Self:
        """Requests `url` after an attempt that succeeded."""
        return self._append("ping_on_success", validate.url(url))

    def ping_on_failure(self, url: str) -> Self:
        """Requests `url` after an attempt that failed."""
        return self._append("ping_on_failure", validate.url(url))

    def healthcheck(self, url: str) -> Self:
        """Reports each start, exit code and end of output to a Healthchecks check."""
        return self._append("healthchecks", validate.url(url))

    def _roll(self, method: str, step: int, holidays: Container[date], weekend: Weekend) -> Self:
        self._add(clause(method, None, {ROLL: step}))
        return self._days_off("roll_holidays", method, holidays, weekend)

    def _days_off(self, key: str, method: str, holidays: Container[date], weekend: Weekend) -> Self:
        days_off = GivenDates(method, holidays), validate.weekend(weekend)
        return self._set(key, days_off, f"{method}() contradicts an earlier {method}()")

    def _mention(self, method: str, names: Iterable[Names]) -> Self:
        place = caller()
        return self._append(method, *((name, place) for name in validate.labels("a task's name", names)))

    def _output(self, path: PathLike, appends: bool) -> Self:
        target = validate.path("the output file", path), appends
        return self._set("output", target, "a task has one output file, and this one has it already")

    def _switch(self, method: str, enabled: bool) -> Self:
        return self._set(method, validate.flag(f"the argument of {method}()", enabled))

    def _hook(self, method: str, function: UserFunction) -> Self:
        if not callable(function):
            raise Misuse(f"{method}() takes a function, not {type(function).__name__}; pass it without calling it")
        return self._append(method, (function, caller()))


class TaskBody(Struct, frozen=True):
    """What a task runs. For `exec` and `command`, `target` is the shell line, if any, and `args` the words."""

    kind: Kind
    target: Any
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}
    verbatim: bool = False  # It comes from a crontab. Its paths are the same in each release, so its name keeps them.


NO_BODY = TaskBody(Kind.EXEC, "nothing")  # For a task that is invalid, and never runs.


class GroupBuilder(Builder):
    """Gives its attributes to each task that is defined inside its `with` block."""

    __slots__ = ("_entered", "_open")

    def __init__(self, place: CallSite, open_groups: list["GroupBuilder"]) -> None:
        super().__init__(place)
        self._open = open_groups
        self._entered = False

    def __enter__(self) -> Self:
        self._entered = True
        self._open.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.pop()


class TaskBuilder(Builder):
    """One task. Every method returns it, so that calls chain."""

    __slots__ = ("_body", "_earlier", "_groups")

    def __init__(self, place: CallSite, body: TaskBody, groups: tuple[GroupBuilder, ...]) -> None:
        # Calling the base classes for these would make a large schedule a tenth slower to run.
        self._clauses, self._values = (), {}
        self._lists = self._tables = EMPTY
        self._place = place
        self._body = body
        self._groups = groups
        self._earlier: tuple[TaskBuilder, ...] = ()  # Each holds the timing calls from before one `also`.

    def name(self, name: str) -> Self:
        """The task's name and key. With one, it keeps its ledger when its command or timing changes."""
        return self._set("name", validate.text("the name", name, limits.NAME_LENGTH).strip())

    def also(self) -> Self:
        """Begins a further timing, in the same zone and with one history. Slots that fall together are one."""
        if len(self._earlier) + 1 >= limits.TIMINGS:
            raise Misuse(f"a task has at most {limits.TIMINGS} timings")
        earlier = TaskBuilder(self._place, self._body, self._groups)
        earlier._clauses, self._clauses = self._clauses, ()
        earlier._values = {key: self._values.pop(key) for key in TIMING_VALUES if key in self._values}
        earlier._lists = {key: each for key, each in self._lists.items() if key in TIMING_LISTS}
        self._lists = {key: each for key, each in self._lists.items() if key not in TIMING_LISTS}
        self._earlier += (earlier,)
        return self

    def stdin(self, text: str) -> Self:
        """For `exec` and `command`: what the program reads from standard input."""
        return self._set("stdin", validate.text("the standard input", text, empty=True))

    def _is_in(self, environment: str) -> bool:
        return environment in self._values.get("environments", (environment,))

    def _runs_on(self, environment: str, host: str) -> bool:
        return self._is_in(environment) and host in self._values.get("on_host", (host,))

    def _with_groups(self) -> "TaskBuilder":
        """This task with its groups' calls merged in. Raises `LoadError` if a call is for another kind of task."""
        if self._tables or not _FOR_ONE_KIND.isdisjoint(self._values):
            self._check_kind()
        if not self._groups:
            return self
        merged = TaskBuilder(self._place, self._body, ())
        if self._earlier:
            merged._earlier = tuple(each._with_groups() for each in self._earlier)
        for layer in (*self._groups, self):
            merged._clauses = clauses.inherit(merged._clauses, layer._clauses) if merged._clauses else layer._clauses
            merged._values |= layer._values
            if layer._lists:
                merged._lists = joined_lists(merged._lists, layer._lists) if merged._lists else layer._lists
            if (outer := merged._tables) and layer._tables:
                merged._tables = outer | {key: outer.get(key, {}) | table for key, table in layer._tables.items()}
            elif layer._tables:
                merged._tables = layer._tables
        return merged

    def _check_kind(self) -> None:
        kind = self._body.kind
        if kind is not Kind.JOB and ("wait_for_result" in self._values or "queue_options" in self._tables):
            raise self._place.error(f"wait_for_result() and queue_options() are for job(), not {kind}()")
        if "stdin" in self._values and kind in (Kind.CALL, Kind.JOB):
            raise self._place.error(f"stdin() is for exec() and command(), not {kind}()")
        for method in ("shell", "pipefail"):
            if method in self._values and not (kind is Kind.EXEC and self._body.target):
                raise self._place.error(f"{method}() is for exec() with a string")
