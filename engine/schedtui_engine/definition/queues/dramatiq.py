"""A Dramatiq actor."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.queues.contract import JobFailed, Sent


class DramatiqQueue:
    def __init__(self, actor: Any, options: dict[str, Any]) -> None:
        self.function = actor.fn
        self._actor = actor
        self._options = dict(options)
        self._queue_name = self._options.pop("queue_name", actor.queue_name)
        delay = self._options.pop("delay", None)
        self._delay = delay // timedelta(milliseconds=1) if isinstance(delay, timedelta) else delay

    def is_eager(self) -> bool:
        return False

    def check_keeps_results(self) -> None:
        from dramatiq.results import Results

        results = next((each for each in self._actor.broker.middleware if isinstance(each, Results)), None)
        if not (results and (self._actor.options | self._options).get("store_results", results.store_results)):
            raise Misuse("wait_for_result() needs Dramatiq's Results middleware, and store_results=True on the actor")

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sent:
        from dramatiq.results import ResultFailure, ResultMissing

        broker = self._actor.broker
        message = self._actor.message_with_options(args=tuple(args), kwargs=kwargs, **self._options)
        message = broker.enqueue(message.copy(message_id=job_id, queue_name=self._queue_name), delay=self._delay)

        def poll() -> bool:
            try:
                message.get_result(backend=broker.get_results_backend())
            except ResultMissing:
                return False
            except ResultFailure as error:
                raise JobFailed(f"Dramatiq job {job_id}: {error}") from None
            return True

        return Sent(job_id, poll)
