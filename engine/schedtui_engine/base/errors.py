"""The errors that users see. Each has a message that names its cause, and an exit code."""


class SchedtuiError(Exception):
    exit_code = 1


class Refused(SchedtuiError):
    """The action is understood, but the present state does not allow it."""


class BadInput(SchedtuiError):
    """A wrong argument or setting."""

    exit_code = 2


class LoadError(BadInput):
    """The schedule cannot be loaded. The message starts with the file and line."""


class StoreError(SchedtuiError):
    """The store cannot be used, and waiting will not help: damaged, newer, not ours, or a wrong password."""

    exit_code = 3


class StoreUnavailable(StoreError):
    """The store is out of reach, locked or full for now."""


class NoState(SchedtuiError):
    """Nothing has created the store yet."""


class JobFailed(Exception):
    """A job ran on its queue, and did not succeed. `summary` is its own exception in one line, and has no id."""

    def __init__(self, job: str, summary: str, traceback: str = "") -> None:
        self.summary = summary.strip().partition("\n")[0]
        super().__init__(f"{job} did not succeed:\n{traceback.strip() or summary}")
