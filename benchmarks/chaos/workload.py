"""The tasks of a chaos run. Each notes its own start, progress and end in a journal, which the engine never sees."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from schedtui import Run, Schedule

JOURNAL = "journal"
BEAT = 0.25  # Seconds between signs of life.
LONG = 28  # Beats: more than a lease, so that work which should have been stopped meets its successor.


class Job(NamedTuple):
    name: str
    period: int = 1
    function: bool = False
    attempts: int = 0  # A job with any is replayable.
    locked: bool = False
    in_order: bool = False
    background: bool = False
    beats: int = 0  # How long a first attempt takes. A later one takes at most one beat.
    failures: int = 0  # This many attempts at each slot fail.
    retries: int = 0  # The attempts that `retry` gives it.
    needs: str = ""
    uses: str = ""  # A resource with one place.


_ONE_OF_EACH = (
    Job("plain-function", function=True),
    Job("replayable-function", function=True, attempts=9, beats=2),
    Job("locked-function", function=True, locked=True, beats=LONG),
    Job("locked-command", locked=True, beats=LONG),
    Job("replayable-locked", period=2, attempts=9, locked=True, beats=1),
    Job("replayable-long-function", period=5, function=True, attempts=9, beats=LONG),
    Job("replayable-long-command", period=5, attempts=9, background=True, beats=LONG),
    Job("in-order", period=2, attempts=9, in_order=True),
    Job("background", period=2, background=True, beats=6),
    Job("failing", failures=1),
    Job("flaky", period=2, attempts=9, failures=1),
    Job("hopeless", period=5, function=True, attempts=2, failures=2),
    Job("retried", period=2, retries=4, failures=2),
    Job("retried-function", period=5, function=True, attempts=9, retries=9, failures=1, beats=2),
    Job("backup", period=5, attempts=9, failures=1, beats=2),
    Job("upload", period=5, function=True, attempts=9, needs="backup"),
    Job("announce", period=2, needs="replayable-function"),
    Job("report-command", period=5, attempts=9, uses="warehouse", beats=2),
    Job("report-function", period=5, function=True, uses="warehouse", beats=2),
    Job("report-long", period=60, uses="warehouse", background=True, beats=LONG),
    *(Job(f"in-line-{number}", period=60, attempts=9 * (number % 2), beats=4) for number in range(4)),
)


def jobs(extra: int) -> list[Job]:
    """One of each kind, `extra` quick commands each second, and a crowd of ten times as many every ten seconds."""
    quick = (Job(f"quick-{number}", attempts=9 * (number % 2)) for number in range(extra))
    crowd = (
        Job(f"crowd-{number}", period=10, function=number % 4 < 2, attempts=9 * (number % 2), background=True)
        for number in range(extra * 10)
    )
    return [*_ONE_OF_EACH, *quick, *crowd]


def schedule_of(extra: int, reuse: bool) -> Schedule:
    schedule = Schedule(reuse_worker=reuse)
    for job in jobs(extra):
        task = (schedule.call(_function, job) if job.function else schedule.exec(_command(job))).name(job.name)
        task.every(seconds=job.period)
        if job.retries:
            task.retry(attempts=job.retries, wait=1, factor=1)
        if job.needs:
            task.needs(job.needs)
        if job.uses:
            task.uses(job.uses)
        if job.attempts:
            task.replay_on_catchup(max_attempts=job.attempts, max_occurrences=1000, in_order=job.in_order)
        if job.locked:
            task.without_overlapping()
        if job.background:
            task.run_in_background()
    return schedule


def _function(job: Job, run: Run) -> bool:
    def note(event: str) -> None:
        with Path(JOURNAL).open("a") as journal:
            journal.write(f"{event} {job.name} {run.scheduled_for:%FT%TZ} {run.attempt} {os.environ['CHAOS_HOST']}\n")

    note("start")
    print("working")
    for _ in range(job.beats if run.attempt == 1 else min(job.beats, 1)):
        time.sleep(BEAT)
        note("beat")
    succeeds = run.attempt > job.failures
    note("done" if succeeds else "fail")
    return succeeds


def _command(job: Job) -> str:
    return f"""
        note() {{ echo "$1 $SCHEDTUI_TASK $SCHEDTUI_SLOT $SCHEDTUI_ATTEMPT $CHAOS_HOST" >> {JOURNAL}; }}
        note start
        echo working
        left=$((SCHEDTUI_ATTEMPT == 1 ? {job.beats} : {min(job.beats, 1)}))
        while [ $((left -= 1)) -ge 0 ]; do sleep {BEAT}; note beat; done
        [ $SCHEDTUI_ATTEMPT -gt {job.failures} ] || {{ note fail; exit 1; }}
        note done
    """
