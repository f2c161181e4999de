"""Runners that die, freeze or lose a reply at the worst moment."""

import signal

import psutil
import pytest

from tests.support.cli import until
from tests.support.site import is_running

GRANDCHILD = """exec(f"sh -c '{HANG}' & wait")"""
FUNCTIONS_CHILD = "call(lambda: os.system(HANG))"


@pytest.mark.parametrize(
    ("task", "killed"),
    [(GRANDCHILD, slice(1, 2)), (GRANDCHILD, slice(2)), (GRANDCHILD, slice(3)), (FUNCTIONS_CHILD, slice(2))],
    ids=["keeper", "runner too", "worker too", "function"],
)
def test_task_dies_although_the_keeper_is_not_there_to_kill_it(site, task, killed):
    runner = site.write(f"schedule.{task}.name('a').hourly().without_overlapping()").spawn("run")
    pid = site.pid()
    (keeper,) = psutil.Process(runner.pid).children()
    (worker,) = keeper.children()
    until(lambda: worker.status() == psutil.STATUS_SLEEPING)
    victims = [runner, keeper, worker][killed]
    try:
        for victim in victims:
            victim.send_signal(signal.SIGSTOP)
        for victim in reversed(victims):
            victim.kill()
        until(lambda: not is_running(pid), patience=10)
    finally:
        site.touch()
