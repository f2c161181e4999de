"""The chaos run, cut short."""

import pytest

from benchmarks.chaos import faults, trial
from tests.support.servers import PostgresServer, RedisServer


def test_seed_decides_the_faults():
    first, again, other = (faults.draw(seed, 120, 280, trial.RUNNERS) for seed in (1, 1, 2))
    assert first == again != other
    assert len(first) == 120


@pytest.mark.parametrize(("kind", "reuse"), [(RedisServer, False), (PostgresServer, True)])
def test_fleet_keeps_its_promises_under_every_kind_of_fault(tmp_path, kind, reuse):
    with kind() as server:
        verdict = trial.run(server, tmp_path, seed=2, seconds=10, count=len(faults.Kind), extra=2, reuse=reuse)
    assert verdict.violations == {}
    assert set(verdict.faults) == set(faults.Kind)
    assert verdict.replies_dropped >= 1
    assert verdict.slots >= 90
    assert verdict.attempts["succeeded"] >= 40


def test_checker_fails_when_the_claim_is_broken(tmp_path):
    with RedisServer() as server:
        verdict = trial.run(server, tmp_path, seed=2, seconds=3, count=0, extra=0, broken=True)
    assert "uncounted_starts" in verdict.violations
