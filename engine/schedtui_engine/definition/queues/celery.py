"""A Celery task or signature, which may be a chain, a group or a chord."""

from collections.abc import Iterator, Sequence
from typing import Any

from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.queues.contract import JobFailed, Sent


class CeleryQueue:
    def __init__(self, task: Any, options: dict[str, Any]) -> None:
        self._task = task
        self._options = options
        self.function = None if _is_signature(task) else task.run

    def is_eager(self) -> bool:
        """A task that this process knows only by name is sent to the broker whatever the setting says."""
        return any(
            part.app.conf.task_always_eager and _name(part) in part.app.tasks for part in _single_tasks(self._task)
        )

    def check_keeps_results(self) -> None:
        for part in _single_tasks(self._task):
            app = part.app
            if not (app.backend_cls or app.conf.result_backend):
                raise Misuse("wait_for_result() needs Celery's result_backend to be set")
            name, options = _name(part), part.options if _is_signature(part) else {}
            default = app.tasks[name].ignore_result if name in app.tasks else app.conf.task_ignore_result
            if (options | self._options).get("ignore_result", default):
                raise Misuse(f"wait_for_result() contradicts the ignore_result of the Celery task {name}")

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sent:
        # Sending writes ids into a signature's parts, which must not reach the next slot.
        task = self._task.clone() if _is_signature(self._task) else self._task
        result = task.apply_async(tuple(args), kwargs, **{"task_id": job_id} | self._options)

        def poll() -> bool:
            ended, failed = _outcome(result)
            if failed is not None:
                raise JobFailed(f"Celery job {failed.id}: {failed.result!r}\n{failed.traceback or ''}".strip())
            return ended

        return Sent(result.id, poll)


def _is_signature(task: Any) -> bool:
    return isinstance(task, dict)


def _name(task: Any) -> str:
    return str(task.task if _is_signature(task) else task.name)


def _single_tasks(task: Any) -> Iterator[Any]:
    """The task itself, or every task in a chain, group or chord."""
    if not (_is_signature(task) and "tasks" in dir(task)):
        yield task
        return
    parts = [task.tasks] if _is_signature(task.tasks) else list(task.tasks)
    for part in [*parts, *filter(None, [getattr(task, "body", None)])]:
        yield from _single_tasks(part)


def _outcome(result: Any) -> tuple[bool, Any]:
    """Whether all the work that leads to this result has ended, and the first task's result that failed in it."""
    if hasattr(result, "results"):  # A group lasts as long as any of its members.
        members = [_outcome(member) for member in result.results]
        ended = all(ended for ended, _ in members)
        failed = next((failed for _, failed in members if ended and failed is not None), None)
    else:
        ended = result.ready()
        failed = result if ended and not result.successful() else None
    if result.parent is not None and (failed is not None or not ended):
        # An earlier step's failure is the cause, and Celery does not always pass it on to the later steps.
        _, earlier = _outcome(result.parent)
        if earlier is not None:
            return True, earlier
    return ended, failed
