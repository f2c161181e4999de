"""Reads the text of a settings file or an environment file, and says where this user's own files go."""

import os
from pathlib import Path

from schedtui_engine.base.errors import BadInput

MAX_FILE_BYTES = 1_000_000


def read_text(file: Path) -> str | None:
    """Returns None if there is no such file. Raises only `BadInput`."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise BadInput(f"{file} is larger than the limit of 1 MB")
        return data.decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8. Save it as UTF-8.") from None


def user_state_folder() -> Path:
    """For what a host or a console remembers outside the state."""
    folder = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111  # It never raises.
    return Path("/", folder, "schedtui")
