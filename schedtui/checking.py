"""Finds what is wrong with a schedule before a deploy, with no store. `check` and users' tests both use it."""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, json

from schedtui.presentation.crowds import crowd_in
from schedtui.presentation.timings import uneven_step
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, LoadError
from schedtui_engine.config import env_file
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task
from schedtui_engine.processes.groups import KillOnExit, signal_group
from schedtui_engine.text.sanitising import encodable

if TYPE_CHECKING:
    from schedtui_engine.definition.loaded_schedule import Loaded

_EXIT_SECONDS = 1
_INVALID_NAMED = 10


class CheckResult(Struct, frozen=True):
    task_count: int
    notices: list[str]  # What loads, but may not do what was meant.


class _SecondLoad(Struct, frozen=True):
    keys: set[str] = set()
    notices: list[str] = []
    error: str = ""


def load_checked(settings: Settings, now: float) -> "Loaded":
    """Loads the schedule in this process, calls its dynamic sources, and resolves every function."""
    return _load(settings, now)[0]


def check(settings: Settings, clock: Clock) -> CheckResult:
    """Raises `BadInput` or `LoadError` for what would stop a runner."""
    if settings.schedule.lower().endswith(".py"):
        release, count, advice = _load_twice(settings, clock)
    else:  # A crontab holds no code, which could hang or give other tasks at the next load.
        loaded, advice = _load(settings, clock.now())
        release = loaded.release
        _refuse_unusable_alerts(settings, release)
        count = len(release.tasks)
    if crowd := crowd_in(release, clock.now()):
        advice.append(f"{crowd[0].place}: {crowd[1]}")
    return CheckResult(
        count, [*_about_unread_env_file(settings), *advice, *_about_steps(release.tasks), *_about_needs(release.tasks)]
    )


def _load_twice(settings: Settings, clock: Clock) -> tuple[Release, int, list[str]]:
    from schedtui_engine.runner.launch import load_release

    with _loading_in_a_child(settings, clock.now()) as child:
        # Wait for the runner's kind of load first, because only that one has a time-out for an import that hangs.
        release = load_release(settings, clock)
        _refuse_unusable_alerts(settings, release)
        second = _answer_of(child, settings)
    # A key that holds the time, a process id or a random number is new at every tick, so no slot of it is ever owed.
    if task := next((task for task in release.tasks if not task.dynamic_source and task.key not in second.keys), None):
        raise LoadError(
            f"{task.place}: {task.name} is another task at each load, so it would keep no history. "
            "Give it a fixed name(), and pass what varies as a function of the run."
        )
    return release, len(second.keys), second.notices


def _load(settings: Settings, now: float) -> tuple["Loaded", list[str]]:
    from schedtui_engine.definition import loading
    from schedtui_engine.definition.sources import with_sources

    env_file.export(settings)
    folder = Path(settings.schedule).parent
    with chdir(folder if folder.is_dir() else "."):  # A runner loads it there too.
        loaded, advice = loading.load_with_advice(
            settings.schedule, environment=settings.environment, host=settings.host, now=now, per_host=settings.per_host
        )
        loaded = with_sources(loaded, now)
        loading.check(loaded)
    invalid = [f"{task.name} is invalid, and will not run: {task.error}" for task in loaded.release.tasks if task.error]
    advice += invalid[:_INVALID_NAMED] + (
        [f"In all, {len(invalid):,} tasks are invalid."] if invalid[_INVALID_NAMED:] else []
    )
    return loaded, [encodable(each) for each in advice]


@contextmanager
def _loading_in_a_child(settings: Settings, now: float) -> Iterator[subprocess.Popen[bytes]]:
    """The application's imports may start threads that never end, which would keep this process from exiting."""
    command = [sys.executable, "-P", "-u", "-m", __name__]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as child,
        closing(KillOnExit()) as kill_on_exit,
    ):
        try:
            kill_on_exit.arm(child.pid)
            assert child.stdin
            with child.stdin:
                child.stdin.write(json.encode((settings, now)))
            yield child
        except BaseException:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_EXIT_SECONDS)
            signal_group(child.pid, signal.SIGKILL)
            raise


def _answer_of(child: subprocess.Popen[bytes], settings: Settings) -> _SecondLoad:
    assert child.stdout
    if not (line := child.stdout.readline()):
        raise LoadError(f"{settings.schedule}: importing its functions ended the process (exit {child.wait()})")
    answer = json.decode(line, type=_SecondLoad)
    if answer.error:
        raise LoadError(answer.error)
    return answer


def _answer_the_parent() -> None:
    settings, now = json.decode(sys.stdin.buffer.read(), type=tuple[Settings, float])
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # What the schedule prints goes to standard error.
        try:
            loaded, advice = _load(settings, now)
            result = _SecondLoad({task.key for task in loaded.release.tasks}, advice)
        except LoadError as error:
            result = _SecondLoad(error=encodable(str(error)))
        answer.write(json.encode(result) + b"\n")
    atexit._run_exitfuncs()
    os._exit(0)


def _refuse_unusable_alerts(settings: Settings, release: Release) -> None:
    from schedtui_engine.operations.queries.diagnosis import Severity, of_alerts

    for finding in of_alerts(settings, release):
        if finding.verdict is Severity.PROBLEM:
            raise BadInput(f"{finding.text} {finding.fix}")


def _about_unread_env_file(settings: Settings) -> Iterator[str]:
    file = Path(settings.schedule).with_name(".env")
    if settings.env_file and Path(settings.env_file).resolve() == file.resolve():
        return
    if names := [name for name in env_file.names_in(file) if env_file.is_setting(name) and name not in os.environ]:
        yield f'.env sets {", ".join(names)}, but schedtui does not read it. Put env_file = ".env" in schedtui.toml.'


def _about_needs(tasks: tuple[Task, ...]) -> Iterator[str]:
    """Only the author knows whether the needed task may run late, so it is not made replayable for them."""
    never_replayed = {task.name for task in tasks if not task.replay}
    found = {task.place: (task, name) for task in tasks if task.replay for name in task.needs if name in never_replayed}
    for place, (task, name) in found.items():
        yield (
            f"{place}: {task.name} is replayed after downtime, but {name}, which it needs, is not. So it would wait "
            f"until you retry or resolve the slots that {name} missed. Give both replay_on_catchup(), or neither."
        )


def _about_steps(tasks: tuple[Task, ...]) -> Iterator[str]:
    for place, timing in dict.fromkeys((task.place, part) for task in tasks for part in task.timing.parts):
        if "/" in timing.expression + timing.seconds and (sentence := uneven_step(timing)):
            in_crontab = "" if ".py:" in place.lower() else " In a crontab the word is `# schedtui: every=LENGTH`."
            yield f"{place}: {sentence}{in_crontab}"


if __name__ == "__main__":
    _answer_the_parent()
