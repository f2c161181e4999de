"""A state that goes back in time, noticed through the witness of the host that ticked it."""

from contextlib import suppress
from functools import partial

import pytest
from msgspec.structs import replace

from schedtui_engine.api.run import Origin, Run, run_of
from schedtui_engine.api.state_access import KeyHeld
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Alert
from schedtui_engine.model.control import Audit, Control
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions import backfill, pausing, requests, restoring, servers, settling
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.operations.queries.why import why
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.state.pruning import prune
from schedtui_engine.state.witness import WitnessedStore
from schedtui_engine.store.contract import All
from schedtui_engine.store.copying import copy_state
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import Mode, open_store
from tests.support.world import World, at, schedule_of, short


class Restorable(World):
    """Each tick is a new process of a host that keeps its witness in a file."""

    def __init__(self, location, prefix):
        super().__init__(location, prefix)
        self.settings = {"state": location, "prefix": prefix}
        self.define(payroll=lambda t: t.hourly().replay_on_catchup(), plain=lambda t: t.hourly())

    def tick(self, time=None, *arguments, host="web-1", **options):
        direct = self.store
        self.store = WitnessedStore(Unclosed(direct), Settings(host=host, **self.settings))
        try:
            return super().tick(time, *arguments, host=host, **options)
        finally:
            self.store.close()
            self.store = direct

    def backup(self):
        return [record for kind in KINDS for record in self.store.find(All(kind))]

    def restore(self, records):
        emptied, filled = Changes(), Changes()
        for record in self.backup():
            emptied.delete(record)
        for record in records:
            filled.put(replace(record, stamp=0))
        self.store.commit(emptied)
        self.store.commit(filled)
        self.alerts.clear()

    def urgent(self):
        operator = replace(self.operator, settings=Settings(**self.settings))
        return [problem for problem in problems(operator, overview(operator)) if problem.urgent]


class Unclosed:
    def __init__(self, store):
        self.label, self.shared, self.read, self.commit = store.label, store.shared, store.read, store.commit

    def close(self):
        pass


@pytest.fixture(autouse=True)
def witness_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))


@pytest.fixture
def world(tmp_path):
    world = Restorable(str(tmp_path / "state.db"), "schedtui_")
    with world.store:
        yield world


def restored_after_two_more_runs(world):
    world.tick("09:00")
    backup = world.backup()
    world.tick("10:00")
    world.tick("11:00")
    world.restore(backup)


def test_restore_is_noticed_and_held_while_new_slots_go_on(any_state):
    world = Restorable(*any_state)
    with world.store:
        restored_after_two_more_runs(world)
        world.clock.set(at("11:30"))
        assert "restore" in [problem.subject for problem in world.urgent()]
        assert (world.dry_run().catch_up.replays, {held.reason.cause for held in world.dry_run().not_started}) == (
            [],
            {Cause.RESTORE},
        )
        assert world.tick("12:00") == ["payroll 12:00", "plain 12:00"]
        assert world.tick("12:01") + world.catch_up("12:02") == []
        assert [alert.headline for alert in world.alerts] == ["the state was restored"]
        assert [(problem.subject, sum(row.count for row in problem.rows)) for problem in world.urgent()] == [
            ("restore", 2)
        ]
        assert "is held until" in why(world.operator, world.view, world.task("payroll"), at("10:00")).explanation
        assert world.view.outages == []


@pytest.mark.parametrize(("ran", "replayed"), [(True, []), (False, ["payroll 10:00", "payroll 11:00"])])
def test_one_step_settles_all(world, ran, replayed):
    restored_after_two_more_runs(world)
    world.tick("11:30")
    assert restoring.settle(world.operator, None, ran=ran) == 2
    assert (world.tick("11:31"), world.urgent(), world.view.control.unsettled_restore) == (replayed, [], None)
    assert [alert.headline for alert in world.store.find(All(Alert))].count("the restore is settled") == 1
    with pytest.raises(Refused, match="no restore"):
        restoring.settle(world.operator, None, ran=ran)


def test_it_can_be_settled_task_by_task(world):
    world.define(payroll=lambda t: t.hourly().replay_on_catchup(), other=lambda t: t.hourly().replay_on_catchup())
    restored_after_two_more_runs(world)
    world.tick("11:30")
    restoring.settle(world.operator, [world.task("other")], ran=False)
    assert world.tick("11:31") == ["other 10:00", "other 11:00"]
    assert [row.task for row in restoring.held_rows(world.operator)] == ["payroll"]
    settling.settle_task(world.operator, [world.task("payroll")], Status.RESOLVED)
    assert (world.view.control.unsettled_restore, world.tick("11:32")) == (None, [])


