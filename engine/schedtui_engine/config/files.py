"""Reads the text of a settings file or an environment file."""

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
