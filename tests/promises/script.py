"""Random lives of a schedule. A step is the name of a method of `Stage` and its arguments."""

from datetime import datetime
from random import Random
from typing import NamedTuple

from tests.promises.almanac import DAY, HOUR, Rhythm

MOVING_ZONE = "Test/Moving"  # An update of the zone database moves it by an hour.
CHANGES_OF_THE_CLOCK = (
    ("UTC", "2026-06-01T00:00Z"),
    ("America/New_York", "2026-03-08T07:00Z"),
    ("America/New_York", "2026-11-01T06:00Z"),
    ("Europe/Berlin", "2026-10-25T01:00Z"),
    ("Australia/Lord_Howe", "2026-10-03T15:30Z"),
    ("America/Santiago", "2026-09-06T04:00Z"),
    ("Asia/Kolkata", "2026-06-30T18:30Z"),
    (MOVING_ZONE, "2026-11-01T09:00Z"),
    (MOVING_ZONE, "2026-02-02T05:00Z"),
)
OTHER_ZONES = ("UTC", "America/Los_Angeles", "Asia/Tokyo", "Europe/London")
PACES = {
    "minutes": ("*/5 *", "*/2 *", "*/3 *", "*/10 *", "*/4 */2", "0,30 0-3", "15,45 1,2", "0-59/4 0-2", "10 *", "30 2"),
    "hours": ("0 *", "10 *", "25 *", "50 *", "40 */2"),
    "days": ("0 2", "30 2", "5 4", "10 0", "50 23", "20 12"),
    "weeks": ("0 2 * * 1", "10 9 * * 3", "50 23 * * 0", "20 6 * * 6"),
    "months": ("0 2 1 * *", "10 9 3 * *", "50 23 28 * *", "20 6 15 * *"),
}
STRIDES = {"minutes": 300, "hours": HOUR, "days": DAY, "weeks": 7 * DAY, "months": 20 * DAY}
BOTH = (0, 1)  # The seats of the servers that run the main schedule.
OTHER = 2  # The seat of the one that runs another schedule on the same state.


class Spec(NamedTuple):
    name: str  # One letter, with which each of the task's names begins.
    rhythms: tuple  # Those that releases may give it.
    jitter: int = 0
    replay: dict | None = None
    lock: bool = False
    background: bool = False
    named: bool = True
    retry: tuple | None = None  # (attempts, wait, factor, max_wait)
    needs: tuple = ()
    uses: int = 0  # The limit of the one resource, if it uses it.
    done_by: int = 0
    home: str = "main"  # The `main` schedule, its dynamic `source`, the `other` schedule, or `both` schedules.
    keyed: bool = False  # Its runs use `once_per_period`, with one key for the slots of several strides.


class Definition(NamedTuple):
    """A task as one release has it."""

    name: str
    rhythm: Rhythm
    renamed_from: tuple = ()
    invalid: bool = False  # Its source gave it a bad value.


class Setting(NamedTuple):
    start: float
    specs: list
    rules: dict
    shared: bool
    skew: int = 0  # Of the second server, on a shared store.

    key_seconds: int = DAY

    def first_tasks(self, *homes):
        return tuple(Definition(spec.name, spec.rhythms[0]) for spec in self.specs if spec.home in homes)


class Fault(NamedTuple):
    kind: str  # `crash` or `race` at a store operation, `lost reply` at a commit, `slow` during a run
    at: int
    meanwhile: list


def names_of(letter):
    return letter, f"{letter}2", f"{letter}3"


