"""The process that holds user code. It imports the schedule, serves one attempt, and exits as a script does.

With `reuse_worker()` it stays for further runs, for as long as each succeeds and leaves nothing behind.
"""

import gc
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from types import FrameType

from msgspec import msgpack
from msgspec.structs import replace

from schedtui_engine.api.events import Event, TaskStarting
from schedtui_engine.api.run import Run
from schedtui_engine.base.errors import LoadError
from schedtui_engine.config.settings import is_run_variable
from schedtui_engine.definition import django_site
from schedtui_engine.definition.event_loop import cancel_pending_tasks
from schedtui_engine.definition.loaded_schedule import Command, Definition, Loaded
from schedtui_engine.definition.loading import load
from schedtui_engine.model.ledger import DONE, Status
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.release import as_bytes
from schedtui_engine.processes import protocol, script
from schedtui_engine.processes.accounts import become, other_user, variables_for, without_password
from schedtui_engine.processes.capacity import peak_bytes
from schedtui_engine.processes.channel import Channel
from schedtui_engine.processes.protocol import Job, Load, Perform, Phase, Result, Tell
from schedtui_engine.text.sanitising import encodable

_JOBS: "msgpack.Decoder[Job]" = msgpack.Decoder(Job)


class Terminated(BaseException):
    """SIGTERM, raised so that a function's `finally` blocks run."""


class Worker:
    def __init__(self, loaded: Loaded, runner: Channel[Job], load_job: Load) -> None:
        self._loaded, self._runner, self._load_job = loaded, runner, load_job
        self._pid, self._own_output = os.getpid(), os.dup(2)
        self._in_user_code = self._was_terminated = self._changed_user = False
        self._run_variables: dict[str, str] = {}
        self._context = copy_context()
        os.environb.update(load_job.env)
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def serve(self) -> None:
        loaded, load_job = self._loaded, self._load_job
        is_news = loaded.release.id not in ("", load_job.expected)
        release = replace(loaded.release, import_seconds=loaded.import_seconds) if is_news else None
        bytecode = b"" if load_job.bytecode else loaded.bytecode
        self._runner.send(protocol.Ready(release, os.fsencode(loaded.folder), bytecode, loaded.outline, *_usage()))
        while (jobs := self._runner.receive()) is not None:
            for job in jobs:
                self._runner.send(answer := self._answer(job))
                if isinstance(answer, Result) and answer.exits:
                    return

    def _answer(self, job: Job) -> protocol.Answer:
        if isinstance(job, protocol.ListLaunches):
            return self._launches(job.commands)
        if isinstance(job, protocol.ReadSource):
            return self._user_code(partial(self._read_source, job))
        if isinstance(job, Tell):
            return self._after_run(self._context.run(self._tell, job.event), reuse=True)
        assert isinstance(job, Perform)
        if self._runner.descriptors:
            self._send_output_to(output := self._runner.descriptors.popleft())
            os.close(output)
        result = self._context.run(self._perform, job)
        is_over = job.phase in (Phase.WORK, Phase.AFTER) or (
            result.status not in DONE and job.phase is not Phase.STARTING
        )
        if is_over or self._was_terminated or (result.reason and job.reuse):
            result = self._after_run(result, job.reuse)
        if not result.exits:
            self._send_output_to(self._own_output)
        return result

    def _after_run(self, result: Result, reuse: bool) -> Result:
        """Tidies up, and decides whether the worker stays."""

        def tidy() -> bool:
            cancel_pending_tasks()
            django_site.close_connections()
            return reuse and result.status in DONE and not (self._was_terminated or script.has_leftovers())

        stays = False
        with suppress(Exception):
            stays = self._context.run(tidy)
        self._context = copy_context()
        seconds, peak = _usage()
        return replace(result, exits=not stays, cpu_seconds=seconds, peak_memory=peak)

    def _launches(self, commands: frozenset[str] | None) -> protocol.Launches:
        launches = {
            id: launch
            for id, definition in self._loaded.definitions.items()
            if (commands is None or id in commands or not definition.is_plain) and (launch := definition.launch())
        }
        os.umask(umask := os.umask(0o077))
        return protocol.Launches(launches, dict(os.environb), umask)

    def _read_source(self, job: protocol.ReadSource) -> Result:
        gc.disable()  # A source makes many objects, and collections would look at them again and again.
        try:
            return Result(reading=self._loaded.sources[job.name].read(job.now, job.known))
        except LoadError as error:
            return Result(Status.FAILED, 1, encodable(str(error)))

    def _perform(self, job: Perform) -> Result:
        try:
            if job.recipe:
                definition = self._loaded.sources[job.recipe[0]].definition(job.recipe[1])
            else:
                definition = self._loaded.definition(job.order, job.key)
        except LoadError as error:
            return Result(Status.FAILED, 1, encodable(str(error)))
        run = replace(job.run, context=definition.context) if definition.context else job.run
        if script.has_passed(job.fence):
            return protocol.LEASE_LAPSED

        def step() -> Result:
            own_run = self._enter(definition, run, as_its_user=job.phase is Phase.WORK)
            match job.phase:
                case Phase.FILTERS:
                    return Result(reason=_refusal(definition, own_run))
                case Phase.STARTING:
                    return self._tell(TaskStarting(own_run))
                case Phase.BEFORE:
                    for hook in definition.before:
                        hook(own_run)
                    return Result()
                case Phase.WORK:
                    return self._work(definition, own_run)
            hooks = definition.after + (definition.on_success if run.status in DONE else definition.on_failure)
            return self._each(partial(hook, own_run) for hook in hooks)

        return self._user_code(step, captured=job.phase not in (Phase.STARTING, Phase.AFTER))

    def _enter(self, definition: Definition, run: Run, as_its_user: bool) -> Run:
        """Gives this process the task's folder, user and variables. Returns the run as that user may see it."""
        os.chdir(os.path.join(self._loaded.folder, definition.cwd))  # noqa: PTH118  # pathlib is slow for every run.
        if as_its_user and not isinstance(definition.work, Command) and (account := other_user(definition.user)):
            variables = variables_for(account, os.environb, self._load_job.secret_urls)
            os.environb.clear()
            os.environb.update(variables | self._load_job.env)
            become(account)
            self._changed_user, self._run_variables = True, {}
        run = without_password(run) if self._changed_user else run
        earlier, self._run_variables = self._run_variables, run.variables()
        for name in earlier.keys() - self._run_variables.keys():
            os.environb.pop(as_bytes(name), None)
        for name, value in self._run_variables.items() - earlier.items():
            os.environb[as_bytes(name)] = as_bytes(value)
        return run

    def _work(self, definition: Definition, run: Run) -> Result:
        if isinstance(definition.work, Command):
            launch = definition.launch(run)
            return Result(launch=launch and replace(launch, env=self._load_job.env or launch.env))
        status = definition.work.call(run)
        return Result(status, 0) if status in DONE else Result(status, 1, "returned False")

    def _tell(self, event: Event) -> Result:
        return self._each(partial(hear, event) for kind, hear in self._loaded.listeners if isinstance(event, kind))

    def _each(self, calls: Iterable[Callable[[], object]]) -> Result:
        """One that raises does not stop the rest."""
        results = [self._user_code(call) for call in calls if not self._was_terminated]
        return next((result for result in results if result.status not in DONE), Result())

    def _user_code(self, call: Callable[[], object], *, captured: bool = False) -> Result:
        was_in_user_code = self._in_user_code
        try:
            try:
                self._in_user_code = True
                script.follow_rotated_logs()
                outcome = call()
            finally:
                self._in_user_code = was_in_user_code
        except Terminated:
            outcome = protocol.result_of_exit(-signal.SIGTERM)
        except BaseException as error:
            outcome = script.result_of_error(error, captured)
        result = outcome if isinstance(outcome, Result) else Result()
        if os.getpid() != self._pid:
            os._exit(result.exit_code or 0)  # The task forked, and its child must not answer for the worker.
        return result

    def _send_output_to(self, descriptor: int) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)

    def _on_sigterm(self, number: int, _frame: FrameType | None) -> None:
        if os.getpid() == self._pid:  # Otherwise this is a task's own child, as from multiprocessing.
            self._was_terminated = True
            if names := sorted(thread.name for thread in script.threads_at_work()):
                self._runner.send(protocol.CutOff(names))
            if self._in_user_code:
                raise Terminated
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


