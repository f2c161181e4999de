"""What the console remembers from one start to the next. If the file cannot be read or written, it forgets."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from schedtui.console.formatting.times import Zone
from schedtui_engine.config.files import user_state_folder
from schedtui_engine.model.alert import Ack


class Visit(Struct):
    closed_at: float
    seen: dict[str, Ack] = {}


class Memory(Struct):
    zone: Zone = Zone.SCHEDULE
    is_light: bool = False
    visits: dict[str, Visit] = {}  # By a digest of each state's location.


def memory_file() -> Path:
    return user_state_folder() / "console.json"


def recall(file: Path | None) -> Memory:
    with suppress(OSError, DecodeError):
        return json.decode(file.read_bytes(), type=Memory) if file else Memory()
    return Memory()


def keep(file: Path, memory: Memory) -> None:
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (new := file.with_suffix(f".{os.getpid()}")).write_bytes(json.encode(memory))
        new.replace(file)
