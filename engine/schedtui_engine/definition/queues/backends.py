"""How `job` sends work to Celery, RQ, Dramatiq and Django, and learns its outcome."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from schedtui_engine.base.errors import JobFailed
from schedtui_engine.definition import django_site
from schedtui_engine.definition.call_site import Misuse

# Returns whether the job has succeeded yet, and raises `JobFailed` if it has failed.
Poll = Callable[[], bool]


class Sent(NamedTuple):
    job_id: str
    poll: Poll


class BrokerUnreachable(Exception):
    """The broker did not answer in time."""


class Queue(Protocol):
    function: Callable[..., object] | None  # What the queue's worker calls, where that is known.

    def is_eager(self) -> bool:
        """Whether sending a job runs it in this process, so that it has ended when `send` returns."""

    def check_keeps_results(self) -> None:
        """Raises `Misuse` if waiting for this job would never end."""

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sent: ...


def queue_of(target: Any, options: dict[str, Any]) -> Queue | None:
    if hasattr(target, "apply_async"):
        return CeleryQueue(target, options)
    if hasattr(target, "message_with_options"):
        return DramatiqQueue(target, options)
    if django_site.tasks_framework(target):
        return DjangoQueue(target, options)
    under_rq = getattr(getattr(target, "enqueue", None), "__wrapped__", None) is not None
    if under_rq or "connection" in options or hasattr(options.get("queue"), "enqueue_call"):
        return RQQueue(target, options)
    if options:
        raise Misuse("queue_options() needs a Celery or Django task, a Dramatiq actor or, for RQ, queue=Queue(...)")
    return None


class CeleryQueue:
    """A Celery task or signature, which may be a chain, a group or a chord."""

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
                summary = f"{type(failed.result).__name__}: {failed.result}"
                raise JobFailed(f"Celery job {failed.id}", summary, failed.traceback or "")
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


def _exception_in(traceback: str) -> str:
    """In a printed traceback, it is the first line with no indent after the last frame."""
    lines = traceback.rpartition('\n  File "')[2].splitlines()
    return next((line for line in lines[1:] if not line.startswith(" ")), traceback.strip())


class RQQueue:
    """A function under RQ's `@job`, or any function with a queue in its options."""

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
                raise JobFailed(f"RQ job {job.id}", "the job was deleted before its result was read") from None
            if status in ("failed", "stopped", "canceled"):
                cause = getattr(job.latest_result(), "exc_string", None) or ""
                raise JobFailed(f"RQ job {job.id}", _exception_in(cause) or f"the job's status is {status}", cause)
            # RQ 2.0 leaves a job `queued` if it has run it at once and keeps no result.
            return bool(status == "finished" or (status == "queued" and self.is_eager()))

        return Sent(job.id, poll)


class DramatiqQueue:
    """A Dramatiq actor."""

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
                raise JobFailed(f"Dramatiq job {job_id}", f"{error.orig_exc_type}: {error.orig_exc_msg}") from None
            return True

        return Sent(job_id, poll)


class DjangoQueue:
    """A task of Django's own tasks framework, or of its backport."""

    def __init__(self, task: Any, options: dict[str, Any]) -> None:
        self.function = partial(task.func, None) if task.takes_context else task.func
        try:
            self._task = task.using(**options)
        except Exception as error:
            raise Misuse(f"Django refuses these queue options: {error}") from None

    def is_eager(self) -> bool:
        """Django's default backend runs a task at once."""
        immediate = import_module(f"{django_site.tasks_framework(self._task)}.backends.immediate")
        return isinstance(self._task.get_backend(), immediate.ImmediateBackend)

    def check_keeps_results(self) -> None:
        if not (self._task.get_backend().supports_get_result or self.is_eager()):
            raise Misuse(f"wait_for_result() needs results, and the task backend {self._task.backend!r} keeps none")

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sent:
        """Ignores `job_id`, since Django's backends choose their own."""
        from django.db import Error, close_old_connections

        result = self._task.enqueue(*args, **kwargs)

        def poll() -> bool:
            try:
                if not result.is_finished:
                    result.refresh()
            except Error:
                close_old_connections()  # Django would go on using a connection that has broken.
                raise
            if result.status == "FAILED":
                cause = result.errors[-1].traceback if result.errors else ""
                raise JobFailed(f"Django task {result.id}", _exception_in(cause) or "the task failed", cause)
            return bool(result.is_finished)

        return Sent(str(result.id), poll)
