import pytest

from schedtui.demo.history import make_history
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import Concern, problems
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.operations.queries.why import why
from schedtui_engine.store.opening import open_store
from screenshots.scenes import NOW


@pytest.mark.parametrize("time_of_day", [5, 4 * 3600 + 10, 6 * 3600 + 14 * 60], ids=["00:00", "04:00", "06:14"])
def test_the_shop_has_its_incidents_at_any_time_of_day(tmp_path, time_of_day):
    clock = ManualClock(NOW // 86400 * 86400 + time_of_day)
    settings = make_history(str(tmp_path / "shop.db"), clock.now())
    with open_store(settings.location, clock=clock) as store:
        operator = Operator(store, settings, clock)
        view = overview(operator)
        concerns = {problem.concern for problem in problems(operator, view) if problem.urgent}
        assert concerns == {Concern.GIVEN_UP, Concern.FAILURE, Concern.OUTAGE, Concern.SERVER}
        assert [(lock.task, view.holder_alive(lock)) for lock in view.locks] == [("rebuild-search", True)]
        assert why(operator, view, next(task for task in view.tasks if task.name == "backup")).status == "missed"
