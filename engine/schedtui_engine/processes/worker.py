"""Serves one line: runs its functions, filters, hooks and listeners, and starts its commands."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from types import FrameType

from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.definition.loaded import Command, Definition, Function, Loaded
from schedtui_engine.model.ledger import DONE, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.commands import run_command
from schedtui_engine.processes.messages import Born, Perform, Phase, Result, Spawned, Tell
from schedtui_engine.processes.slate import Slate
from schedtui_engine.processes.surroundings import Surroundings, become, handed_to, other_user
from schedtui_engine.processes.tether import Tether
from schedtui_engine.processes.tracebacks import describe


class Terminated(BaseException):
    """SIGTERM, raised so that a function's `finally` blocks run."""


class Worker:
    def __init__(self, loaded: Loaded, runner: Channel[Perform | Tell], slate: Slate, to_keeper: Tether) -> None:
        self._loaded = loaded
        self._runner = runner
        self._slate = slate
        self._to_keeper = to_keeper
        self._pid = os.getpid()
        self._in_user_code = False
        self._ran_user_code = False
        self._spent = False
        self._signalled = False
        self._threads = threading.active_count()
        self._surroundings = Surroundings(loaded.folder, self._on_sigterm)

    def serve(self) -> None:
        self._to_keeper.tie(self._pid)
        with suppress(ConnectionError):
            self._runner.send(Born(self._pid))
            while not self._spent:
                order, output = self._runner.receive()
                if order is None:
                    break
                result = self._tell(order) if isinstance(order, Tell) else self._perform(order, output)
                if output is not None:
                    os.close(output)
                self._runner.send(replace(result, spent=True) if self._spent else result)
        with suppress(OSError):  # A task may have closed it.
            self._to_keeper.untie()  # A daemon that a function started may stay.
        if not self._ran_user_code:
            os._exit(0)  # There is nothing to flush, and winding an interpreter down costs more than most commands.

    def _perform(self, order: Perform, output: int | None) -> Result:
        definition = self._loaded.definitions[order.task_id]
        run = replace(order.run, context=definition.context) if definition.context else order.run
        if order.phase is Phase.AFTER:
            hooks = definition.after + (definition.on_success if run.status in DONE else definition.on_failure)
            return self._each((partial(hook, run) for hook in hooks), definition, run)
        self._slate.guarded = order.fence is not None
        try:
            if order.fence is not None and time.monotonic() >= order.fence:
                return Result(Status.LOST, None, "its runner's lease lapsed before it could start")
            if order.phase is Phase.WORK and isinstance(definition.work, Command):
                return self._command(definition.work, definition, run, output)
            step = {Phase.FILTERS: _filters, Phase.BEFORE: _before, Phase.WORK: self._function}[order.phase]
            return self._user_code(partial(step, definition, run), definition, run, output)
        finally:
            self._slate.guarded = False

    def _tell(self, order: Tell) -> Result:
        event = order.event
        return self._each(partial(hear, event) for kind, hear in self._loaded.listeners if isinstance(event, kind))

    def _each(
        self, calls: Iterable[Callable[[], object]], definition: Definition | None = None, run: Run | None = None
    ) -> Result:
        """One that raises does not stop the rest."""
        results = [self._user_code(call, definition, run, None) for call in calls]
        errors = [result.error or f"exit {result.exit_code}" for result in results if result.status not in DONE]
        return Result(Status.FAILED, 1, errors[0]) if errors else Result()

    def _command(self, command: Command, definition: Definition, run: Run, output: int | None) -> Result:
        def on_spawn(group: int) -> None:
            to_worker.tie(group)
            self._to_keeper.tie(self._pid)
            with suppress(ConnectionError):
                self._runner.send(Spawned(group))

        try:
            self._to_keeper.untie()  # Until the command is tied to this process, which must not die before that.
            with closing(Tether()) as to_worker:
                return run_command(
                    command, definition, run, output, self._surroundings, self._slate, on_spawn, lambda: self._signalled
                )
        except Exception as error:
            return _raised(error)
        finally:
            self._to_keeper.tie(self._pid)

    def _function(self, definition: Definition, run: Run) -> Result:
        assert isinstance(definition.work, Function)
        if account := other_user(definition):
            self._spent = True
            environment, run = handed_to(account, self._surroundings.environment, run)
            os.environ.clear()
            os.environ.update(environment | definition.env | run.variables())
            become(account)
        status = definition.work.call(run)
        return Result(status, 0) if status in DONE else Result(status, 1, "returned False")

    def _user_code(
        self, call: Callable[[], object], definition: Definition | None, run: Run | None, output: int | None
    ) -> Result:
        self._ran_user_code = True
        try:
            try:
                self._in_user_code = True
                if definition and run:
                    self._surroundings.enter(definition, run, output)
                self._keep_house()
                outcome = call()
            finally:
                self._in_user_code = False
            result = outcome if isinstance(outcome, Result) else Result()
        except BaseException as error:
            result = _result_of(error)
            with suppress(Exception):
                if result.error and output is not None:
                    print(result.error, file=sys.stderr)
        if os.getpid() != self._pid:
            os._exit(result.exit_code or 0)  # The task forked, and its child must not answer for the worker.
        try:
            self._keep_house()
            self._surroundings.restore()
        except Exception:
            self._spent = True
        # A thread that is left behind would write into the next task's output.
        self._spent |= self._surroundings.damaged or threading.active_count() > self._threads
        return result

    def _keep_house(self) -> None:
        for chore in self._loaded.housekeeping:
            chore()

    def _on_sigterm(self, number: int, _frame: FrameType | None) -> None:
        if os.getpid() != self._pid:  # A task's own child, as from multiprocessing.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        self._signalled = self._spent = True
        if self._in_user_code:
            raise Terminated


def _filters(definition: Definition, run: Run) -> Result:
    if not all(condition(run) for condition in definition.when):
        return Result(reason=Reason(Cause.FILTER, note="when"))
    if any(condition(run) for condition in definition.skip):
        return Result(reason=Reason(Cause.FILTER, note="skip"))
    if not all(condition(run) for condition in definition.wait_until):
        return Result(reason=Reason(Cause.NOT_READY))
    return Result()


def _before(definition: Definition, run: Run) -> None:
    for hook in definition.before:
        hook(run)


def _result_of(error: BaseException) -> Result:
    if isinstance(error, Terminated):
        return Result(Status.FAILED, 143, "killed by SIGTERM")
    if not isinstance(error, SystemExit):
        return _raised(error)
    if error.code is None or isinstance(error.code, int):
        return Result(Status.FAILED, error.code & 255 or 1) if error.code else Result(exit_code=0)
    return _raised(error)


def _raised(error: BaseException) -> Result:
    return Result(Status.FAILED, 1, describe(error), raised=type(error).__name__)
