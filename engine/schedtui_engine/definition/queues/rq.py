"""A function under RQ's `@job`, or any function with a queue in its options."""

import inspect
from collections.abc import Sequence
from typing import Any

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.queues.contract import JobFailed, Sent


class RQQueue:
    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        try:
            from rq import Queue
        except ImportError:
            raise Misuse("this job needs RQ: pip install 'schedtui[rq]'") from None
        self.function = function
        # `function.enqueue` takes no options, so ours are merged with those of the decorator that made it.
        decorator = inspect.getclosurevars(function.enqueue).nonlocals["self"] if hasattr(function, "enqueue") else None
        self._options = (vars(decorator) if decorator else {}) | options
        if "job_timeout" in self._options:
            self._options["timeout"] = self._options.pop("job_timeout")
        queue, connection = self._options.pop("queue", "default"), self._options.pop("connection", None)
        queue_class = self._options.pop("queue_class", Queue)
        if isinstance(queue, str):
            connection = connection or getattr(getattr(decorator, "queue", None), "connection", None)
            queue = queue_class(queue, connection=connection)
        self._queue = queue
        if unknown := self._options.keys() - inspect.signature(queue.enqueue_call).parameters.keys():
            raise Misuse(f"RQ has no queue option {min(unknown)}")

    def is_eager(self) -> bool:
        return not self._queue.is_async

    def check_keeps_results(self) -> None:
        if self._options.get("result_ttl") == 0:
            raise Misuse("wait_for_result() contradicts this RQ job's result_ttl=0")

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sent:
        from rq.exceptions import InvalidJobOperation

        job = self._queue.enqueue_call(self.function, tuple(args), kwargs, **{"job_id": job_id} | self._options)

        def poll() -> bool:
            try:
                status = job.get_status(refresh=not self.is_eager()).value
            except InvalidJobOperation:
                raise JobFailed(f"RQ job {job.id} was deleted before its result was read") from None
            if status in ("failed", "stopped", "canceled"):
                cause = getattr(job.latest_result(), "exc_string", None) or ""
                raise JobFailed(f"RQ job {job.id} {status}\n{cause}".strip())
            return bool(status == "finished")

        return Sent(job.id, poll)