class Author:
    """Writes one life. Each leaves out some kinds of step, so that the others go deeper."""

    def __init__(self, seed):
        self.random, self.further = Random(seed), Random(f"{seed} also")
        self.pace = self.among("minutes", "minutes", "minutes", "hours", "hours", "days", "days", "weeks", "months")
        self.stride = STRIDES[self.pace]
        self.setting = self._setting()
        self.letters = [spec.name for spec in self.setting.specs]
        self.homes = {spec.home for spec in self.setting.specs}
        self.releases = [self.setting.first_tasks("main", "both")]
        self.other_releases = [self.setting.first_tasks("other", "both")]
        self.answers = [self.setting.first_tasks("source")]
        self.other_is_up = "other" in self.homes

    def among(self, *values):
        return self.random.choice(values)

    def chance(self, share):
        return self.random.random() < share

    def steps(self, count):
        optional = (
            *(
                self.troubled_tick,
                self.outage,
                self.clock_step,
                self.mood,
                self.switch,
                self.operation,
                self.end_runner,
            ),
            *(self.deploy, self.deploy, self.deploy, self.take_turns, self.restore, self.zone_update, self.dry_run),
            *(self.prune, self.trouble, self.time_away),
            *(self.new_answer, self.new_answer, self.source_trouble) * ("source" in self.homes),
            *(self.other_deploy, self.other_comes_or_goes) * ("other" in self.homes),
        )
        kinds = [self.tick, self.ticks_each_minute, self.next_slot, *(each for each in optional if self.chance(0.6))]
        steps = [] if self.chance(0.9) else self.among([("backup",)], [("set_clock", 30 * HOUR)])
        steps = [*steps, ("tick", 0, 0), *[("tick", 0, OTHER)] * self.other_is_up]
        if steps[0][0] == "set_clock":
            steps += [("set_clock", -30 * HOUR), ("tick", 60, 0), ("rewind",)]
        for _ in range(count):
            steps += self.among(*kinds)()
        return steps

    # The schedule

    def _setting(self):
        zone, change = self.among(*CHANGES_OF_THE_CLOCK)
        limit, between = self.among(1, 1, 2), self.chance(0.5)
        specs = [self._spec(name, zone, limit, between) for name in "abc"]
        homes = {"d": "other", "e": "both"} if self.chance(0.3) else {}
        homes |= dict.fromkeys("xy", "source") if self.chance(0.3) else {}
        for name, home in homes.items():
            spec = self._spec("a", zone, limit, False)._replace(name=name, home=home)
            spec = spec._replace(done_by=self.among(0, 100, self.stride // 2))
            specs.append(spec._replace(rhythms=spec.rhythms[:1]) if home == "both" else spec)
        shared, slow = self.chance(0.5), self.stride > HOUR
        rules = {
            "auto_catch_up": self.chance(0.8),
            "min_gap_minutes": self.among(2, 5),
            "outage_after_minutes": self.among(10, 10, 30),
            "prune_after_days": self.among(90, 0.5 if slow else 0.05),
            "keep_runs": self.among(10_000, 2),
        }
        start = datetime.fromisoformat(change).timestamp() - self.among(600, 0, 1830.5, 3 * HOUR, 2 * self.stride)
        return Setting(start, specs, rules, shared, self.among(0, 45, -45) if shared else 0, 4 * self.stride)

    def _spec(self, name, zone, limit, between):
        other_pace = self.among(*(pace for pace in PACES if STRIDES[pace] >= self.stride / 24))
        rhythms = (
            *(self._rhythm(self.pace, zone) for _ in range(3)),
            self._rhythm(self.pace, self.among(*OTHER_ZONES)),
            self._rhythm(other_pace if self.pace != "hours" else self.among("days", "minutes"), zone),
        )
        replay = {
            "max_attempts": self.among(2, 1, 3),
            "max_occurrences": self.among(50, 50, 3),
            "in_order": self.chance(0.25),
            **self.among({}, {}, {}, {"latest_only": True}, {"within_seconds": self.among(2, 24) * self.stride}),
        }
        spec = Spec(name, rhythms, self.among(0, 0, 0, 45, 400), replay if self.chance(0.7) else None)
        spec = spec._replace(lock=self.chance(0.3), background=self.chance(0.4), named=name == "a" or self.chance(0.6))
        return spec._replace(
            keyed=self.chance(0.3),
            retry=self.among(None, (3, 10, 2, 3600), (2, 90, 2, 3600), (4, 50, 3, 200)) if between else None,
            needs=self.among(*{"a": [()], "b": [(), ("a",)], "c": [(), ("a",), ("b",), ("a", "b")]}[name]) * between,
            uses=limit * self.chance(0.5) * between,
            done_by=self.among(0, 0, 100, self.stride // 2) * between,
        )

    def _rhythm(self, pace, zone):
        if pace == "minutes" and self.chance(0.1):
            return Rhythm("*/6 * * * *", zone, self.among(20, 30))
        windows = self.among((), (), (), ((0, 2 * HOUR + 1800, True),), ((23 * HOUR, HOUR + 600, False),))
        first, second = self.among(*PACES[pace]), self.further.choice(PACES[pace])
        expression, also = (" ".join([*each.split(), "*", "*", "*"][:5]) for each in (first, second))
        return Rhythm(expression, zone, 0, windows if pace == "minutes" else (), also * (self.further.random() < 0.15))

    def _next(self, releases, *homes):
        """Adds one to `releases`, and returns it."""
        releases.append(self._changed(releases, self.among(*(e for e in self.setting.specs if e.home in homes))))
        return releases[-1]

    def _changed(self, releases, spec):
        release = {each.name[0]: each for each in releases[-1]}
        kind, old = self.among("re-time", "re-time", "re-time", "remove", "rename", "roll back"), release.get(spec.name)
        if kind == "roll back":
            return self.among(*releases[-3:])
        if old is None:
            release[spec.name] = next(e for each in releases[::-1] for e in each if e.name[0] == spec.name)
        elif kind == "remove":
            del release[spec.name]
        elif spec.home == "source":
            release[spec.name] = old._replace(invalid=kind == "rename" and not old.invalid)
        elif kind == "rename" and spec.named and spec.home == "main":
            names = names_of(spec.name)
            late = old.name != spec.name and not old.renamed_from
            place = min(names.index(old.name) + (not late), 2)
            release[spec.name] = Definition(names[place], old.rhythm, names[:place] if late or self.chance(0.6) else ())
        if spec.name in release and (kind == "re-time" or self.chance(0.25)):
            release[spec.name] = release[spec.name]._replace(rhythm=self.among(*spec.rhythms))
        return tuple(release[name] for name in sorted(release))

    # Steps

    def tick(self):
        purpose = self.among(*["TICK"] * 6, "STEP", "STEP", "CATCH_UP", "REQUEST", "HEARTBEAT")
        gap = self.among(60, 60, 0, 5, 20, 120, 300, 540)
        seat = self.among(*BOTH, *[OTHER] * self.other_is_up)
        return [("tick", gap, seat, purpose, self.among("cron", "cron", "cron", "work", "claims only"))]

    def ticks_each_minute(self):
        seats = self.among((0,), (1,), BOTH) + (OTHER,) * self.other_is_up
        return [("tick", 60 * (seat == seats[0]), seat) for seat in seats] * self.among(2, 3, 6, 12)

    def next_slot(self):
        return [
            ("approach", self.among(*self.letters), self.among(-60, -60, 0, 30, 200)),
            *self.ticks_each_minute()[:3],
        ]

    def troubled_tick(self):
        return [("fault", self._fault(), self.among(self.tick()[0], ("tick", self.among(300, 660, 2400), 0)))]

    def outage(self):
        return [("wait", self.among(200, 660, 2400, self.stride // 3, self.stride, 3 * self.stride), self.chance(0.5))]

    def clock_step(self):
        leap = self.among(90, 1200, 5 * HOUR, 27 * HOUR if self.stride > 300 else 4 * HOUR)
        if self.chance(0.4):
            return [
                ("set_clock", self.among(-30, -200, -HOUR, -leap, leap)),
                *self.tick(),
                *[("rewind",)] * self.chance(0.3),
            ]
        ahead = self.among(self.tick, self.ticks_each_minute, self.deploy, self.prune)()
        return [("set_clock", leap), ("tick", 0, 0), *ahead, ("set_clock", -leap), ("tick", 60, self.among(*BOTH))]

    def mood(self):
        moods = ("fails", "fails", "works", "works", "flaky", "times out", "hangs", "stops early", "no", "not yet")
        return [("mood", self.among(*self.letters), self.among(*moods))]

    def trouble(self):
        """A slot fails, time goes on, and an operator sees to it."""
        task, settle = self.among(*self.letters), self.among("cancel", "resolve", "retry")
        failing = [("mood", task, "fails"), ("approach", task, -30), *[("tick", 60, 0)] * self.among(1, 3, 7)]
        return [*failing, ("mood", task, self.among("works", "works", "fails")), ("settle", settle, 0)]

    def deploy(self):
        self._next(self.releases, "main", "both")
        seats = self.among(BOTH, BOTH, BOTH, (0,), (1,))
        return [("deploy", seats, self.releases[-1], self.chance(0.8)), *self.among(self.tick, self.tick, list)()]

    def take_turns(self):
        self._next(self.releases, "main", "both")
        steps = [("deploy", (1,), self.releases[-1], True)]
        for _ in range(self.among(2, 4, 12)):
            first = self.among(0, 0, 1)
            steps += [("tick", 59, first), ("tick", 1, 1 - first), *(self.outage() if self.chance(0.08) else ())]
        return [*steps, ("deploy", BOTH, self.among(*self.releases[-2:]), True)]

    def time_away(self):
        """A bad deploy or a bad answer leaves tasks out across a slot, and is then put right."""
        task = self.among(*(spec for spec in self.setting.specs if spec.home in ("main", "source")))
        if task.home == "main":
            whole = ("deploy", BOTH, self.releases[-1], True)
            broken = ("deploy", BOTH, tuple(each for each in whole[2] if each.name[0] != task.name), True)
        else:
            whole = ("data", self.answers[-1])
            broken = ("data", self.among((), tuple(each for each in whole[1] if each.name != task.name)))
        away = self.among(self.ticks_each_minute, self.ticks_each_minute, self.outage)()
        settle = self.among([], [("settle_task", self.among("retry", "cancel"), task.name)])
        return [("approach", task.name, -90), broken, ("tick", 0, 0), *away, whole, ("tick", 60, 0), *settle]

    def new_answer(self):
        return [("data", self._next(self.answers, "source")), *self.among(self.tick, self.next_slot)()]

    def source_trouble(self):
        return [("source", self.among(*BOTH), self.among("works", "works", "keeps its answer", "has no answer"))]

    def other_deploy(self):
        return [("deploy", (OTHER,), self._next(self.other_releases, "other", "both"), True), *self.tick()]

    def other_comes_or_goes(self):
        self.other_is_up = not self.other_is_up
        return [*self.ticks_each_minute(), *[("forget_other",)] * self.chance(0.2)]

    def switch(self):
        task = self.among(None, *self.letters)
        steps = ("pause", task, self.among(None, 400)), ("resume", task, self.chance(0.5)), ("resume", None, False)
        return self._perhaps_troubled(self.among(*steps, ("maintenance", self.chance(0.4))))

    def operation(self):
        task = self.among(*self.letters)
        settle = ("settle", self.among("cancel", "resolve", "retry", "retry"), self.random.randrange(8))
        backfill = ("backfill", task, self.among(0, 1, 12) * self.stride, self.among(1, 4) * self.stride)
        return self._perhaps_troubled(
            self.among(settle, settle, backfill, ("run_now", task), ("replay", self.chance(0.5)))
        )

    def prune(self):
        return self._perhaps_troubled(("prune",))

    def end_runner(self):
        return self._perhaps_troubled(
            ("end_runner", self.random.randrange(8), self.among("killed", "stops", "plays on"))
        )

    def restore(self):
        lost = [step for _ in range(self.among(1, 2, 3)) for step in self._ordinary()]
        how = self.among("witness", "witness", "identity", "declared")
        task = self.among(None, None, *self.letters)
        settlement = self.among(
            *[("settle_restore", task, self.chance(0.5))] * 4, ("end_doubt", task), ("nothing_lost",)
        )
        return [
            *self.among(
                [("backup",)], [("backup",)], [("fault", Fault("slow", 0, [("backup",)]), ("tick", 300, 0))], []
            ),
            *lost,
            ("restore", how, self.among(0, 5, 60, 900), self.chance(0.5)),
            *self._ordinary(),
            *self.among([settlement], [settlement], []),
        ]

    def zone_update(self):
        return [("update_zones", self.among(-HOUR, HOUR), self.among(HOUR, 5 * HOUR)), *self.next_slot()]

    def dry_run(self):
        return [("dry_run", self.among(*BOTH), self.among("", "", "a"), self.chance(0.5))]

    def _ordinary(self):
        return self.among(self.tick, self.ticks_each_minute, self.next_slot, self.next_slot, self.deploy, self.switch)()

    def _perhaps_troubled(self, step):
        return [("fault", self._fault(), step) if self.chance(0.3) else step]

    def _fault(self):
        meanwhile = []
        for _ in range(self.among(1, 1, 2, 3)):
            step = self.among(self.tick, self.tick, self.tick, self.operation, self.switch, self.outage, self.deploy)()[
                0
            ]
            meanwhile.append(step[2] if step[0] == "fault" else step)
        meanwhile += [("set_clock", self.among(-200, 90, -4 * HOUR))] * self.chance(0.05)
        if self.chance(0.6):
            return Fault(self.among("race", "race", "crash"), self.among(1, 2, 3, 4, 5, 6, 7, 9, 12), meanwhile)
        return Fault(self.among("slow", "lost reply"), self.random.randrange(4), meanwhile)