def test_rows_that_waited_in_line_when_the_backup_was_taken_do_not_run_again(world):
    backups = []
    world.outcome = lambda row: backups.append(world.backup()) or Status.SUCCEEDED
    assert world.tick("09:00") == ["payroll 09:00", "plain 09:00"]
    world.restore(backups[0])
    assert world.tick("09:00:05") + world.tick("09:30") == []
    assert world.story() == ["09:00 deferred owed"] * 2


def test_emptied_store_lifts_no_pause_and_repeats_no_slot(world):
    world.tick("08:59")
    pausing.pause(world.operator, world.task("plain"), "vendor is down")
    assert world.tick("09:00") == ["payroll 09:00"]
    world.restore([])
    assert world.tick("09:00:02") + world.tick("10:00") == ["payroll 10:00"]
    assert world.alerts[0].headline == "the state was emptied"
    assert world.view.paused_tasks == ["plain"]
    assert [(each.target, each.user) for each in world.store.find(All(Audit)) if each.action == "pause"] == [
        ("plain", "ops")
    ]


def test_witness_speaks_only_of_the_state_that_wrote_it(world, tmp_path):
    """Both are reached by the same text, as after a rehearsal of `copy-state`."""
    world.tick("09:00")
    production = world.store
    with open_store(str(tmp_path / "copy.db"), mode=Mode.COPY) as target:
        copy_state(production, target)
    with open_store(str(tmp_path / "copy.db"), clock=world.clock) as staging:
        for time in ("10:00", "11:00"):
            world.store = staging
            pausing.pause(world.operator, None)
            assert world.tick(time) == []
            world.store = production
            assert world.tick(time) == [f"payroll {time}", f"plain {time}"]
        assert staging.find(All(Control))[0].restores == world.view.control.restores == 0


def test_second_host_does_not_hold_again_what_has_been_settled(world, tmp_path):
    world.tick("09:00")
    witness = next(tmp_path.glob("*.witnesses/*"))
    backup = world.backup()
    world.tick("10:00", host="web-2")
    of_the_other_host = witness.read_bytes()
    world.restore(backup)
    world.tick("10:30")
    restoring.settle(world.operator, None, ran=True)
    witness.write_bytes(of_the_other_host)
    world.tick("10:31", host="web-2")
    assert (len(world.alerts), world.urgent()) == (1, [])


def test_operator_can_declare_a_restore_that_nothing_could_tell(world, tmp_path):
    restored_after_two_more_runs(world)
    next(tmp_path.glob("*.witnesses/*")).unlink()
    world.clock.set(at("11:30"))
    assert [(row.task, row.count) for row in restoring.declare(world.operator)] == [("payroll", 2)]
    assert world.tick("13:30") == ["payroll 12:00", "payroll 13:00"]
    assert world.story("payroll")[1] == "10:00..11:00 missed owed"


def test_outage_pruning_a_forgotten_server_and_a_rewind_are_no_restore(world, tmp_path):
    world.tick("09:00", host="gone")
    witness = next(tmp_path.glob("*.witnesses/*"))
    of_the_gone_host = witness.read_bytes()
    assert world.tick("11:30") == ["payroll 10:00", "payroll 11:00"]
    world.tick("12:00")
    servers.forget(world.operator, "gone")
    sum(prune(world.store, at("12:00"), 0.01, 1, spare=0))
    witness.write_bytes(of_the_gone_host)
    world.tick("12:01", host="gone")
    world.tick("23:00")
    world.tick("12:02")
    world.tick("12:03", purpose=Purpose.STEP)
    assert world.view.control.restores == 0


@pytest.mark.parametrize(
    ("lost", "evidence"),
    [
        (lambda world: None, "it lacks a tick that this host made"),
        (lambda world: requests.run_now(world.operator, world.view, world.task("plain")), "it lacks a run"),
        (lambda world: pausing.pause(world.operator, world.task("plain")), "it lacks what an operator did"),
        (lambda world: sum(prune(world.store, at("09:30"), 0.01, 100, spare=0)), "it lacks a pruning"),
    ],
    ids=["tick", "run", "pause", "pruning"],
)
def test_each_kind_of_loss_shows_a_restore(world, lost, evidence):
    world.tick("08:30", host="gone")
    world.tick("09:30")
    backup = world.backup()
    lost(world)
    world.tick("09:31", purpose=Purpose.TICK if "tick" in evidence else Purpose.STEP)
    world.restore(backup)
    world.tick("09:32")
    assert world.view.control.restore.evidence.startswith(evidence)


