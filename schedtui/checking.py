"""What can be found wrong before a deploy, with no store: for `check` and for users' tests."""

from contextlib import chdir
from pathlib import Path

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, LoadError
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition import loading
from schedtui_engine.definition.sources import with_sources
from schedtui_engine.model.release import Release
from schedtui_engine.operations.queries.diagnosis import Verdict, of_alerts
from schedtui_engine.runner.launch import load_release


def load_checked(settings: Settings, now: float) -> Release:
    """In this process, with every function resolved."""
    folder = Path(settings.schedule).parent
    with chdir(folder if folder.is_dir() else "."):  # A runner loads it there too.
        loaded = loading.load(settings.schedule, environment=settings.environment, host=settings.host, now=now)
        loaded = with_sources(loaded, now)
        loading.check(loaded)
    return loaded.release


def refuse_shifting_keys(release: Release, settings: Settings, clock: Clock) -> None:
    """A task whose key holds the time, a process id or chance is new at every tick, so nothing of it is ever owed."""
    again = {task.key for task in load_release(settings, clock).tasks}
    if task := next((task for task in release.tasks if not task.source and task.key not in again), None):
        raise LoadError(
            f"{task.place}: {task.name} is another task at each load, so it would keep no history. "
            "Give it a fixed name(), and pass what varies as a function of the run."
        )


def refuse_unusable_alerts(settings: Settings) -> None:
    for finding in of_alerts(settings):
        if finding.verdict is Verdict.PROBLEM:
            raise BadInput(f"{finding.text} {finding.fix}")
