"""What the runner, the keeper and the workers say to each other."""

from enum import Enum

from msgspec import Struct, msgpack

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.api.run import Run
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Reason
from schedtui_engine.model.release import Release


class Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class Fork(Message, frozen=True):
    """Comes with the socket that the new worker is to serve."""


class Fence(Message, frozen=True):
    """Guarded work must not outlive this `time.monotonic()`, unless a later fence arrives."""

    deadline: float


class Ready(Message, frozen=True):
    release: Release


class Broken(Message, frozen=True):
    error: str


class Phase(Enum):
    FILTERS = 1
    BEFORE = 2
    WORK = 3
    AFTER = 4


class Perform(Message, frozen=True):
    """Comes with the pipe for its output, if that is captured."""

    phase: Phase
    task_id: str
    run: Run
    fence: float | None = None  # Set for work that another server would start again.


class Tell(Message, frozen=True):
    event: AnyEvent


class Born(Message, frozen=True):
    pid: int


class Spawned(Message, frozen=True):
    group: int


class Result(Message, frozen=True):
    status: Status = Status.SUCCEEDED
    exit_code: int | None = None
    error: str = ""
    reason: Reason | None = None  # Set when a filter turns the slot away.
    raised: str = ""  # The class of the exception that `error` describes.
    spent: bool = False  # The worker cannot serve again.


class Died(Message, frozen=True):
    """From the keeper, on the worker's own socket."""

    returncode: int


TO_KEEPER: "msgpack.Decoder[Fork | Fence]" = msgpack.Decoder(Fork | Fence)
FROM_KEEPER: "msgpack.Decoder[Ready | Broken]" = msgpack.Decoder(Ready | Broken)
TO_WORKER: "msgpack.Decoder[Perform | Tell]" = msgpack.Decoder(Perform | Tell)
FROM_WORKER: "msgpack.Decoder[Born | Spawned | Result | Died]" = msgpack.Decoder(Born | Spawned | Result | Died)
