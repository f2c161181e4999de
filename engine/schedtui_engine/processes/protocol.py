"""What the runner and a worker say to each other."""

from enum import Enum
from typing import Any

from msgspec import Struct

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.api.run import Run
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Reason
from schedtui_engine.model.release import Release, SourceReading


class Program(Struct, frozen=True, array_like=True, gc=False):
    """A command, ready to be spawned with no help from user code."""

    argv: list[bytes]
    stdin: bytes | None
    cwd: bytes
    env: dict[bytes, bytes]
    user: str
    context: dict[str, Any]


class Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class Load(Message, frozen=True):
    """A worker's first job."""

    path: bytes
    environment: str
    host: str
    now: float
    descriptors: int  # The limit on open files that tasks are to see.
    secret_urls: list[str]  # What a task that runs as another user must not inherit.
    expected: str = ""  # The id of the release, if an earlier worker has sent it.
    source: bytes = b""  # The schedule's text as that worker read it. A bad deploy may have replaced the file since.


class Ready(Message, frozen=True):
    release: Release | None  # None if it is the one that the runner expected.
    folder: bytes  # The schedule's, with symlinks resolved.
    source: bytes
    memory: int


class Broken(Message, frozen=True):
    error: str


class ListPrograms(Message, frozen=True):
    ids: list[str] | None  # None asks for all.


class Programs(Message, frozen=True):
    """The commands that are the same for every run, and what each inherits from the loaded schedule."""

    by_id: dict[str, Program]
    environment: dict[bytes, bytes]
    umask: int


class Phase(Enum):
    FILTERS = 1
    BEFORE = 2
    WORK = 3  # For a command, the worker only works out its `Program`.
    AFTER = 4


class Perform(Message, frozen=True):
    """Comes with the pipe for its output, if that is captured."""

    phase: Phase
    definition_id: str
    run: Run
    recipe: tuple[str, bytes] | None  # For a dynamic task: its source's name, and what its code is made from.
    fence: float | None = None  # Set for guarded work, which must not start after this `time.monotonic()`.


class Tell(Message, frozen=True):
    event: AnyEvent


class ReadSource(Message, frozen=True):
    name: str
    now: float
    known: frozenset[str]


class SourceRead(Message, frozen=True):
    reading: SourceReading


class Result(Message, frozen=True):
    status: Status = Status.SUCCEEDED
    exit_code: int | None = None
    error: str = ""
    reason: Reason | None = None  # Set when a filter turns the slot away.
    summary: str = ""  # The type and first line of the exception that `error` describes.
    program: Program | None = None
    cpu_seconds: float | None = None
    peak_memory: int | None = None
    seconds: float = 0  # How long the job took in the worker.
    cut_off: str = ""  # What was still running when it was stopped.
    grown: bool = False  # The worker should be replaced, but can serve until it is.
    spent: bool = False  # The worker cannot serve again.


Job = Load | ListPrograms | Perform | Tell | ReadSource
Answer = Ready | Broken | Programs | SourceRead | Result

LEASE_LAPSED = Result(Status.LOST, None, "its runner's lease lapsed before it could start")
