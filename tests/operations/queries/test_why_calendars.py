"""What `why` says of the timings that cron cannot express."""

import pytest

from schedtui_engine.operations.queries.why import why
from tests.support.world import World, at

HOLIDAYS = ["2026-05-01", "2026-05-25"]


@pytest.mark.parametrize(
    ("chain", "moment", "words"),
    [
        (lambda t: t.daily().starting("2026-05-20"), "2026-05-19T00:00", "a: it starts at 2026-05-20 00:00 UTC."),
        (lambda t: t.daily().until("2026-05-20"), "2026-05-21T00:00", "a: it runs only until 2026-05-20 23:59:59"),
        (lambda t: t.daily().until("2026-05-20"), "2026-05-21T00:00", "It has no more slots."),
        (lambda t: t.monthly_on(25).roll_back(HOLIDAYS), "2026-05-25T00:00", "moves it. The slot before is 2026-05-22"),
        (lambda t: t.monthly_on_business_day(1, None, HOLIDAYS), "2026-05-01T00:00", "a holiday moves it"),
        (lambda t: t.every(minutes=45), "2026-05-01T00:50", "a slot of a. The slot before is 2026-05-01 00:45"),
        (lambda t: t.by_hand(), "2026-05-01T00:00", "it runs only by hand."),
        (lambda t: t.by_hand(), None, "a runs only by hand, and has not run yet."),
    ],
)
def test_why_names_the_call_that_rules_a_moment_out(tmp_path, chain, moment, words):
    world = World(str(tmp_path / "state.db"))
    with world.store:
        world.define(a=chain)
        world.tick()
        answer = why(world.operator, world.view, world.task("a"), moment and at(moment))
    assert answer.status == "not_a_slot"
    assert words in answer.explanation
