"""An exception in a user's code, as the ledger keeps it."""

from pathlib import Path

import schedtui_engine
from schedtui_engine.text.masking import without_passwords

_LONGEST = 4000


def describe(error: BaseException) -> str:
    """The end of its traceback, with none of our frames."""
    import traceback

    ours = str(Path(schedtui_engine.__file__).parent)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    text = without_passwords("".join(report.format()).strip())
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 4]}\n…\n{text[-_LONGEST * 3 // 4 :]}"
    return text.encode(errors="replace").decode()
