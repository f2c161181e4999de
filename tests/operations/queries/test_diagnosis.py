from msgspec.structs import replace

from schedtui_engine.base.clock import Clock, ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import diagnosis
from schedtui_engine.operations.queries.diagnosis import Severity
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.store.opening import open_store


def of_clock(operator):
    return [each for each in diagnosis.of_state(operator, overview(operator)) if each.subject == "clock"]


def test_clock_that_differs_from_the_stores_is_found(redis_server, prefix):
    with open_store(redis_server.url, prefix) as store:
        operator = Operator(store, Settings(), Clock())
        assert of_clock(operator) == []
        (finding,) = of_clock(replace(operator, clock=ManualClock(Clock().now() + 3600)))
    assert (finding.verdict, "ahead of the store's" in finding.text) == (Severity.PROBLEM, True)


def test_servers_with_different_schedules_are_pointed_out(world):
    for host, chain in (("web-1", lambda task: task.hourly()), ("web-2", lambda task: task.daily())):
        world.define(a=chain)
        world.tick(host=host)
    warnings = [each.text for each in diagnosis.of_state(world.operator, world.view) if each.verdict is not Severity.OK]
    assert warnings == ["The servers run different schedules."]


def test_servers_of_schedules_with_other_names_may_differ(world):
    for name in ("billing", "backups"):
        world.define(**{name: lambda task: task.hourly()})
        world.tick(host=name, name=name)
    assert {each.verdict for each in diagnosis.of_state(world.operator, world.view)} == {Severity.OK}
