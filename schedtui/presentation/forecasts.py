"""What `dry-run` finds, shaped and worded once. The command line and the console lay it out, and JSON copies it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from msgspec import Struct, structs

from schedtui.presentation import marks
from schedtui.presentation.results import at
from schedtui.presentation.rows import Phrase
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.reason import BY_RULE, Cause, Reason
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.backfill import Preview
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import Estimate, dry_run, estimate, held_by_slot
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.operations.queries.rehearsal import BrokenDeadline, rehearse
from schedtui_engine.planning.draft import NotStarted
from schedtui_engine.planning.plan import Plan
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import When, iso, span

CUT_SHORT = marks.PROBLEM.saying("cut short")
LATE = marks.PROBLEM.saying("breaks its deadline")
MISSED = marks.Mark("○", "missed for good", "warn")
REPLAYED = marks.REPLAYED_DOT.saying("would be replayed")
HELD = marks.PAUSED.saying("held")


class ReplayInfo(Struct, frozen=True, gc=False):
    task: str
    key: str
    slot: datetime
    attempt: int
    reason: str
    conditional: bool


class SlotsInfo(Struct, frozen=True, gc=False):
    """`count` slots of one task, from `slot` to `through`."""

    task: str
    key: str
    slot: datetime
    through: datetime
    count: int
    reason: str


class CutShortInfo(Struct, frozen=True):
    task: str
    slot: datetime
    started_at: datetime
    runs_again: bool


class DeadlineInfo(Struct, frozen=True):
    task: str
    slot: datetime
    count: int
    deadline: datetime  # Of the first slot.
    ends_at: datetime | None  # None if it never runs.


class DryRunInfo(Struct, frozen=True, kw_only=True):
    replays: list[ReplayInfo]
    held: list[SlotsInfo]
    missed: list[SlotsInfo]
    remaining: int
    estimated_seconds: float


class RehearsalInfo(DryRunInfo, frozen=True, kw_only=True):
    cut_short: list[CutShortInfo]
    deadlines: list[DeadlineInfo]
    down: datetime
    up: datetime


class Group(Struct, frozen=True):
    """Slots of one task that share a fate and its reason."""

    task: str
    rows: list[Row]
    note: str

    @property
    def count(self) -> int:
        return sum(row.count for row in self.rows)

    @property
    def first(self) -> int:
        return min(row.slot for row in self.rows)

    @property
    def last(self) -> int:
        return max(row.through for row in self.rows)


class Section(Struct, frozen=True):
    mark: marks.Mark  # The fate, which is one of the five above.
    heading: str
    groups: list[Group]


class DryRun(Struct, frozen=True, kw_only=True):
    """What catch-up would do: now, or after `downtime`."""

    tasks: Mapping[str, Task]
    replays: list[Row]  # In running order. Each is about to make attempt `len(attempts) + 1`.
    held: list[NotStarted]  # Still owed afterwards.
    missed: list[NotStarted]
    remaining: int  # Slots past the limit of one pass, or of what a rehearsal follows.
    estimate: Estimate
    plan: Plan | None = None  # What `catch-up` would commit. A rehearsal has none.
    downtime: tuple[float, float] | None = None
    cut_short: list[Row] = []
    deadlines: list[BrokenDeadline] = []
    is_automatic: bool = True
    stranded: list[Row] = []  # If any servers tick, the replays that none of them can run.

    def title(self, when: When) -> str:
        """Empty unless it is a rehearsal."""
        if not self.downtime:
            return ""
        down, up = self.downtime
        return f"If no scheduler runs from {when(int(down))} to {when(int(up))} ({span(up - down)})"

    def name_of(self, row: Row) -> str:
        host = self.tasks[row.task_id].own_host if row.task_id in self.tasks else ""
        return f"{row.task} on {host}" if host else row.task

    def sections(self, when: When) -> list[Section]:
        """Those that have any slots, the worst news first."""
        first_late = {each.row.task_id: _lateness(each, when) for each in reversed(self.deadlines)}
        cut = ((row, "it runs again" if row.owed else "it is not run again") for row in self.cut_short)
        replays = ((row, "conditional" if self.tasks[row.task_id].conditional else "") for row in self.replays)
        late = ((each.row, first_late[each.row.task_id]) for each in self.deadlines)
        missed = ((each.row, _why_missed(each.reason, when)) for each in self.missed)
        held = ((each.row, each.reason.words(when)) for each in self.held)
        found = (
            self._section(CUT_SHORT, "Would cut short {}", "run", cut),
            self._section(LATE, "Would break {}", "deadline", late),
            self._section(MISSED, "Would miss {} for good", "slot", missed),
            self._section(REPLAYED, "Would replay {}", "slot", replays),
            self._section(HELD, "Would hold back {}", "slot", held),
        )
        return [section for section in found if section.groups]

    def notes(self) -> list[Phrase]:
        """The sentences that follow the sections."""
        more, count = counted(self.remaining, "more slot"), len(self.replays)
        if self.downtime:
            count += self.remaining
            is_free = not (count or self.cut_short or self.missed or self.held)
            notes = [
                (self.remaining, f"It would also replay {more}, which are too many to plan.", "warn"),
                (count, f"With `schedtui catch-up --all`, that takes {estimate_in_words(self.estimate, count)}.", ""),
                (count and not self.is_automatic, "auto_catch_up is off, so nothing is replayed until then.", "warn"),
                (is_free, "No run is cut short, and no slot is missed.", ""),
            ]
        else:
            names = list(dict.fromkeys(map(self.name_of, self.stranded)))
            notes = [
                (count, f"That takes {estimate_in_words(self.estimate, count)}.", ""),
                (self.remaining, f"{more} would wait for a later pass.", "warn"),
                (len(names), f"No server that can run {first_of(names, 3)} is ticking.", "warn"),
            ]
        return [(text, tone) for applies, text, tone in notes if applies]

    def info(self) -> DryRunInfo:
        words = {reason: reason.words() if reason else "" for reason in {row.reason for row in self.replays}}
        moments = {slot: at(slot) for slot in {row.slot for row in self.replays}}
        filtered = {id for id, task in self.tasks.items() if task.conditional}
        common = DryRunInfo(
            replays=[
                ReplayInfo(e.task, e.key, moments[e.slot], len(e.attempts) + 1, words[e.reason], e.task_id in filtered)
                for e in self.replays
            ],
            held=[_slots(each) for each in held_by_slot(self.held)],
            missed=[_slots(each) for each in self.missed],
            remaining=self.remaining,
            estimated_seconds=round(self.estimate.seconds, 3),
        )
        if not self.downtime:
            return common
        return RehearsalInfo(
            **structs.asdict(common),
            cut_short=[CutShortInfo(e.task, at(e.slot), at(e.attempts[-1].started_at), e.owed) for e in self.cut_short],
            deadlines=[
                DeadlineInfo(each.row.task, at(each.row.slot), each.row.count, at(each.deadline), at(each.ends_at))
                for each in self.deadlines
            ],
            down=at(self.downtime[0]),
            up=at(self.downtime[1]),
        )

    def _section(self, mark: marks.Mark, heading: str, unit: str, noted: Iterable[tuple[Row, str]]) -> Section:
        alike = defaultdict(list)
        for row, note in noted:
            alike[row.task_id, note].append(row)
        groups = [Group(self.name_of(rows[0]), rows, note) for (_, note), rows in alike.items()]
        groups.sort(key=lambda group: group.first)
        return Section(mark, heading.format(counted(sum(group.count for group in groups), unit)), groups)


def catch_up_now(operator: Operator, view: Overview, *, only: str = "", force: bool = False) -> DryRun:
    """The slots that wait only for the pass's own runs start as those end, so they count as replays."""
    plan = dry_run(operator, view, only=only, force=force)
    length = estimate(operator, plan)
    stored = {row.id: row for row in view.open}
    following = {each.row.id: stored.get(each.row.id) or _as_it_was_owed(view, each.row) for each in length.followers}
    left = [each for each in plan.not_started if each.row.id not in following]
    return DryRun(
        tasks=plan.tasks,
        replays=[*plan.catch_up.replays, *following.values()],
        held=[each for each in left if each.reason.cause not in BY_RULE],
        missed=[each for each in left if each.reason.cause in BY_RULE],
        remaining=plan.catch_up.remaining,
        estimate=length,
        plan=plan,
        stranded=[row for row in plan.catch_up.replays if view.ticking and not view.is_ticked(plan.tasks[row.task_id])],
    )


