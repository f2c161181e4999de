"""A run's output on its way to the store: the first and the last part, in bounded memory."""

import codecs
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import Chunk, chunk_id
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Conflict, Store

HEAD = TAIL = 512 * 1024  # Characters.
TAIL_PIECE = 32 * 1024  # Chunks go whole, so one last line must not push out all that came before it.
_END = 64 * 1024  # What hooks, mail and pings see.
_LEAST_WEIGHT = 256  # A chunk costs at least this, which bounds their number for a task that prints slowly.

_Decoder = codecs.getincrementaldecoder("utf-8")


class Capture:
    def __init__(self, run_id: str, attempt: int, *, stores: bool, secrets: Sequence[str] = ()) -> None:
        """`secrets` are in a task's environment, which tasks often print. Only its own file gets them."""
        self.echo: Callable[[str], None] | None = None
        self._secrets = secrets
        self.file: BinaryIO | None = None
        self.file_error = ""
        self.end = ""
        self.size = 0  # In the store.
        self._run_id, self._attempt, self._stores = run_id, attempt, stores
        self._decoder = _Decoder(errors="replace")
        self._written = 0
        self._head = ""  # Not stored yet, like `_tail`.
        self._head_start = 0
        self._head_room = HEAD
        self._tail: deque[str] = deque()
        self._tail_size = 0
        self._stored_tail: deque[tuple[Chunk, int]] = deque()
        self._stored_weight = 0
        self._in_doubt: Changes | None = None

    @property
    def has_news(self) -> bool:
        return bool(self._head or self._tail or self._in_doubt)

    def copy_to(self, path: str, append: bool) -> None:
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self.file = Path(path).open("ab" if append else "wb")  # noqa: SIM115
        except OSError as error:
            self.file_error = f"cannot write {path}: {error.strerror}"

    def write(self, data: bytes, final: bool = False) -> None:
        if self.file and not self.file_error:
            try:
                self.file.write(data)
                self.file.flush()
            except OSError as error:
                self.file_error = f"cannot write {self.file.name}: {error.strerror}"
        if not (text := self._decoder.decode(data, final)):
            return
        for secret in self._secrets:
            text = text.replace(secret, "***")
        if self.echo:
            self.echo(text)
        self.end = (self.end + text)[-_END:]
        if self._stores:
            self._keep(text)

    def close(self) -> None:
        self.write(b"", final=True)
        if self.file:
            with suppress(OSError):
                self.file.close()

    def flush(self, store: Store) -> None:
        """While the run goes on. If the store is away, the output waits here."""
        with suppress(StoreError):
            self.settle(store)
            self._in_doubt = Changes()
            self.add_to(self._in_doubt)
            self.settle(store)

    def settle(self, store: Store) -> None:
        if self._in_doubt is not None:
            with suppress(Conflict):
                store.commit(self._in_doubt)
            self._in_doubt = None

    def add_to(self, changes: Changes) -> None:
        """Moves what is new into `changes`, and drops the chunks that it pushes out of the tail."""
        if self._head:
            self._put(changes, self._head_start, self._head)
            self._head_room -= max(_LEAST_WEIGHT - len(self._head), 0)
            self._head_start += len(self._head)
            self._head = ""
        if not self._tail:
            return
        text = "".join(self._tail)[-TAIL:]
        self._tail.clear()
        self._tail_size = 0
        for start in range(0, len(text), TAIL_PIECE):
            piece = text[start : start + TAIL_PIECE]
            chunk = self._put(changes, self._written - len(text) + start, piece)
            self._stored_tail.append((replace(chunk, text=""), len(piece)))
            self._stored_weight += max(len(piece), _LEAST_WEIGHT)
        while self._stored_weight > TAIL:
            oldest, size = self._stored_tail.popleft()
            changes.delete(oldest)
            self._stored_weight -= max(size, _LEAST_WEIGHT)
            self.size -= size

    def _keep(self, text: str) -> None:
        self._written += len(text)
        if self._head_room > 0:
            self._head += text[: self._head_room]
            text, self._head_room = text[self._head_room :], self._head_room - len(text)
        if text:
            self._tail.append(text)
            self._tail_size += len(text)
            while self._tail_size - len(self._tail[0]) >= TAIL:
                self._tail_size -= len(self._tail.popleft())

    def _put(self, changes: Changes, offset: int, text: str) -> Chunk:
        self.size += len(text)
        return changes.put(Chunk(id=chunk_id(self._run_id, self._attempt, offset), offset=offset, text=text))
