"""Most of what a task can be and do. Try `schedtui work` in this folder, and `schedtui` in another terminal."""

import asyncio
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from schedtui import Run, Schedule
from schedtui.events import TaskFailed

OUT = Path(__file__).with_name("out")
OUT.mkdir(exist_ok=True)

schedule = Schedule(timezone="Europe/London")


class Books:
    def add(self, row: str) -> None:
        with closing(sqlite3.connect(OUT / "books.db")) as books, books:
            books.execute("CREATE TABLE IF NOT EXISTS rows (row)")
            books.execute("INSERT INTO rows VALUES (?)", (row,))


schedule.provide(Books, Books)


def bill(run: Run, books: Books) -> None:
    """Safe to repeat: a retry finds its period complete."""
    period = f"{run.scheduled_for:%F %R}"
    if outage := run.outage_during(run.scheduled_for, run.scheduled_for):
        print(f"{period} fell in an outage of {outage.minutes} minutes")
    run.once_per_period(period, lambda: books.add(f"{run.context['plan']} for {period}"))


def reindex(run: Run) -> None:
    """Long work that stops at a safe point when a deploy or a shutdown comes."""
    for batch in range(1, 91):
        if run.interrupted():
            return
        print(f"batch {batch} of 90")
        time.sleep(0.5)


async def poll_gateway() -> None:
    await asyncio.sleep(0.1)
    print("the gateway answers")


class StockCheck:
    def __call__(self, run: Run) -> bool:
        return run.attempt > 1 or run.scheduled_for.minute % 3 != 0  # False fails, and catch-up tries again.


def note(text: str) -> None:
    with (OUT / "notes.log").open("a") as notes:
        print(text, file=notes)


with schedule.group().every_minute().replay_on_catchup():
    schedule.call(bill).replay_on_catchup(in_order=True).with_context(plan="standard").description(
        "Charges each minute"
    )
    schedule.call(StockCheck()).name("stock").on_failure(lambda run: note(f"stock: attempt {run.attempt} failed"))

    with schedule.group().without_overlapping().timeout(seconds=30).cwd("out"):
        backup = schedule.exec(["tar", "-czf", lambda run: f"books-{run.scheduled_for:%M}.tgz", "books.db"])
        backup.name("backup").replay_on_catchup(latest_only=True).wait_until((OUT / "books.db").exists)

schedule.call(reindex).every_two_minutes().run_in_background().without_overlapping().warn_after(minutes=1)
schedule.call(poll_gateway).every_ten_seconds()
schedule.call("gc:collect").every_five_minutes().environments("production").store_output(False)

report = schedule.command("calendar").name("report").every_minute().jitter(seconds=20).env(LC_ALL="C")
report.except_on([date(2030, 12, 25)]).unless_between("02:00", "02:30").send_output_to("out/report.txt")
report.skip(lambda run: run.scheduled_for.minute % 4 == 0).before(lambda: note("report: starting"))

digest = schedule.exec('schedtui once "$(date +%F)" -- echo "the digest for today"').name("digest")
digest.every_three_minutes().append_output_to("out/digest.log").replay_on_catchup(within=timedelta(hours=1))

schedule.exec("sleep 60").name("hangs").every_five_minutes().run_in_background().timeout(seconds=2)


@schedule.listen(TaskFailed)
def on_any_failure(event: TaskFailed) -> None:
    note(f"{event.task} {event.run.status} for {event.scheduled_for:%R}")


@schedule.on_replay
def after_replays(count: int, details: list[Run]) -> None:
    note(f"replayed {count} of {len(details)}")