@pytest.mark.parametrize("shared_state", ["postgres"], indirect=True, ids=["copied"])
def test_new_host_notices_a_copy_of_the_database(shared_state):
    original, copy = (Restorable(shared_state.location, shared_state.prefix + name) for name in ("a_", "b_"))
    with original.store, copy.store:
        original.tick("09:00")
        copy.restore(original.backup())
        assert copy.tick("11:00", host="web-2") == ["payroll 11:00", "plain 11:00"]
        assert copy.view.control.restore.evidence == "the database is a new copy of the one that held it"
        assert copy.story("payroll")[1] == "10:00 missed owed"


def test_runner_that_cannot_write_a_witness_still_knows_what_it_wrote(world, tmp_path):
    (tmp_path / "file").touch()
    world.settings["state"] = str(tmp_path / "file" / "state.db")
    direct = world.store
    with WitnessedStore(Unclosed(direct), Settings(host="web-1", **world.settings)) as world.store:
        runner, world.store = world.runner(), direct
        runner.tick()
        backup = world.backup()
        world.clock.set(at("13:00"))
        runner.tick()
        world.restore(backup)
        runner.tick()
    assert world.started.count("payroll 13:00") == 1
    assert [alert.headline for alert in world.alerts] == ["the state was restored"]


def test_host_that_pruning_forgot_sees_no_restore(world, tmp_path):
    world.tick("09:30", host="gone")
    witness = next(tmp_path.glob("*.witnesses/*"))
    of_the_gone_host = witness.read_bytes()
    world.tick("11:30")
    sum(prune(world.store, at("11:30"), 0.01, 100, spare=0))
    witness.write_bytes(of_the_gone_host)
    assert [server.host for server in world.view.servers] == ["web-1"]
    world.tick("11:31", host="gone")
    assert world.view.control.restores == 0


def test_rewind_keeps_what_a_restore_holds(world):
    restored_after_two_more_runs(world)
    world.tick("11:30")
    world.clock.set(at("09:30"))
    restoring.rewind(world.operator)
    assert world.tick("10:00") + world.tick("11:00") == []


def test_rewind_in_the_minute_of_a_retiming_keeps_the_old_timings_slot(world):
    world.define(a=lambda t: t.every_minute().replay_on_catchup())
    world.filters = lambda row: Cause.NOT_READY
    world.tick("10:00:10")
    world.define(a=lambda t: t.hourly_at(30).replay_on_catchup())
    world.tick("10:00:40")
    world.clock.set(at("10:00:20"))
    restoring.rewind(world.operator)
    world.tick("10:00:25")
    assert world.story() == ["10:00 deferred owed"]


def test_new_host_that_ticks_on_a_clock_that_fell_back_leaves_the_witness_whole(world):
    world.tick("08:30")
    backup = world.backup()
    world.tick("10:00")
    world.tick("08:00", host="web-2")
    world.restore(backup)
    assert world.tick("08:01", host="web-2") + world.tick("10:01", host="web-2") == []


def test_tick_on_a_clock_that_fell_back_leaves_the_witness_what_catch_up_ran(world):
    world.tick("08:30")
    backup = world.backup()
    assert world.tick("11:30", purpose=Purpose.CATCH_UP) == ["payroll 09:00", "payroll 10:00", "payroll 11:00"]
    world.tick("08:35")
    world.restore(backup)
    assert world.tick("08:36") + world.tick("11:31") == []


def test_witness_forgets_the_slots_of_a_clock_that_was_ahead_once_it_is_corrected(world):
    world.tick("08:30")
    world.tick("20:00")
    world.tick("08:32")
    backup = world.backup()
    world.tick("08:33")
    world.restore(backup)
    world.tick("08:34")
    assert world.tick("09:00") == ["plain 09:00"]  # Payroll's was replayed on the wrong clock.


