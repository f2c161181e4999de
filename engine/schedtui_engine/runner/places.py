"""How many runs may go at once, and whose turn it is."""

import asyncio
from collections import Counter, deque

from schedtui_engine.processes.capacity import Limit


class Shares:
    """Runs that overlap an earlier run of their own task share under half of a limit.

    So tasks that hang, however many and however often they are due, leave room for the others.
    """

    def __init__(self, limit: Limit) -> None:
        self.limit = limit
        self._free = limit.count // 2 - 1
        self._held: Counter[str] = Counter()  # By task id.
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    def __str__(self) -> str:
        return f"tasks that overlap themselves may have half of the {self.limit.count} that {self.limit.name} allows"

    def take(self, task_id: str) -> bool:
        if self._held[task_id]:
            if self._free <= 0:
                return False
            self._free -= 1
        self._held[task_id] += 1
        return True

    async def acquire(self, task_id: str) -> None:
        """For a run that `take` has refused."""
        future = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(task_id, deque()).append(future)
        try:
            await future
        except asyncio.CancelledError:
            if not future.cancelled():
                self.release(task_id)
            raise

    def release(self, task_id: str) -> None:
        self._held[task_id] -= 1
        if self._held[task_id]:
            self._free += 1
        else:
            del self._held[task_id]
        for id, waiting in list(self._waiting.items()):
            while waiting and (waiting[0].done() or self.take(id)):
                if not (future := waiting.popleft()).done():
                    future.set_result(None)
            if not waiting:
                del self._waiting[id]


class Places:
    """Those of one limit. Runs get them in the order in which they ask."""

    def __init__(self, limit: Limit) -> None:
        self.limit, self.free, self.shares = limit, asyncio.Semaphore(limit.count), Shares(limit)
        self.words = str(limit)
