"""One busy tick, let down at each of its store operations in turn."""

from itertools import count

import pytest

from tests.promises.almanac import Rhythm
from tests.promises.checks import check_everything_drains
from tests.promises.script import Definition, Fault, Setting, Spec
from tests.promises.stage import Stage
from tests.support.world import at

RHYTHMS = Rhythm("*/5 * * * *", "UTC"), Rhythm("*/10 * * * *", "UTC")
REPLAY = {"max_attempts": 2, "max_occurrences": 2, "in_order": False}
SPECS = [
    Spec("a", RHYTHMS, replay=REPLAY, lock=True),
    Spec("b", RHYTHMS, replay=REPLAY | {"in_order": True}),
    Spec("c", RHYTHMS, needs=("b",), uses=1),
]
RULES = {
    "auto_catch_up": True,
    "min_gap_minutes": 2,
    "outage_after_minutes": 10,
    "prune_after_days": 90,
    "keep_runs": 99,
}
RENAMED = (Definition("a2", RHYTHMS[1], ("a",)), Definition("b", RHYTHMS[1]), Definition("c", RHYTHMS[1]))
RIVALS = {
    "a rival": [("tick", 0, 1)],
    "a rival with another release": [("deploy", [1], RENAMED), ("tick", 0, 1)],
    "a takeover": [("tick", 200, 1), ("tick", 200, 1)],
    "an operator": [("settle", "cancel", 0), ("settle", "resolve", 0), ("backfill", "a", 0, 1200)],
    "a correction": [("pause", None, None), ("set_clock", -5 * 3600), ("tick", 0, 1)],
}


@pytest.mark.parametrize(
    ("kind", "rival"),
    [("crash", "a rival"), *((kind, rival) for kind in ("race", "lost reply", "slow") for rival in RIVALS)],
)
def test_promises_hold_wherever_a_tick_is_let_down(kind, rival):
    for moment in count():
        stage = Stage(Setting(at("12:00"), SPECS, RULES, shared=True))
        with stage.cleanup:
            stage.do(("tick", 0, 0))
            stage.do(("mood", "a", "flaky"))
            stage.fault(Fault(kind, moment, RIVALS[rival]), ("tick", 1200, 0))
            check_everything_drains(stage)
        if not stage.model.counts[f"faults: {kind}"]:
            break
    assert moment > 4
