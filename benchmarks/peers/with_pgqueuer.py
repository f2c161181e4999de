"""PgQueuer's side: `python with_pgqueuer.py BATCH_SIZE COUNT DATABASE_URL`. Its jobs are inserted beforehand."""

import sys
import time

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager

batch_size, count, url = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]


async def main():
    queries, ends = Queries(AsyncpgDriver(await asyncpg.connect(url))), []
    await queries.install()
    manager = QueueManager(queries)

    @manager.entrypoint("nothing")
    async def nothing(_job):
        ends.append(time.time())
        if len(ends) == count:
            manager.shutdown.set()

    await queries.enqueue(["nothing"] * count, [None] * count, [0] * count)
    await manager.run(batch_size=batch_size)
    await queries.uninstall()
    assert len(ends) == count
    print(ends[-1] - ends[0])


uvloop.run(main())
