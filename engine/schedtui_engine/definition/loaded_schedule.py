"""A schedule once it is loaded and checked. It holds user code, so it stays in the workers."""

from collections.abc import Callable, Container
from typing import Any, Protocol

from msgspec import Struct

from schedtui_engine.api.events import Event
from schedtui_engine.api.run import Run
from schedtui_engine.definition.call_site import CallSite
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Launch, Release, SourceReading, as_bytes, encoded

# A user's function, adapted: it takes the run whatever its own signature, and is awaited if it is `async`.
Hook = Callable[[Run], object]

_NO_RUN = Run(id="", task="", slot=0)


class Command(Struct, frozen=True):
    argv: Callable[[Run], list[str]]
    stdin: bytes | None = None  # What follows `%` in a crontab line.
    is_fixed: bool = False  # `argv` calls no user code, and is the same for every run.


class Function(Struct, frozen=True):
    """Runs in the worker itself. It returns SUCCEEDED, QUEUED or FAILED, or raises."""

    call: Callable[[Run], Status]


class Definition(Struct, frozen=True, kw_only=True):
    work: Command | Function
    when: tuple[Hook, ...] = ()
    skip: tuple[Hook, ...] = ()
    wait_until: tuple[Hook, ...] = ()
    before: tuple[Hook, ...] = ()
    after: tuple[Hook, ...] = ()
    on_success: tuple[Hook, ...] = ()
    on_failure: tuple[Hook, ...] = ()
    cwd: str = ""  # Relative to the schedule's folder.
    env: dict[str, str] = {}
    user: str = ""
    context: dict[str, Any] = {}

    @property
    def is_plain(self) -> bool:
        """Whether it is a command that calls no code of the user's."""
        hooks = self.when, self.skip, self.wait_until, self.before, self.after, self.on_success, self.on_failure
        return isinstance(self.work, Command) and self.work.is_fixed and not any(hooks)

    def launch(self, run: Run | None = None) -> Launch | None:
        """None for a function that needs nothing special. Arguments that depend on the run are left out without it."""
        argv, stdin = [], None
        if isinstance(work := self.work, Command) and (run or work.is_fixed):
            argv, stdin = list(map(as_bytes, work.argv(run or _NO_RUN))), work.stdin
        elif not (self.env or self.cwd or self.user):
            return None
        return Launch(argv, stdin, as_bytes(self.cwd), encoded(self.env), self.user, self.context)


class TaskSource(Protocol):
    """A dynamic source, as a worker uses it."""

    name: str
    place: CallSite

    def read(self, now: float, known: Container[str] = ()) -> SourceReading: ...

    def definition(self, recipe: bytes) -> Definition: ...


class Loaded(Struct, frozen=True, kw_only=True):
    release: Release
    folder: str  # The schedule's, with symlinks resolved.
    bytecode: bytes = b""  # The compiled schedule file, if it is Python.
    import_seconds: float = 0
    definitions: dict[str, Definition]  # By task id.
    compile_code: Callable[[int, str], Definition] | None = None  # For a task that is not among them, by order and key.
    outline: str = ""  # A digest of which task is where, if any reuses its worker.
    sources: dict[str, TaskSource] = {}  # By name.
    listeners: tuple[tuple[type[Event], Callable[[Any], object]], ...] = ()  # In the order in which they are called.

    def definition(self, order: int, key: str) -> Definition:
        """Raises `LoadError`."""
        if (id := digest(key)) not in self.definitions and self.compile_code:
            self.definitions[id] = self.compile_code(order, key)
        return self.definitions[id]
