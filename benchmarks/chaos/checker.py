"""Holds the tasks' own journal against the ledger. It uses none of the engine's rules, and no clock.

Every task appends to one file, so the order of its lines is the order in which things happened.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from benchmarks.chaos.workload import Job
from schedtui_engine.model.ledger import Row, Status


class Note(NamedTuple):
    event: str  # start, beat, done or fail
    task: str
    slot: int
    attempt: int
    host: str

    @property
    def run(self) -> str:
        return f"{self.task} {self.slot} attempt {self.attempt} on {self.host}"


class Evidence(NamedTuple):
    jobs: list[Job]
    first: int  # From this second to `last`, every slot must be in the ledger, and settled.
    last: int
    notes: list[Note]
    rows: list[Row]

    def slots_of(self, job: Job) -> list[int]:
        return [second for second in range(self.first, self.last + 1) if second % job.period == 0]

    def rows_by_slot(self, job: Job) -> dict[int, list[Row]]:
        found = defaultdict(list)
        for row in self.rows:
            for slot in range(row.slot, row.through + 1, job.period) if row.task == job.name else ():
                found[slot].append(row)
        return found


def read_journal(text: str) -> list[Note]:
    return [
        Note(event, task, int(datetime.fromisoformat(slot).timestamp()), int(attempt), host)
        for event, task, slot, attempt, host in map(str.split, text.splitlines())
    ]


def unaccounted_slots(evidence: Evidence) -> Iterator[str]:
    for job in evidence.jobs:
        rows = evidence.rows_by_slot(job)
        for slot in evidence.slots_of(job):
            if len(rows[slot]) != 1:
                yield f"{job.name} {slot} has {len(rows[slot])} rows"
            elif (row := rows[slot][0]).status in (Status.WAITING, Status.RUNNING):
                yield f"{job.name} {slot} was left {row.status}"
            elif not row.attempts and not row.reason:
                yield f"{job.name} {slot} did not run, and its row does not say why"


def uncounted_starts(evidence: Evidence) -> Iterator[str]:
    counted = {note.run for note, _ in _attempts(evidence)}
    for run, times in Counter(note.run for note in evidence.notes if note.event == "start").items():
        if times > 1:
            yield f"{run} started {times} times"
        if run not in counted:
            yield f"{run} started, and the ledger has no such attempt"
    allowed = {job.name: max(job.attempts, job.retries, 1) for job in evidence.jobs}
    for row in evidence.rows:
        if len(row.attempts) > allowed[row.task]:
            yield f"{row.task} {row.slot} had {len(row.attempts)} attempts"
        if any(attempt.status is Status.SUCCEEDED for attempt in row.attempts[:-1]):
            yield f"{row.task} {row.slot} was tried again after a success"


def dropped_replayable_slots(evidence: Evidence) -> Iterator[str]:
    for job in evidence.jobs:
        rows = evidence.rows_by_slot(job)
        for slot in evidence.slots_of(job) if job.attempts else ():
            if not any(
                row.status is Status.SUCCEEDED or (row.given_up and len(row.attempts) == job.attempts)
                for row in rows[slot]
            ):
                yield f"{job.name} {slot} neither succeeded nor used up its attempts"


def overlaps(evidence: Evidence) -> Iterator[str]:
    """A run that shows life after its successor started: the next to hold its lock or resource, or its own retry."""
    jobs = {job.name: job for job in evidence.jobs}
    latest: dict[tuple[str, int | None], str] = {}
    reported = set()
    for note in evidence.notes:
        job = jobs[note.task]
        turn = (job.uses or job.name, None if job.locked or job.in_order or job.uses else note.slot)
        if note.event == "start":
            latest[turn] = note.run
        elif latest.get(turn) != note.run and note.run not in reported:
            reported.add(note.run)
            yield f"{note.run} was still at work after {latest.get(turn)} started"


def false_successes(evidence: Evidence) -> Iterator[str]:
    finished = {note.run for note in evidence.notes if note.event == "done"}
    for note, status in _attempts(evidence):
        if status is Status.SUCCEEDED and note.run not in finished:
            yield f"{note.run} is a success that did not finish"
    for row in evidence.rows:
        if row.status is Status.SUCCEEDED and not (row.attempts and row.attempts[-1].status is Status.SUCCEEDED):
            yield f"{row.task} {row.slot} is a success with no successful attempt"


def starts_out_of_order(evidence: Evidence) -> Iterator[str]:
    reached = {job.name: 0 for job in evidence.jobs if job.in_order}
    for note in evidence.notes:
        if note.event == "start" and note.task in reached:
            if note.slot < reached[note.task]:
                yield f"{note.run} started after slot {reached[note.task]}"
            reached[note.task] = max(reached[note.task], note.slot)


def starts_before_their_need(evidence: Evidence) -> Iterator[str]:
    jobs = {job.name: job for job in evidence.jobs}
    done = set()
    for note in evidence.notes:
        if note.event == "done":
            done.add((note.task, note.slot))
        elif note.event == "start" and (needed := jobs.get(jobs[note.task].needs)):
            slot = note.slot - note.slot % needed.period
            if slot >= evidence.first and (needed.name, slot) not in done:
                yield f"{note.run} started before {needed.name} {slot} had finished"


def dropped_retries(evidence: Evidence) -> Iterator[str]:
    retries = {job.name: job.retries for job in evidence.jobs}
    for row in evidence.rows:
        is_short = 0 < len(row.attempts) < retries[row.task] and row.status is not Status.SUCCEEDED
        if is_short and row.slot <= evidence.last:
            yield f"{row.task} {row.slot} was left {row.status} after {len(row.attempts)} attempts"


RULES: tuple[Callable[[Evidence], Iterator[str]], ...] = (
    unaccounted_slots,
    uncounted_starts,
    dropped_replayable_slots,
    overlaps,
    false_successes,
    starts_out_of_order,
    starts_before_their_need,
    dropped_retries,
)


def violations(evidence: Evidence) -> dict[str, list[str]]:
    """By rule, for the rules that are broken."""
    return {rule.__name__: found for rule in RULES if (found := list(rule(evidence)))}


def _attempts(evidence: Evidence) -> Iterator[tuple[Note, Status]]:
    for row in evidence.rows:
        for number, attempt in enumerate(row.attempts, 1):
            yield Note("start", row.task, row.slot, number, attempt.host), attempt.status
