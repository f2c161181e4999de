"""The result of a process that ended, or of an exception in a user's code."""

import signal
from pathlib import Path
from types import TracebackType

import schedtui_engine
from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.protocol import Result

_LONGEST_ERROR = 100_000  # The runner cuts it further, after it has masked the secrets.
_OURS = str(Path(schedtui_engine.__file__).parent)


def result_of_exit(returncode: int) -> Result:
    if returncode >= 0:
        return Result(Status.FAILED if returncode else Status.SUCCEEDED, returncode)
    name = next((each.name for each in signal.Signals if each == -returncode), f"signal {-returncode}")
    return Result(Status.FAILED, 128 - returncode, f"killed by {name}")


def result_of_error(error: BaseException) -> Result:
    """Its `error` is the traceback, with none of our frames."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OURS)]
    text = shortened("".join(report.format()).strip(), _LONGEST_ERROR)
    first_line = str(report).strip().partition("\n")[0][:_LONGEST_ERROR]
    summary = f"{type(error).__name__}: {first_line}".removesuffix(": ")
    return Result(Status.FAILED, 1, _encodable(text), summary=_encodable(summary))


def users_traceback(error: BaseException) -> TracebackType | None:
    """The traceback from the first frame that is not ours."""
    step = error.__traceback__
    while step and step.tb_frame.f_code.co_filename.startswith(_OURS):
        step = step.tb_next
    return step


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 4]}\n…\n{text[-longest * 3 // 4 :]}"


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
