"""How often a slot that failed is tried again, and how long it waits between attempts."""

from msgspec import Struct

from schedtui_engine.model.ledger import Row


class Replay(Struct, frozen=True, omit_defaults=True):
    """The arguments of `replay_on_catchup`. None leaves a limit to the settings."""

    max_attempts: int | None = None
    max_occurrences: int | None = None
    latest_only: bool = False
    in_order: bool = False
    within_seconds: float | None = None


class Retry(Struct, frozen=True, omit_defaults=True):
    attempts: int = 3  # In all, the first included.
    wait: float = 10
    factor: float = 2
    max_wait: float = 3600

    def wait_after(self, attempt: int) -> float:
        wait = self.wait
        for _ in range(attempt - 1):
            wait = min(wait * self.factor, self.max_wait)
        return min(wait, self.max_wait)


def attempt_limit(retry: Retry | None, replay: Replay | None, max_attempts: int) -> int:
    """0 for a run that is not retried. `max_attempts` is the setting."""
    if retry:
        return max(retry.attempts, (replay and replay.max_attempts) or 0)
    return (replay.max_attempts or max_attempts) if replay else 0


def wait_before_retry(row: Row, retry_after: float) -> float:
    """In seconds. A task with `retry` has its own wait, and a replay has the setting `retry_after`."""
    return retry_after if row.retry_wait is None else row.retry_wait
