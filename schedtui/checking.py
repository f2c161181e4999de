"""Loading a schedule in this process, with every function resolved: for `check` and for users' tests."""

from contextlib import chdir
from pathlib import Path

from schedtui_engine.definition import loading
from schedtui_engine.model.release import Release
from schedtui_engine.settings import Settings


def load_checked(settings: Settings, now: float) -> Release:
    folder = Path(settings.schedule).parent
    with chdir(folder if folder.is_dir() else "."):  # A runner loads it there too.
        loaded = loading.load(settings.schedule, environment=settings.environment, host=settings.host, now=now)
        loading.check(loaded)
    return loaded.release
