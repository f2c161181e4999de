"""The process that holds user code. It imports the schedule itself, and then serves one job at a time."""

import atexit
import gc
import os
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType

from msgspec import msgpack
from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition.loaded_schedule import Command, Definition, Loaded
from schedtui_engine.definition.loading import load
from schedtui_engine.model.ledger import DONE, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.processes import threads
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.environment import TaskEnvironment, as_bytes, become, encoded, for_user, other_user
from schedtui_engine.processes.groups import others_in_own_group
from schedtui_engine.processes.protocol import (
    LEASE_LAPSED,
    Answer,
    Broken,
    Job,
    ListPrograms,
    Load,
    Perform,
    Phase,
    Program,
    Programs,
    ReadSource,
    Ready,
    Result,
    SourceRead,
    Tell,
)
from schedtui_engine.processes.results import result_of_error, users_traceback
from schedtui_engine.processes.usage import UsageMeter

_LEAST_GROWTH = 64 * 2**20  # A worker is renewed when it has grown by this, and by half.
_LEAKED_DESCRIPTORS = 100
_NO_RUN = Run(id="", task="", slot=0)


class Terminated(BaseException):
    """SIGTERM, raised so that a function's `finally` blocks run."""


class Worker:
    def __init__(self, loaded: Loaded, runner: Channel[Job], request: Load) -> None:
        self.ran_jobs = False
        self._loaded, self._runner, self._request = loaded, runner, request
        self._pid = os.getpid()
        self._in_user_code = False
        self._spent = False
        self._threads = set(threading.enumerate())
        self._environment = TaskEnvironment(loaded.folder, self._on_sigterm)
        self._meter = UsageMeter()
        self._most_memory = self._meter.resident + max(self._meter.resident // 2, _LEAST_GROWTH)
        self._most_descriptors = _lowest_free_descriptor() + _LEAKED_DESCRIPTORS

    def serve(self) -> None:
        release = self._loaded.release
        news = None if release.id == self._request.expected else release
        source = b"" if self._request.source else self._loaded.source
        self._runner.send(Ready(news, os.fsencode(self._loaded.folder), source, self._meter.resident))
        if self._request.expected:  # The first worker of an idle tick will run nothing.
            self._environment.prepare()
        while not self._spent and (jobs := self._runner.receive()) is not None:
            for job in jobs:
                self._runner.send(self._answer(job))
        self._environment.close()

    def _answer(self, job: Job) -> Answer:
        if isinstance(job, ListPrograms):
            return self._programs(job.ids)
        if isinstance(job, ReadSource):
            return self._read_source(job)
        assert not isinstance(job, Load)
        return self._do(job)

    def _read_source(self, job: ReadSource) -> SourceRead | Result:
        answers: list[SourceRead | Result] = []

        def read() -> None:
            gc.disable()  # A source makes many objects, and collections would look at them again and again.
            try:
                answers.append(SourceRead(self._loaded.sources[job.name].read(job.now, job.known)))
            except LoadError as error:
                answers.append(Result(Status.FAILED, 1, str(error).encode(errors="replace").decode()))
            finally:
                gc.enable()

        result = self._user_code(read, None, None, None)
        return answers[0] if answers else replace(result, spent=self._spent)

    def _do(self, job: Tell | Perform) -> Result:
        self.ran_jobs = True
        output = self._runner.descriptors.popleft() if self._runner.descriptors else None
        began = time.monotonic()
        self._meter.start()
        result = self._tell(job) if isinstance(job, Tell) else self._perform(job, output)
        cpu_seconds, peak = self._meter.stop()
        grown = self._meter.resident > self._most_memory
        if output is not None:
            grown |= _lowest_free_descriptor() > self._most_descriptors
            with suppress(OSError):  # The task may have closed it.
                os.close(output)
        took = time.monotonic() - began
        return replace(result, grown=grown, spent=self._spent, seconds=took, cpu_seconds=cpu_seconds, peak_memory=peak)

    def _programs(self, ids: list[str] | None) -> Programs:
        definitions = self._loaded.definitions
        programs = {
            id: self._program(definition, _NO_RUN)
            for id in (definitions if ids is None else ids)
            if (definition := definitions.get(id)) and isinstance(definition.work, Command) and definition.work.is_fixed
        }
        return Programs(programs, encoded(self._environment.variables), self._environment.umask)

    def _program(self, definition: Definition, run: Run) -> Program:
        assert isinstance(definition.work, Command)
        return Program(
            argv=[as_bytes(word) for word in definition.work.argv(run)],
            stdin=definition.work.stdin,
            cwd=os.fsencode(self._environment.directory(definition.cwd)),
            env=encoded(definition.env),
            user=definition.user,
            context=definition.context,
        )

    def _perform(self, job: Perform, output: int | None) -> Result:
        try:
            if job.recipe:
                definition = self._loaded.sources[job.recipe[0]].definition(job.recipe[1])
            else:
                definition = self._loaded.definitions[job.definition_id]
        except LoadError as error:
            return Result(Status.FAILED, 1, str(error))
        run = replace(job.run, context=definition.context) if definition.context else job.run
        if job.phase is Phase.AFTER:
            hooks = definition.after + (definition.on_success if run.status in DONE else definition.on_failure)
            return self._each((partial(hook, run) for hook in hooks), definition, run)
        if job.fence is not None and time.monotonic() >= job.fence:
            return LEASE_LAPSED
        step = self._work if job.phase is Phase.WORK else _filters if job.phase is Phase.FILTERS else _before
        return self._user_code(partial(step, definition, run), definition, run, output)

    def _tell(self, job: Tell) -> Result:
        event = job.event
        return self._each(partial(hear, event) for kind, hear in self._loaded.listeners if isinstance(event, kind))

    def _each(
        self, calls: Iterable[Callable[[], object]], definition: Definition | None = None, run: Run | None = None
    ) -> Result:
        """One that raises does not stop the rest."""
        results = [self._user_code(call, definition, run, None) for call in calls]
        errors = [result.error or f"exit {result.exit_code}" for result in results if result.status not in DONE]
        return Result(Status.FAILED, 1, errors[0]) if errors else Result()

    def _work(self, definition: Definition, run: Run) -> Result:
        if isinstance(definition.work, Command):
            return Result(program=self._program(definition, run))
        if account := other_user(definition.user):
            self._spent = True
            variables, run = for_user(account, self._environment.variables, run, self._request.secret_urls)
            os.environ.clear()
            os.environb.update(encoded(variables | definition.env | run.variables()))
            become(account)
        status = definition.work.call(run)
        return Result(status, 0) if status in DONE else Result(status, 1, "returned False")

    def _user_code(
        self, call: Callable[[], object], definition: Definition | None, run: Run | None, output: int | None
    ) -> Result:
        """Runs `call` as the whole of a script: it has ended when its threads have."""
        earlier = threads.busy_threads()
        try:
            try:
                self._in_user_code = True
                result = self._call(call, definition, run, output)
                if os.getpid() != self._pid:
                    os._exit(result.exit_code or 0)  # The task forked, and its child must not answer for the worker.
                threads.wait_for_threads(earlier)
            finally:
                self._in_user_code = False
        except (Terminated, KeyboardInterrupt):
            self._spent = True
            names = ", ".join(sorted(thread.name for thread in threads.busy_threads() - earlier))
            result = Result(Status.FAILED, 143, "killed by SIGTERM", cut_off=names and f"its thread {names}")
        try:
            self._keep_house()
            self._environment.restore()
        except Exception:
            self._spent = True
        self._spent |= self._environment.damaged or threads.has_stray_threads(self._threads)
        return result

    def _call(
        self, call: Callable[[], object], definition: Definition | None, run: Run | None, output: int | None
    ) -> Result:
        try:
            if definition and run:
                self._environment.enter(definition.cwd, definition.env | run.variables(), output)
            else:
                self._environment.enter("", {}, None)
            self._keep_house()
            if "logging" in sys.modules:
                from schedtui_engine.processes.log_files import follow_rotated_logs

                follow_rotated_logs()
            outcome = call()
        except Terminated:
            raise
        except BaseException as error:
            return _after_error(error, captured=output is not None)
        return outcome if isinstance(outcome, Result) else Result()

    def _keep_house(self) -> None:
        for chore in self._loaded.housekeeping:
            chore()
        if state_access := sys.modules.get("schedtui_engine.api.state_access"):
            state_access.disconnect()

    def _on_sigterm(self, number: int, _frame: FrameType | None) -> None:
        if os.getpid() != self._pid:  # A task's own child, as from multiprocessing.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        if self._in_user_code:
            self._spent = True
            raise Terminated


def _lowest_free_descriptor() -> int:
    """It rises with the number that are open."""
    try:
        os.close(probe := os.dup(2))
    except OSError:
        return sys.maxsize
    return probe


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


def _after_error(error: BaseException, captured: bool) -> Result:
    """Does what the interpreter does with an exception that ends a script, so that error trackers hear of it."""
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return Result(Status.FAILED, error.code & 255 or 1) if error.code else Result(exit_code=0)
    result = result_of_error(error)
    with suppress(Exception):
        if sys.excepthook is not sys.__excepthook__ and not isinstance(error, SystemExit):
            traceback = users_traceback(error)
            sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        elif captured:
            print(result.error, file=sys.stderr)
    return result


def _load(request: Load) -> Loaded:
    path = os.fsdecode(request.path)
    resource.setrlimit(resource.RLIMIT_NOFILE, (request.descriptors, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    if path.lower().endswith(".py"):  # A crontab's `python` is the one that it had before.
        os.environ["PATH"] = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))
    with suppress(OSError):  # `load` says what is missing.
        os.chdir(Path(path).parent)
    sys.argv[:] = [path]
    return load(path, environment=request.environment, host=request.host, now=request.now, source=request.source)


def _kill(pids: list[int]) -> None:
    """Each load would leave its processes behind. Only a run may start a daemon that stays."""
    for pid in pids:
        with suppress(OSError):
            if os.getpgid(pid) == os.getpid():
                os.kill(pid, signal.SIGKILL)


def _die_with(runner: int) -> None:
    while os.getppid() == runner:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    runner: Channel[Job] = Channel(socket.socket(fileno=int(sys.argv[1])), msgpack.Decoder(Job))
    runner.socket.set_inheritable(False)
    os.register_at_fork(after_in_child=runner.socket.close)
    if sys.platform != "linux":  # There the kernel does it.
        threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    while (first := runner.receive()) == []:
        pass
    if first is None:
        return
    (request,) = first
    assert isinstance(request, Load)
    of_the_import: list[int] = []
    atexit.register(_kill, of_the_import)  # The first to be registered runs last.
    try:
        worker = Worker(_load(request), runner, request)
        of_the_import += others_in_own_group()
    except LoadError as error:
        of_the_import += others_in_own_group()
        runner.send(Broken(str(error).encode(errors="replace").decode()))
        threads.exit_despite_threads(ran_jobs=False)
        return
    gc.freeze()  # Collections then skip all that the import made.
    gc.enable()
    worker.serve()
    if worker.ran_jobs:
        gc.unfreeze()  # Or the files that a task left open would not be flushed.
    threads.exit_despite_threads(worker.ran_jobs)
