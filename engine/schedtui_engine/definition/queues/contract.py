"""What `job` needs of a queue."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

# Returns whether the job has succeeded yet, and raises `JobFailed` if it has failed.
Poll = Callable[[], bool]


class Sent(NamedTuple):
    job_id: str
    poll: Poll


class JobFailed(Exception):
    """The job ran on its queue, and did not succeed."""


class BrokerUnreachable(Exception):
    """The broker did not answer in time."""


class Queue(Protocol):
    function: Callable[..., object] | None  # What the queue's worker calls, where that is known.

    def is_eager(self) -> bool:
        """Whether sending a job runs it in this process, so that it has ended when `send` returns."""

    def check_keeps_results(self) -> None:
        """Raises `Misuse` if waiting for this job would never end."""

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sent: ...