def test_restore_that_is_settled_before_any_tick_repeats_no_late_slot(world, tmp_path):
    restored_after_two_more_runs(world)
    next(tmp_path.glob("*.witnesses/*")).unlink()
    restoring.declare(world.operator)
    restoring.settle(world.operator, None, ran=True)
    assert world.tick("11:01") == []


def test_retiming_holds_only_the_made_up_days_that_a_restore_may_have_lost(world):
    world.define(a=lambda t: t.daily_at("23:50").timezone("America/New_York").replay_on_catchup())
    world.tick("03:00")
    restoring.declare(world.operator)
    world.define(a=lambda t: t.daily_at("00:10").replay_on_catchup())
    assert world.tick("2026-06-02T00:30") == ["a 03:50", "a 2026-06-02T00:10"]
    assert [short(row.slot) for row in restoring.held_rows(world.operator)] == ["00:10"]


def test_retiming_after_a_settled_restore_holds_the_day_whose_run_it_may_have_lost(world):
    late, early = (schedule_of(a=lambda t, at=at: t.daily_at(at).replay_on_catchup()) for at in ("04:00", "02:00"))
    world.tick("01:00", late)
    backup = world.backup()
    assert world.tick("02:00", early) == ["a 02:00"]
    world.restore(backup)
    world.tick("02:30", late)
    restoring.settle(world.operator, None, ran=False)
    world.alerts.clear()
    assert world.tick("02:31", early) == []
    assert [alert.headline for alert in world.alerts] == ["a has 1 held slot that may have run before the restore"]
    assert ["schedtui restored a --resolve" in problem.text for problem in world.urgent()] == [True]
    assert restoring.settle(world.operator, [world.task("a")], ran=True) == 1
    assert world.tick("04:00", early) + world.tick("2026-06-02T02:00", early) == ["a 2026-06-02T02:00"]


def with_keys(world):
    """Every run asks for each of `world.keys` in turn. Returns the list of work done, as `task key`."""
    done, origin = [], Origin(world.settings["state"], world.settings["prefix"], "web-1", 60)

    def outcome(row):
        run = run_of(row, world.task(row.task), origin=origin)
        with suppress(KeyHeld):  # It then exits as if all were well.
            for key in world.keys:
                with suppress(Exception):
                    run.once_per_period(key, partial(done.append, f"{row.task} {key}"))
        return Status.SUCCEEDED

    world.outcome, world.keys = outcome, ["June"]
    return done, Run(id="", task="", slot=0, origin=origin)


def test_replay_for_all_lets_only_the_slots_that_it_released_do_their_keys(world):
    restored_after_two_more_runs(world)
    world.tick("11:30")
    done, _ = with_keys(world)
    restoring.settle(world.operator, None, ran=False)
    world.tick("11:31")
    world.tick("12:00")
    world.tick("12:01")
    assert done == ["payroll June"]
    assert [(row.task, row.held_key) for row in restoring.held_rows(world.operator)] == [("plain", "'June'")]
    assert "`schedtui restored plain --replay`" in world.alerts[-1].detail


@pytest.mark.parametrize("ran", [True, False])
def test_settling_all_leaves_a_run_that_is_held_for_its_keys(world, ran):
    restored_after_two_more_runs(world)
    world.tick("11:30")
    done, _ = with_keys(world)
    world.define(payroll=lambda t: t.hourly().replay_on_catchup(), plain=lambda t: t.hourly_at(45))
    world.tick("11:45")
    assert [problem.subject for problem in world.urgent()] == ["restore", "plain"]
    restoring.settle(world.operator, None, ran=ran)
    world.tick("11:46")
    assert [row.task for row in restoring.held_rows(world.operator)] == ["plain"]
    assert "plain June" not in done
    restoring.settle(world.operator, [world.task("plain")], ran=False)
    assert world.rows("plain")[-1].reason_text.startswith("it was held after a restore, and ops")


def in_doubt(world):
    """`plain` has a key from before the restore, which is settled."""
    world.define(plain=lambda t: t.hourly())
    done, _ = with_keys(world)
    restored_after_two_more_runs(world)
    world.tick("11:30")
    restoring.settle(world.operator, None, ran=True)
    done.clear()
    return done


