"""One busy tick, let down at each of its store operations in turn."""

from itertools import count

import pytest

from tests.promises.almanac import Rhythm
from tests.promises.checks import check_everything_drains
from tests.promises.script import Fault, Setting, Spec
from tests.promises.stage import Stage
from tests.support.world import at

RHYTHMS = Rhythm("*/5 * * * *", "UTC"), Rhythm("*/10 * * * *", "UTC")
TAGGED = {"max_attempts": 2, "max_occurrences": 2}
SPECS = [
    Spec("a", RHYTHMS, 0, TAGGED, 1440, False),
    Spec("b", RHYTHMS, 0, TAGGED | {"in_order": True}, None, False),
    Spec("c", RHYTHMS, 0, None, None, False),
]
RULES = {"auto_catch_up": True, "min_gap_minutes": 2, "prune_after_days": 90, "keep_runs": 10_000}
RIVALS = {
    "a rival": [("tick", 0, "web-2")],
    "a rival on another timing": [("deploy", ["web-2"], "retimed"), ("tick", 0, "web-2")],
    "a takeover": [("tick", 200, "web-2"), ("tick", 200, "web-2")],
    "an operator": [("settle", "cancel", 0), ("settle", "resolve", 0), ("backfill", "a", 0, 1200)],
    "a correction": [("pause", None, None), ("set_clock", -5 * 3600), ("tick", 0, "web-2")],
}


@pytest.mark.parametrize(
    ("kind", "rival"),
    [("crash", "a rival"), *((kind, rival) for kind in ("race", "lost reply", "slow") for rival in RIVALS)],
)
def test_promises_hold_wherever_a_tick_is_let_down(kind, rival):
    for moment in count():
        stage = Stage(Setting(at("12:00"), SPECS, RULES, shared=True, skew=0))
        with stage.cleanup:
            stage.do(("tick", 0, "web-1"))
            stage.do(("mood", "a", "flaky"))
            stage.do(("tick", 1200, "web-1"), Fault(kind, moment, RIVALS[rival]))
            check_everything_drains(stage)
        if not stage.model.counts[f"faults: {kind}"]:
            break
    assert moment > 4
