"""When the pool adds workers."""

import asyncio
import math
import subprocess

import pytest

from schedtui_engine.api.run import Run
from schedtui_engine.base.clock import Clock
from schedtui_engine.config.loading import load_settings
from schedtui_engine.processes import pool as pool_module
from schedtui_engine.processes.connection import wait_until
from schedtui_engine.processes.limits import Limit
from schedtui_engine.processes.loader import Loader, WorkerProcess
from schedtui_engine.processes.pool import Pool
from schedtui_engine.processes.protocol import Perform, Phase


def test_pool_grows_for_runs_that_block_and_not_for_workers_that_wait_for_their_job(site, monkeypatch):
    site.write('schedule.call(time.sleep, 600).name("a").hourly()')
    code, first = Loader(load_settings(schedule=str(site.folder / "schedule.py"), environ={}), Clock()).hand_over(None)
    started, reviews, tasks = [first], [], []

    def start_worker(*arguments):
        started.append(WorkerProcess(*arguments))
        return started[-1]

    changes = {"_FEW_WORKERS": 2, "_BLOCKED_RUN": 0, "_LONG_RUN": math.inf, "WorkerProcess": start_worker}
    for name, value in (changes | {"has_idle_cores": lambda: reviews.append(None)}).items():
        monkeypatch.setattr(pool_module, name, value)

    def begin(work):
        tasks.append(asyncio.create_task(work))

    async def serve():
        pool = Pool(Limit(4, "max_workers"), Clock(), subprocess.DEVNULL, pytest.fail, begin, lambda: 0)
        pool.adopt(code, first)
        wanted = [asyncio.create_task(pool.acquire(code)) for _ in range(10)]
        try:
            assert await wait_until(wanted[1].done, 60)
            reviews.clear()
            assert await wait_until(lambda: len(reviews) > 5, 60)  # As while a slow store records their starts.
            assert len(started) == 2

            job = Perform(Phase.WORK, code.release.tasks[0].id, Run(id="a", task="a", slot=0), None)
            for each in wanted[:2]:
                each.result().ask(job)
            assert await wait_until(wanted[2].done, 60)
            assert len(started) > 2
        finally:
            for each in wanted:
                each.cancel()
            await asyncio.gather(*wanted, return_exceptions=True)
            for each in wanted:
                if not each.cancelled():
                    each.result().process.kill()
                    pool.release(each.result())
            await pool.close()
            await asyncio.gather(*tasks)

    asyncio.run(serve())


@pytest.mark.parametrize(("unclaimed", "loads"), [(0, 0), (10**18, 1)])
def test_slow_load_is_worth_it_for_a_backlog_that_the_server_has_yet_to_claim(site, monkeypatch, unclaimed, loads):
    site.write('schedule.call(time.sleep, 600).name("a").hourly()')
    code, first = Loader(load_settings(schedule=str(site.folder / "schedule.py"), environ={}), Clock()).hand_over(None)
    code.load_seconds, asked, tasks = 1000, [], []
    monkeypatch.setattr(pool_module, "_LONG_RUN", -1)
    monkeypatch.setattr(pool_module, "_REVIEW_SECONDS", 1000)
    monkeypatch.setattr(pool_module, "cores", lambda: 1)
    monkeypatch.setattr(Pool, "_load", lambda pool, workers, count: asked.append(count))

    def begin(work):
        tasks.append(asyncio.create_task(work))

    async def serve():
        pool = Pool(Limit(4, "max_workers"), Clock(), subprocess.DEVNULL, pytest.fail, begin, lambda: unclaimed)
        pool.adopt(code, first)
        busy, waiter = pool.take(code), asyncio.create_task(pool.acquire(code))
        await asyncio.sleep(0)
        pool._grow()
        pool.release(busy)
        pool.release(await waiter)
        await pool.close()
        await asyncio.gather(*tasks)

    asyncio.run(serve())
    assert sum(asked) == loads