def test_run_stops_at_a_key_with_no_record_and_goes_on_past_those_that_are_recorded(world):
    done, world.keys = in_doubt(world), ["June", "ada", "bob", "cy"]
    world.tick("12:00")
    assert (done, world.story()[-1], world.rows()[-1].held_key) == ([], "12:00 deferred owed", "'ada'")
    assert restoring.settle(world.operator, [world.task("plain")], ran=True) == 0
    assert restoring.record_keys(world.operator, [world.task("plain")], ["ada", "bob"]) == 2
    assert world.tick("12:01") == []
    restoring.settle(world.operator, [world.task("plain")], ran=False)
    assert (world.tick("12:02"), done, world.urgent()) == (["plain 12:00"], ["plain cy"], [])


def test_key_with_a_date_stays_in_doubt_once_that_date_has_passed(world):
    done, world.keys = in_doubt(world), ["2026-06-02"]
    world.tick("2026-06-02T06:00")
    assert (done, world.rows()[-1].is_held) == ([], True)


def test_doubt_is_a_problem_until_an_operator_gives_it_an_end(world):
    done = in_doubt(world)
    (problem,) = world.urgent()
    assert all(words in problem.text for words in ("plain will be held", "--until TIME", "--nothing-lost"))
    with pytest.raises(BadInput, match="has passed"):
        restoring.end_doubt(world.operator, None, at("07:00"))
    restoring.end_doubt(world.operator, None, at("13:00"))
    assert world.urgent() == []
    for time in ("12:00", "13:00"):
        world.keys = [time]
        world.tick(time)
    assert (done, world.story()[-2:]) == (["plain 13:00"], ["12:00 deferred owed", "13:00 succeeded"])


def test_move_that_lost_nothing_leaves_the_true_reason_why_each_slot_was_missed(world):
    world.settings |= {"auto_catch_up": False}
    world.tick("09:01")
    world.tick("10:30")
    world.clock.set(at("11:30"))
    restoring.declare(world.operator)
    restoring.nothing_lost(world.operator)
    assert sorted((row.task, short(row.slot), row.cause) for row in world.rows()) == [
        ("payroll", "10:00", Cause.DOWNTIME),
        ("payroll", "11:00", Cause.RELEASED),
        ("plain", "10:00", Cause.DOWNTIME),
        ("plain", "11:00", Cause.DOWNTIME),
    ]


def test_move_that_is_told_before_any_tick_holds_nothing_and_runs_the_slot_that_is_only_late(postgres_server, prefix):
    world = World(postgres_server.url, prefix)
    with world.store:
        world.define(plain=lambda t: t.hourly())
        world.tick("09:59")
        postgres_server.restore(postgres_server.dump(prefix))
        world.clock.set(at("10:00:30"))
        assert "--nothing-lost" in world.problems()[0]
        assert restoring.nothing_lost(world.operator) == 0
        assert (world.tick(), world.alerts, world.problems()) == (["plain 10:00"], [], [])


def test_copy_that_was_made_beside_a_runner_is_not_taken_for_whole_until_it_is_declared(postgres_server, prefix):
    world = World(postgres_server.url, prefix)
    with world.store:
        world.define(payroll=lambda t: t.hourly().replay_on_catchup())
        world.tick("09:59")
        runner = world.runner()
        runner.lease_holder.ensure()
        dump = postgres_server.dump(prefix)
        runner.close()
        postgres_server.restore(dump)
        world.clock.set(at("10:30"))
        with pytest.raises(Refused, match="while a runner was at work on web-1"):
            restoring.nothing_lost(world.operator)
        assert len(restoring.declare(world.operator)) == restoring.nothing_lost(world.operator) == 1


def test_failure_that_is_resolved_after_a_restore_is_no_problem_any_more(world):
    world.outcome = lambda row: Status.FAILED if row.task == "payroll" else Status.SUCCEEDED
    world.tick("09:00")
    restoring.declare(world.operator)
    restoring.settle(world.operator, None, ran=True)
    assert world.problems() == []


def test_one_command_ends_everything_after_a_move_that_lost_nothing(world):
    done, _ = with_keys(world)
    world.tick("09:00")
    world.clock.set(at("10:30"))
    restoring.declare(world.operator)
    world.keys = ["invoice-24"]
    world.tick("11:00")
    assert restoring.nothing_lost(world.operator) == 3
    assert world.tick("11:01") == ["payroll 10:00", "payroll 11:00", "plain 11:00"]
    world.keys = ["invoice-25"]
    world.tick("12:00")
    assert (len(done), world.urgent()) == (6, [])


