"""What can happen to a schedule, as Hypothesis strategies. A step is a method of `Stage` and its arguments."""

from datetime import datetime
from typing import NamedTuple

from hypothesis import strategies as st

from tests.promises.almanac import Rhythm

HOUR = 3600
HOSTS = ("web-1", "web-2")
NAMES = "abc"
CHANGES_OF_THE_CLOCK = (
    ("UTC", "2026-06-01T00:00Z"),
    ("America/New_York", "2026-03-08T07:00Z"),
    ("America/New_York", "2026-11-01T06:00Z"),
    ("Europe/Berlin", "2026-10-25T01:00Z"),
    ("Australia/Lord_Howe", "2026-10-03T15:30Z"),
    ("America/Santiago", "2026-09-06T04:00Z"),
)


class Spec(NamedTuple):
    name: str
    rhythms: tuple  # Before and after a re-timing.
    jitter: int
    replay: dict | None
    lock_minutes: int | None
    background: bool


class Setting(NamedTuple):
    start: float
    specs: list
    rules: dict
    shared: bool
    skew: int  # Of web-2, on a shared store.


class Fault(NamedTuple):
    kind: str  # `crash` or `race` at a store operation, `lost reply` at a commit, `slow` during a run
    at: int
    meanwhile: list


def among(*values):
    return st.sampled_from(values)


def step(name, *arguments):
    return st.tuples(st.just(name), *arguments)


def rhythms(zone):
    minutes = among("*/5 *", "*/2 *", "*/3 *", "*/10 *", "* */2", "0 *", "30 2", "0,30 0-3", "15,45 1,2", "0-59/4 0-2")
    windows = among((), (), (), ((0, 2 * HOUR + 1800, True),), ((23 * HOUR, HOUR + 600, False),))
    plain = st.builds(Rhythm, minutes.map("{} * * *".format), st.just(zone), st.just(0), windows)
    return st.one_of(plain, plain, plain, st.builds(Rhythm, st.just("*/6 * * * *"), st.just(zone), among(20, 30)))


replays = st.fixed_dictionaries(
    {"max_attempts": among(2, 1, 3), "max_occurrences": among(50, 3), "in_order": among(False, False, True)},
    optional={"within_seconds": among(600, 2 * HOUR), "latest_only": among(False, True)},
)


@st.composite
def settings(draw):
    zone, change = draw(among(*CHANGES_OF_THE_CLOCK))
    timings, policy = st.tuples(rhythms(zone), rhythms(zone)), st.one_of(replays, replays, st.none())
    spec = timings, among(0, 0, 45, 400), policy, among(None, None, 10, 1440), st.booleans()
    rules = {
        "auto_catch_up": among(True, True, False),
        "min_gap_minutes": among(2, 5),
        "prune_after_days": among(90, 0.05),
        "keep_runs": among(10_000, 2),
    }
    shared = draw(st.booleans())
    return Setting(
        start=datetime.fromisoformat(change).timestamp() - draw(among(600, 0, 1830.5, 3 * HOUR)),
        specs=[draw(st.builds(Spec, st.just(name), *spec)) for name in NAMES],
        rules=draw(st.fixed_dictionaries(rules)),
        shared=shared,
        skew=draw(among(0, 45, -45)) if shared else 0,
    )


hosts, names, picks = among(*HOSTS), among(*NAMES), st.integers(0, 7)
gaps = among(60, 60, 0, 20, 120, 300, 600)
downtime = step("wait", among(200, 660, 2400, 4 * HOUR, 25 * HOUR), st.booleans())
clock_steps = step("set_clock", among(-30, -200, -HOUR, -4 * HOUR, -26 * HOUR, 90, 5 * HOUR, 27 * HOUR))
moods = step("mood", names, among("fails", "works", "flaky", "times out", "hangs", "stops early", "no", "not yet"))
deploys = step("deploy", among(HOSTS, HOSTS[:1], HOSTS[1:]), among("retimed", "first", "without a"))
switches = st.one_of(
    step("pause", st.none() | names, among(None, 400)),
    step("resume", st.none() | names, st.booleans()),
    step("maintenance", st.booleans()),
)
operations = st.one_of(
    step("settle", among("cancel", "resolve", "retry"), picks),
    step("backfill", names, among(0, 300, HOUR), among(240, 1200)),
    step("run_now", names),
    step("replay", st.booleans()),
    step("prune"),
)
runner_ends = step("end_runner", picks, among("killed", "stops", "plays on"))
purposes = among("TICK", "TICK", "TICK", "TICK", "STEP", "CATCH_UP", "REQUEST", "HEARTBEAT")
ticks = step("tick", gaps, hosts, purposes, among("cron", "cron", "work", "claims only"))
others = st.lists(st.one_of(ticks, ticks, operations, switches, downtime, clock_steps), min_size=1, max_size=3)
faults = st.one_of(
    st.builds(Fault, among("race", "crash"), among(3, 2, 4, 5, 1, 6, 7, 9, 12), others),
    st.builds(Fault, among("slow", "lost reply"), among(0, 1, 2, 3), others),
)
