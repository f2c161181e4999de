"""How cron or systemd must start schedtui so that it behaves as it does in this shell."""

import os
import sys
from pathlib import Path

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.loading import SECRET_SETTINGS, load_settings
from schedtui_engine.config.settings import Settings
from schedtui_engine.text.masking import without_passwords


class Launcher(Struct, frozen=True):
    program: tuple[str, ...]
    schedule: str
    variables: dict[str, str]  # The settings that came from a flag or a variable.
    needs: str  # How the settings fail in an empty environment, if they do.


def launcher_for(settings: Settings) -> Launcher:
    others = {name: value for name, value in os.environ.items() if not name.startswith("SCHEDTUI_")}
    on_file = load_settings(schedule=settings.schedule, environ=others)
    variables = {}
    for name in settings.__struct_fields__:
        if (value := getattr(settings, name)) == getattr(on_file, name):
            continue
        if value and (name in SECRET_SETTINGS or without_passwords(str(value)) != str(value)):
            raise BadInput(
                f"{name} comes from a flag or a variable, which cron and systemd would not have, and is a secret that "
                f"does not belong on a command line. Put it in {Path(settings.schedule).with_name('schedtui.toml')}."
            )
        variables[f"SCHEDTUI_{name.upper()}"] = "" if value == () else str(value)
    script = Path(sys.executable).with_name("schedtui")
    program = (str(script),) if os.access(script, os.X_OK) else (sys.executable, "-P", "-m", "schedtui")
    if not all(text.isprintable() for text in (*program, settings.schedule, *variables.values())):
        raise BadInput("a path or setting has a line break or other control character, which cron cannot pass on")
    return Launcher(program, settings.schedule, variables, _needs(settings.schedule))


def _needs(schedule: str) -> str:
    try:
        load_settings(schedule=schedule, environ={})
    except BadInput as error:
        return str(error)
    return ""