def _as_it_was_owed(view: Overview, row: Row) -> Row:
    """With the reason why it is replayed, and not that of its wait for the replays before it."""
    stored = next((each for each in view.unsettled(row.task_id) if each.covers(row.slot)), None)
    return structs.replace(row, reason=stored.reason if stored else Reason(Cause.DOWNTIME))


def catch_up_after(operator: Operator, view: Overview, down: float, seconds: float, *, only: str = "") -> DryRun:
    found = rehearse(operator, view, down, seconds, only=only)
    return DryRun(
        tasks=view.by_id,
        replays=found.replays,
        held=found.held,
        missed=[NotStarted(row, row.reason) for row in found.missed if row.reason],
        remaining=found.remaining,
        estimate=found.estimate,
        downtime=(found.down, found.up),
        cut_short=found.cut_short,
        deadlines=found.deadlines,
        is_automatic=view.settings.auto_catch_up,
    )


def estimate_in_words(found: Estimate, runs: int) -> str:
    """Follows "That takes"."""
    if found.unknown >= runs:
        return "an unknown time, since these tasks have not run yet"
    length = f"about {span(found.seconds)}" if found.seconds >= 1 else "under a second"
    unknown = f", not counting {counted(found.unknown, 'run')} with no recorded duration" if found.unknown else ""
    return length + unknown


def _why_missed(reason: Reason, when: When) -> str:
    return "it has no replay_on_catchup()" if reason.cause is Cause.DOWNTIME else reason.words(when)


def _lateness(broken: BrokenDeadline, when: When) -> str:
    done = "never done" if broken.ends_at is None else f"{span(broken.ends_at - broken.deadline)} late"
    return f"{done} for {when(broken.deadline)}"


def _slots(held: NotStarted) -> SlotsInfo:
    row = held.row
    return SlotsInfo(row.task, row.key, at(row.slot), at(row.through), row.count, held.reason.words(iso))


def backfill_in_words(planned: Preview, task: Task) -> list[str]:
    """What a backfill would do, and then anything that an operator should know first."""
    tasks, waiting = len({row.task_id for row in planned.to_run}), len(planned.blocked)
    words = f"Would run {counted(len(planned.to_run) - waiting, 'slot')} of {task.name}"
    words += f" and {counted(tasks - 1, 'task')} downstream" if tasks > 1 else ""
    words += f", {planned.redone:,} of them again" if planned.redone and not waiting else ""
    alone = f", and leave {planned.left_alone:,} alone because they are done, waiting or running"
    sentences = [f"{words}{alone if planned.left_alone else ''}."]
    if planned.blocked:
        sentences.append(f"{waiting:,} more would wait. The first: {planned.blocked[0].reason.words()}.")
    if planned.keeps_keys:
        names = first_of(planned.keeps_keys, 3)
        sentences.append(f"The once_per_period keys of {names} stay done, so a redo skips the work behind them.")
    return sentences