def _refusal(definition: Definition, run: Run) -> Reason | None:
    if not all(condition(run) for condition in definition.when):
        return Reason(Cause.FILTER, note="when")
    if any(condition(run) for condition in definition.skip):
        return Reason(Cause.FILTER, note="skip")
    return None if all(condition(run) for condition in definition.wait_until) else Reason(Cause.NOT_READY)


def _usage() -> tuple[float, int]:
    """The CPU seconds and the peak memory so far, with those of the children that have ended."""
    own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime
    return seconds, max(peak_bytes(own), peak_bytes(children))


def _load(load_job: Load) -> Loaded:
    path = os.fsdecode(load_job.path)
    if path.lower().endswith(".py"):  # A crontab keeps its PATH, so that its `python` stays the same.
        os.environ["PATH"] = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))
    with suppress(OSError):  # `load` says what is missing.
        os.chdir(Path(path).parent)
    sys.argv[:] = [path]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with script.importing():
        loaded = load(
            path,
            environment=load_job.environment,
            host=load_job.host,
            now=load_job.now,
            per_host=load_job.per_host,
            bytecode=load_job.bytecode,
            only=load_job.only,
        )
    django_site.close_connections()  # The worker may now wait for its slot, and must hold no lock meanwhile.
    return loaded


def prepare() -> None:
    """Does once, before the supervisor forks, what every worker would otherwise do."""
    for name in list(filter(is_run_variable, os.environ)):  # A task may have started this runner.
        del os.environ[name]
    os.environ.setdefault("PYTHONUNBUFFERED", "1")  # So that a Python command's output is live.


def main() -> None:
    runner = Channel.on_standard_input(_JOBS)
    os.register_at_fork(after_in_child=runner.socket.close)
    for load_job in runner.receive() or ():
        assert isinstance(load_job, Load)
        try:
            worker = Worker(_load(load_job), runner, load_job)
        except LoadError as error:
            runner.send(protocol.Broken(encodable(str(error))))
            return
        gc.enable()
        worker.serve()
