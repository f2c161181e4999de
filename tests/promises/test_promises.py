"""Random lives of a schedule, held against the model."""

import os
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.promises import script
from tests.promises.checks import check_dry_run, check_everything_drains, check_why
from tests.promises.effort import EXAMPLES, SEED
from tests.promises.stage import Stage

# Shrinking takes minutes. Ask for it once a fault is found.
PHASES = [Phase.generate, *([Phase.shrink] if os.environ.get("PROMISES_SHRINK") else [])]
THOROUGH = settings(
    max_examples=EXAMPLES,
    stateful_step_count=40,
    deadline=None,
    database=None,
    phases=PHASES,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
maybe_faults = st.none() | script.faults


class Life(RuleBasedStateMachine):
    totals = Counter()
    stage = None
    sound = False

    @initialize(setting=script.settings())
    def begin(self, setting):
        self.stage = Stage(setting)
        self.play(("tick", 0, "web-1"))

    def play(self, *steps, fault=None):
        self.sound = False
        for step in steps:
            self.stage.do(step, fault)
        self.sound = True

    @rule(step=script.ticks)
    def tick(self, step):
        self.play(step)

    @rule(step=script.ticks, fault=script.faults)
    def troubled_tick(self, step, fault):
        self.play(step, fault=fault)

    @rule(gap=script.among(300, 660, 2400), host=script.hosts, fault=script.faults)
    def troubled_return(self, gap, host, fault):
        self.play(("tick", gap, host), fault=fault)

    @rule(hosts=script.among(script.HOSTS[:1], script.HOSTS), minutes=script.among(2, 3, 5, 12))
    def tick_each_minute(self, hosts, minutes):
        self.play(*[("tick", 60 * (host == hosts[0]), host) for host in hosts] * minutes)

    @rule(step=script.downtime)
    def downtime(self, step):
        self.play(step)

    @rule(step=script.clock_steps, then=script.ticks)
    def clock_step(self, step, then):
        self.play(step, then)

    @rule(step=script.moods)
    def mood(self, step):
        self.play(step)

    @rule(step=script.deploys)
    def deploy(self, step):
        self.play(step)

    @rule(step=script.switches, fault=maybe_faults)
    def switch(self, step, fault):
        self.play(step, fault=fault)

    @rule(step=script.operations, fault=maybe_faults)
    def operate(self, step, fault):
        self.play(step, fault=fault)

    @rule(step=script.runner_ends, fault=maybe_faults)
    def end_runner(self, step, fault):
        self.play(step, fault=fault)

    @rule(host=script.hosts, only=script.among("", "", "a"), force=st.booleans())
    def catch_up(self, host, only, force):
        self.sound = False
        check_dry_run(self.stage, host, only, force)
        self.sound = True

    def teardown(self):
        if self.stage is None:
            return
        with self.stage.cleanup:
            if self.sound:
                model = self.stage.model
                slots = sorted({*model.ledger, *model.pruned})
                for slot in slots[:: len(slots) // 12 + 1]:
                    check_why(self.stage, slot)
                check_everything_drains(self.stage)
                self.totals.update(model.counts, lives=1)


def test_promises_hold_through_any_life():
    run_state_machine_as_test(seed(SEED)(Life), settings=THOROUGH)
    print(dict(Life.totals))
    met = {name for name, count in Life.totals.items() if count}
    assert met >= {"lost runs", "given up", "passed over", "pruned", "corrections", "re-timings", "faults: crash"}


@seed(SEED)
@settings(THOROUGH, max_examples=EXAMPLES // 5)
@given(
    script.settings(),
    script.among("fails", "flaky", "times out", "stops early", "no", "not yet"),
    st.lists(
        st.one_of(*[script.step("tick", script.gaps, script.hosts)] * 3, script.downtime, script.deploys),
        min_size=10,
        max_size=30,
    ),
)
def test_one_tasks_trouble_changes_nothing_for_the_others(setting, trouble, steps):
    def others_when_a(mood):
        stage = Stage(setting)
        with stage.cleanup:
            for step in (("mood", "a", mood), ("mood", "b", "flaky"), *steps):
                stage.do(step)
        ledger = stage.model.ledger.items()
        return {slot: (row.status, row.owed, row.attempts) for slot, row in ledger if slot.task != "a"}

    assert others_when_a(trouble) == others_when_a("works")
