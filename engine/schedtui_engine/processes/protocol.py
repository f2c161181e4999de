"""What the runner says to a worker and to the supervisor, and what they answer."""

import errno
import os
import signal
import sys
from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.api.events import AnyEvent
from schedtui_engine.api.run import Run
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Reason
from schedtui_engine.model.release import Launch, Release, SourceReading
from schedtui_engine.model.task import Task

Variables = dict[bytes, bytes]


class Message(Struct, frozen=True, tag=True, array_like=True, gc=False):
    pass


class Load(Message, frozen=True):
    """A worker's first job."""

    path: bytes
    environment: str
    host: str
    now: float
    secret_urls: list[str]  # What a task that runs as another user must not inherit.
    per_host: bool = False
    expected: str = ""  # The id of the release, if an earlier worker has sent it.
    bytecode: bytes = b""  # The schedule as that worker compiled it. A bad deploy may have replaced the file since.
    only: Task | str | None = None  # Spares it compiling every task; see `definition.loading.load`.
    env: Variables = {}  # That task's own. They win over what the import sets.


class Ready(Message, frozen=True):
    release: Release | None  # None if it has what the runner expected.
    folder: bytes  # The schedule's, with symlinks resolved.
    bytecode: bytes
    outline: str
    cpu_seconds: float
    memory: int


class Broken(Message, frozen=True):
    error: str


class ListLaunches(Message, frozen=True):
    commands: frozenset[str] | None  # The ids of the plain commands that are wanted. None asks for all.


class Launches(Message, frozen=True):
    """How the schedule's tasks are started, and what each command inherits from the loaded schedule."""

    by_id: dict[str, Launch]
    environment: Variables
    umask: int


class Phase(Enum):
    FILTERS = 1
    STARTING = 2  # The listeners of `TaskStarting`.
    BEFORE = 3
    WORK = 4  # For a command, the worker only works out its arguments.
    AFTER = 5


class Perform(Message, frozen=True):
    """Comes with the pipe for its output, if that is captured."""

    phase: Phase
    key: str
    order: int
    run: Run
    reuse: bool  # Whether the worker may stay for other runs.
    recipe: tuple[str, bytes] | None  # For a dynamic task: its source's name, and what its code is made from.
    fence: float | None = None  # Set for guarded work, which must not start after this `time.monotonic()`.


class Tell(Message, frozen=True):
    event: AnyEvent


class ReadSource(Message, frozen=True):
    name: str
    now: float
    known: frozenset[str]


class Result(Message, frozen=True):
    status: Status = Status.SUCCEEDED
    exit_code: int | None = None
    error: str = ""
    summary: str = ""  # The type and first line of the exception that `error` describes.
    reason: Reason | None = None  # Set when a filter turns the slot away.
    launch: Launch | None = None
    reading: SourceReading | None = None
    cpu_seconds: float | None = None  # A worker counts from its start.
    peak_memory: int | None = None
    cut_off: str = ""  # The threads that were at work when it was stopped.
    exits: bool = False  # The worker now exits as a script does, and the job lasts until it has.


class CutOff(Message, frozen=True):
    """A worker was told to stop while these threads were at work."""

    threads: list[str]


Job = Load | ListLaunches | Perform | Tell | ReadSource
Answer = Ready | Broken | Launches | Result | CutOff


class Inherit(Message, frozen=True):
    """What the commands that follow inherit."""

    environment: Variables
    umask: int


class Spawn(Message, frozen=True):
    """Starts a command. It comes with the pipes for its output and its errors, and perhaps one for its input."""

    id: int
    argv: list[bytes]
    cwd: bytes
    env: Variables  # Beside what it inherits, unless it runs as another user.
    user: str
    has_input: bool
    fence: float | None


class SpawnWorker(Message, frozen=True):
    """Comes with the worker's end of its socket."""

    id: int
    env: Variables


class Stop(Message, frozen=True):
    id: int
    grace: float  # Seconds from SIGTERM to SIGKILL.


class Guard(Message, frozen=True):
    """A worker begins guarded work, or with no fence has ended it."""

    id: int
    fence: float | None


class Fence(Message, frozen=True):
    """Guarded work must not outlive this `time.monotonic()`, unless a later fence arrives."""

    deadline: float


class Ping(Message, frozen=True):
    """The supervisor sends it back."""


class Spawned(Message, frozen=True):
    id: int
    pid: int


class NotSpawned(Message, frozen=True):
    id: int
    errno: int  # 0 if its fence had passed.
    filename: bytes = b""


class Exited(Message, frozen=True):
    id: int
    returncode: int
    cpu_seconds: float
    peak_memory: int | None


class Signalled(Message, frozen=True):
    """The supervisor got SIGTERM. The runner never sends that, so every process must have got it, as from systemd."""


Instruction = Inherit | Spawn | SpawnWorker | Stop | Guard | Fence | Ping
Reply = Spawned | NotSpawned | Exited | Signalled | Ping

LEASE_LAPSED = Result(Status.LOST, None, "its runner's lease lapsed before it could start")


def arguments_for(*words: str) -> list[bytes]:
    return list(map(os.fsencode, [sys.executable, "-P", "-u", "-m", "schedtui_engine.processes", *words]))


def result_of(ending: Exited | NotSpawned) -> Result:
    if isinstance(ending, Exited):
        return replace(
            result_of_exit(ending.returncode), cpu_seconds=ending.cpu_seconds, peak_memory=ending.peak_memory
        )
    if not ending.errno:
        return LEASE_LAPSED
    code = 127 if ending.errno == errno.ENOENT else 126  # As a shell gives them.
    error = f"cannot start: {os.strerror(ending.errno)}: {ending.filename.decode(errors='replace')}"
    return Result(Status.FAILED, code, error.removesuffix(": "))


def result_of_exit(returncode: int) -> Result:
    if returncode >= 0:
        return Result(Status.FAILED if returncode else Status.SUCCEEDED, returncode)
    name = next((each.name for each in signal.Signals if each == -returncode), f"signal {-returncode}")
    return Result(Status.FAILED, 128 - returncode, f"killed by {name}")


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 4]}\n…\n{text[-longest * 3 // 4 :]}"
