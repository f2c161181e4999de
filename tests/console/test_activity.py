"""What runs, what waits for it, and what counts as slow."""

from schedtui import Schedule
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import settling
from schedtui_engine.operations.queries.activity import open_runs
from schedtui_engine.operations.queries.health import Concern, problems
from schedtui_engine.runner.simulation import Performance


def test_what_waits_is_under_what_is_in_its_way(shop):
    runs = [(run.depth, run.row.task, run.holds_up, run.is_slow) for run in open_runs(shop.operator, shop.view)]
    assert runs[:7] == [
        (0, "build-warehouse", 4, True),
        (1, "finance-extract", 0, False),
        (2, "send-kpi-email", 0, False),
        (1, "sales-dashboard", 0, False),
        (1, "vacuum-warehouse", 0, False),
        (0, "rebuild-search", 0, True),
        (0, "import-catalog", 0, False),
    ]
    assert len(runs) == len(shop.view.open)


def test_a_failure_that_is_not_owed_is_listed_while_others_wait_for_it(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("load").cron("41 9 * * *")
    schedule.exec("true").name("report").needs("load")
    shop = shop_with(schedule)
    runner = shop.runner(lambda _: Performance(status=Status.FAILED))
    runner.tick()
    first, second = open_runs(shop.operator, shop.view)
    assert (first.row.status, first.holds_up, second.row.task, second.depth) == (Status.FAILED, 1, "report", 1)

    settling.resolve(shop.operator, first.row.id)
    shop.clock.advance(60)
    runner.tick()
    assert open_runs(shop.operator, shop.view) == []


def test_a_run_is_slow_at_three_times_its_usual_and_is_news_while_nothing_waits(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("job").hourly_at(41).run_in_background()
    shop = shop_with(schedule)
    shop.run_again_and_hang(first_took=100, period=3600, then=300)

    def slow():
        return [(each.text, each.urgent) for each in problems(shop.operator, shop.view) if each.concern is Concern.RUN]

    assert slow() == []
    shop.clock.advance(1)
    assert slow() == [("has run for 5m; usually 1m 40s", False)]


def test_a_failure_holds_every_owed_slot_that_failed_alike(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("job").every_minute().replay_on_catchup()
    shop = shop_with(schedule, auto_catch_up=False)
    errors = iter(["disk full", "refused", "refused"])
    runner = shop.runner(lambda _: Performance(status=Status.FAILED, error=next(errors)))
    for _ in range(3):
        runner.tick()
        shop.clock.advance(60)
    [problem] = problems(shop.operator, shop.view)
    assert [row.last.error for row in problem.rows] == ["refused", "refused"]


async def test_the_tab_shows_progress_time_cpu_and_memory_at_80_columns(shop):
    async with shop.console(size=(80, 24)) as operator:
        await operator.press("7")
        await operator.sees("3 running · 2 slow", "uses warehouse", "WARN  waiting for a lock")
        [row] = [line for line in operator.lines if "▶ import-catalog" in line]
        assert row.split()[2:8] == ["37s", "46s", "14%", "88", "MB", "61%"]
        await operator.press("j")
        await operator.sees("waits for build-warehouse to succeed for 04:00")
        await operator.press("!")
        await operator.loses("import-catalog")


async def test_a_cancelled_run_that_others_need_says_what_frees_them(shop_with):
    schedule = Schedule()
    schedule.exec("true").name("load").cron("41 9 * * *").replay_on_catchup()
    schedule.exec("true").name("report").needs("load")
    shop = shop_with(schedule)
    shop.runner(lambda _: Performance(status=Status.FAILED)).tick()
    settling.cancel_runs(shop.operator, [shop.rows("load")[0].id])
    async with shop.console() as operator:
        await operator.press("7")
        assert "holds up 1 · cancelled · R retries, M resolves" in operator.chosen
