import pytest

from schedtui.demo.history import make_history
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Concern, problems
from schedtui_engine.operations.queries.ledger import recent
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.store.opening import open_store
from screenshots.scenes import NOW


@pytest.mark.parametrize("time_of_day", [5, 4 * 3600 + 10, 6 * 3600 + 14 * 60], ids=["00:00", "04:00", "06:14"])
def test_the_shop_has_its_incidents_at_any_time_of_day(tmp_path, time_of_day):
    clock = ManualClock(NOW - (9 * 3600 + 41 * 60 + 37) + time_of_day)
    settings = make_history(str(tmp_path / "shop.db"), clock.now())
    with open_store(settings.location, clock=clock) as store:
        operator = Operator(store, settings, clock)
        view = overview(operator)
        found = problems(operator, view)
        hung = next(problem for problem in found if problem.concern is Concern.RUN and problem.urgent)
        assert (hung.subject, len({row.task for row in hung.waiting} - {hung.subject})) == ("build-warehouse", 4)
        assert [len({row.task for row in each.rows}) for each in found if "db-1" in each.error] == [5]
        assert {Concern.GIVEN_UP, Concern.OUTAGE, Concern.DEADLINE} < {each.concern for each in found if each.urgent}
        assert [(lock.task, view.holder_state(lock)) for lock in view.locks] == [("rebuild-search", "silent")]
        backup = next(task for task in view.tasks if task.name == "backup")
        assert "missed" in [row.status for row in recent(operator, [backup.id], 2)[backup.id]]

        live = [task for task in view.tasks if task.id not in view.retired]
        assert len([task for task in live if not task.dynamic_source]) == 40
        rows = recent(operator, [task.id for task in live], 12)
        assert {task.name for task in live if sum(row.count for row in rows[task.id]) < 12} == set()
