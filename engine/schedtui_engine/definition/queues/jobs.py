"""What `Schedule.job` runs: a hand-over to a queue, and perhaps a wait for the result."""

import signal
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from schedtui_engine.api.run import Run
from schedtui_engine.base.errors import JobFailed
from schedtui_engine.definition import runnables
from schedtui_engine.definition.builder import Builder, TaskBody, TaskBuilder
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.loaded_schedule import Function, Hook
from schedtui_engine.definition.queues.backends import (
    BrokerUnreachable,
    Poll,
    queue_of,
)
from schedtui_engine.definition.signatures import Binder, check_fits, is_function
from schedtui_engine.model.ledger import Status, is_extra_id

ANSWER_SECONDS = 8.0  # The queues' own clients retry or block for minutes.
SILENCE_SECONDS = 60.0  # A wait goes on through a restart of the result store, if that takes less than this.

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "schedtui:job")


def job(body: TaskBody, builder: Builder, key: str, binder: Binder) -> Function:
    options = builder._tables.get("queue_options", {})
    waits = builder._values.get("wait_for_result", False)
    positional = [_argument(value, binder) for value in body.args]
    named = {name: _argument(value, binder) for name, value in body.kwargs.items()}

    def arguments(run: Run) -> tuple[list[object], dict[str, object]]:
        return [each(run) for each in positional], {name: each(run) for name, each in named.items()}

    def prepare(target: Any) -> runnables.Start:
        queue = queue_of(target, options)
        if queue is None:
            binder.task(target, body.args, body.kwargs)
            return runnables.called(lambda run: binder.task(target, *arguments(run))(run))
        if queue.function:
            check_fits(queue.function, len(positional), named)
        if waits:
            queue.check_keeps_results()
        elif needless := {"timeout", "without_overlapping"} & builder._values.keys():
            raise Misuse(f"{min(needless)}() would cover only the hand-over to the queue; add wait_for_result()")

        def start(run: Run) -> Status:
            args, kwargs = arguments(run)
            is_eager = queue.is_eager()
            with nullcontext() if is_eager else _answer_in_time():
                sent = queue.send(job_id(key, run, waits), args, kwargs)
            print(f"{'Ran' if is_eager else 'Queued'} job {sent.job_id}", flush=True)
            if not (waits or is_eager):
                return Status.QUEUED
            _wait(sent.poll)
            return Status.SUCCEEDED

        return start

    return runnables.function(body.target, builder._place, prepare)


def only_queues(builder: TaskBuilder) -> bool:
    """Whether a run is sure to call no code of the user's, so that it can leave nothing behind in its worker."""
    body = builder._body
    if isinstance(body.target, str) or any(map(is_function, (*body.args, *body.kwargs.values()))):
        return False
    queue = queue_of(body.target, builder._tables.get("queue_options", {}))
    return queue is not None and not queue.is_eager()


def job_id(key: str, run: Run, waits: bool) -> str:
    """Each hand-over of a slot has the same id, so that the queue's worker can notice a repeat.

    A retry that waits gets a new one, because it must not read the earlier attempt's result.
    """
    name = f"{key}|{run.slot}"
    if is_extra_id(run.id):
        name += f"|{run.id}"
    if waits and run.attempt > 1:
        name += f"|{run.attempt}"
    return str(uuid.uuid5(_NAMESPACE, name))


def _argument(value: Any, binder: Binder) -> Hook:
    return binder.hook(value) if is_function(value) else lambda _: value


def _wait(poll: Poll) -> None:
    pause, heard_at = 0.02, time.monotonic()
    while True:
        try:
            with _answer_in_time():
                if poll():
                    return
            heard_at = time.monotonic()
        except JobFailed:
            raise
        except Exception:
            if time.monotonic() - heard_at > SILENCE_SECONDS:
                raise
        time.sleep(pause)
        pause = min(pause * 1.5, 1.0)


class _NoAnswer(BaseException):
    """Ends a call that the broker has not answered. No client's retry loop catches a `BaseException`."""


@contextmanager
def _answer_in_time() -> Iterator[None]:
    """Limits the call with a signal.

    A call abandoned in a thread could still send the job after the attempt had failed.
    """

    def interrupt(*_: object) -> None:
        raise _NoAnswer

    handler = signal.signal(signal.SIGALRM, interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, ANSWER_SECONDS, 1)  # It repeats, in case clean-up blocks too.
    try:
        yield
    except _NoAnswer:
        raise BrokerUnreachable(f"the queue's broker did not answer within {ANSWER_SECONDS:g} seconds") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
