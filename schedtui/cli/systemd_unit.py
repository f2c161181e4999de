"""A systemd unit that keeps `work` up: root's for the system, anyone else's for their own session."""

import os
import re
from pathlib import Path

from schedtui.cli.launcher import Launcher
from schedtui_engine.base.errors import Refused
from schedtui_engine.config.settings import Settings

_TIME_TO_RECORD = 30  # Seconds after `shutdown_seconds`, in which tasks are signalled and their results written.


def text_for(launcher: Launcher, settings: Settings) -> str:
    # systemd refuses a program whose path has one of these, but passes it on as an argument.
    through_env = ("/usr/bin/env",) if re.search(r"[\"'\\$*?\[]", launcher.program[0]) else ()
    words = (*through_env, *launcher.program, "--schedule", launcher.schedule, "work")
    lines = [
        "[Unit]",
        "Description=schedtui",
        "Wants=network-online.target",
        "After=network-online.target",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        *([f"User={_owner(Path(launcher.schedule))}"] if _is_root() else []),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in launcher.variables.items()),
        f"ExecStart={' '.join(_quoted(word.replace('$', '$$')) for word in words)}",
        "ExecReload=/bin/kill -HUP $MAINPID",
        "Restart=always",
        "RestartSec=5",
        "# Only the runner gets SIGTERM, so that it can let its tasks finish.",
        "KillMode=mixed",
        "# A task that runs out of memory fails alone.",
        "OOMPolicy=continue",
        f"TimeoutStopSec={int(settings.shutdown_seconds) + _TIME_TO_RECORD}",
        "",
        "[Install]",
        f"WantedBy={'multi-user' if _is_root() else 'default'}.target",
    ]
    return "\n".join(lines) + "\n"


def install(launcher: Launcher, settings: Settings, folder: Path | None) -> Path:
    """A unit that is there already, and differs, may be someone's work or another schedule's. It stays."""
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    folder = folder or (Path("/etc/systemd/system") if _is_root() else own)
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", Path(launcher.schedule).parent.name).strip("-")
    path, text = folder / f"{f'schedtui-{name}'.rstrip('-')}.service", text_for(launcher, settings)
    if path.exists() and path.read_bytes() != text.encode():
        raise Refused(f"{path} is there already, and differs. Remove it, or compare it with `schedtui init --systemd`.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def steps_to_start(unit: Path) -> list[str]:
    systemctl = "systemctl" if _is_root() else "systemctl --user"
    # Without this, the unit would stop when the user logs out.
    lingering = [] if _is_root() else ["loginctl enable-linger"]
    return [f"{systemctl} daemon-reload", f"{systemctl} enable --now {unit.name}", *lingering]


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    return word if re.fullmatch(r"[\w/.=:@+-]+", word) else '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'


def _owner(path: Path) -> str:
    try:
        return path.owner()
    except KeyError:
        return str(path.stat().st_uid)


def _is_root() -> bool:
    return os.geteuid() == 0
