"""A Celery task or signature, which may be a chain, a group or a chord."""

from collections.abc import Iterator, Sequence
from typing import Any

from schedtui_engine.definition.place import Misuse
from schedtui_engine.definition.queues.contract import JobFailed, Poll


class CeleryQueue:
    def __init__(self, task: Any, options: dict[str, Any]) -> None:
        self._task = task
        self._options = options
        self.function = None if _is_signature(task) else task.run

    def check_keeps_results(self) -> None:
        for part in _single_tasks(self._task):
            app = part.app
            if not (app.backend_cls or app.conf.result_backend):
                raise Misuse("wait_for_result() needs Celery's result_backend to be set")
            name, options = (part.task, part.options) if _is_signature(part) else (part.name, {})
            default = app.tasks[name].ignore_result if name in app.tasks else app.conf.task_ignore_result
            if (options | self._options).get("ignore_result", default):
                raise Misuse(f"wait_for_result() contradicts the ignore_result of the Celery task {name}")

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Poll:
        # Sending writes ids into a signature's parts, which must not reach the next slot.
        task = self._task.clone() if _is_signature(self._task) else self._task
        result = task.apply_async(tuple(args), kwargs, **{"task_id": job_id} | self._options)

        def poll() -> bool:
            if not result.ready():
                return False
            if result.successful():
                return True
            failed = next(each for each in _single_results(result) if each.ready() and not each.successful())
            raise JobFailed(f"Celery job {failed.id}: {failed.result!r}\n{failed.traceback or ''}".strip())

        return poll


def _is_signature(task: Any) -> bool:
    return isinstance(task, dict)


def _single_tasks(task: Any) -> Iterator[Any]:
    """The task itself, or every task in a chain, group or chord."""
    if not (_is_signature(task) and "tasks" in dir(task)):
        yield task
        return
    parts = [task.tasks] if _is_signature(task.tasks) else list(task.tasks)
    for part in [*parts, *filter(None, [getattr(task, "body", None)])]:
        yield from _single_tasks(part)


def _single_results(result: Any) -> Iterator[Any]:
    """The results of the tasks that lead to this one, earliest first, so that the first failure is the cause."""
    if result.parent is not None:
        yield from _single_results(result.parent)
    if hasattr(result, "results"):
        for member in result.results:
            yield from _single_results(member)
    else:
        yield result