def test_run_that_is_lost_after_it_met_a_held_key_is_held(world):
    in_doubt(world)
    world.keys, ask = ["July"], world.outcome
    world.outcome = lambda row: ask(row) and Status.RUNNING
    world.tick("12:00")
    world.tick("12:01")
    assert (world.story()[-1], world.alerts[-1].topic) == ("12:00 deferred owed", "restore")


def test_no_key_is_stored_and_a_held_one_is_masked(world, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2-hunter2")
    done, _ = with_keys(world)
    world.keys = ["sync hunter2-hunter2"]
    world.tick("09:00")
    restoring.declare(world.operator)
    world.keys = ["again hunter2-hunter2"]
    world.tick("10:00")
    assert (len(done), world.rows()[-1].held_key, "hunter2" in repr(world.backup())) == (2, "'again ***'", False)


@pytest.mark.parametrize("way", ["--replay", "retry"])
def test_going_ahead_does_the_held_work_and_frees_only_a_task_that_is_named(world, way):
    done, world.keys = in_doubt(world), ["July"]
    assert world.tick("12:00") + world.tick("12:30") == ["plain 12:00"]
    if way == "retry":
        requests.retry(world.operator, world.view, restoring.held_rows(world.operator)[0].id)
    else:
        restoring.settle(world.operator, [world.task("plain")], ran=False)
    assert (world.tick("12:31"), done) == (["plain 12:00"], ["plain July"])
    world.keys = ["August"]
    world.tick("13:00")
    assert done[1:] == ["plain August"] * (way == "--replay")


@pytest.mark.parametrize("way", ["retry", "backfill"])
def test_asking_for_a_held_slot_does_not_do_a_key_that_may_be_lost(world, way):
    world.define(payroll=lambda t: t.hourly().replay_on_catchup())
    world.tick("09:30")
    world.clock.set(at("10:30"))
    (held,), (done, _) = restoring.declare(world.operator), with_keys(world)
    if way == "retry":
        requests.retry(world.operator, world.view, held.id)
    else:
        backfill.backfill(world.operator, world.view, world.task("payroll"), at("10:00"), at("10:30"))
    assert (world.tick("10:31"), done, world.rows()[-1].held_key) == (["payroll 10:00"], [], "'June'")


def test_retry_that_the_state_has_forgotten_does_not_do_its_keys_again(world):
    world.define(plain=lambda t: t.daily_at("09:00"))
    world.outcome = lambda _: Status.FAILED
    world.tick("09:00")
    backup, (done, _) = world.backup(), with_keys(world)
    requests.retry_failures(world.operator, world.view, [world.task("plain")])
    world.tick("09:05")
    world.restore(backup)
    world.tick("09:10")
    restoring.settle(world.operator, None, ran=False)
    requests.retry_failures(world.operator, world.view, [world.task("plain")])
    assert (world.tick("09:15"), done, world.story()) == (["plain 09:00"], ["plain June"], ["09:00 deferred owed"])


def test_task_that_is_added_well_after_a_restore_has_no_keys_in_doubt(world):
    restored_after_two_more_runs(world)
    world.define(lost=lambda t: t.hourly())
    world.tick("11:30")
    done, _ = with_keys(world)
    world.define(lost=lambda t: t.hourly(), new=lambda t: t.hourly())
    assert (world.tick("12:00"), done) == (["lost 12:00", "new 12:00"], ["new June"])


def test_program_that_is_started_by_hand_is_refused_a_key_in_doubt(world):
    restored_after_two_more_runs(world)
    world.tick("11:30")
    restoring.settle(world.operator, None, ran=True)
    _, by_hand = with_keys(world)
    with pytest.raises(KeyHeld, match="`schedtui restored --replay`"):
        by_hand.once_per_period("June", lambda: "done")
    restoring.settle(world.operator, None, ran=False)
    assert by_hand.once_per_period("June", lambda: "done") == "done"


def test_task_that_returns_after_a_settled_restore_is_held_for_the_time_that_was_lost(world):
    both, one = schedule_of(a=lambda t: t.every_five_minutes().replay_on_catchup()), schedule_of(b=lambda t: t.yearly())
    world.tick("10:01", both)
    world.tick("10:02", one)
    backup = world.backup()
    assert world.tick("10:05", both) == ["a 10:05"]
    world.restore(backup)
    world.tick("10:06", one)
    restoring.settle(world.operator, None, ran=True)
    assert world.tick("10:07", both) == []
    assert [short(row.slot) for row in restoring.held_rows(world.operator)] == ["10:05"]
