"""A Celery task or signature."""

from collections.abc import Sequence
from typing import Any

from schedtui_engine.definition.place import Misuse
from schedtui_engine.definition.queues.contract import JobFailed, Poll


class CeleryQueue:
    def __init__(self, task: Any, options: dict[str, Any]) -> None:
        self.function = getattr(task, "run", None)
        self._task = task
        self._options = options

    def check_keeps_results(self) -> None:
        app = self._task.app
        if not (app.backend_cls or app.conf.result_backend):
            raise Misuse("wait_for_result() needs Celery's result_backend to be set")
        if self._options.get("ignore_result", getattr(self._task, "ignore_result", False)):
            raise Misuse("wait_for_result() contradicts this Celery task's ignore_result")

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Poll:
        result = self._task.apply_async(tuple(args), kwargs, **{"task_id": job_id} | self._options)

        def poll() -> bool:
            if not result.ready():
                return False
            if not result.successful():
                raise JobFailed(f"Celery job {result.id}: {result.result!r}\n{result.traceback or ''}".strip())
            return True

        return poll
