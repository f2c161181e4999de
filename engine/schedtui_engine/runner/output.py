"""A run's output, from its pipe to the store and its file. The store gets the first and the last part."""

import asyncio
import codecs
import os
import subprocess
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from msgspec.structs import replace

from schedtui_engine.model.ledger import Chunk, chunk_id
from schedtui_engine.model.record import Changes
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.text.masking import MaskedStream, Secrets
from schedtui_engine.text.sanitising import output_line

HEAD = TAIL = 512 * 1024  # Characters.
TAIL_PIECE = 32 * 1024  # Chunks are dropped whole, so one last line must not push out all that came before it.
_END = 64 * 1024  # What hooks, mail and pings see.
_LEAST_WEIGHT = 256  # A chunk costs at least this, which bounds their number for a task that prints slowly.
_READ_SIZE = 1 << 16
_LISTEN_AFTER = 0.02  # Seconds.
_STRAGGLER_SECONDS = 0.05  # How long a run's end waits for the other holders of its pipe.

_Decoder = codecs.getincrementaldecoder("utf-8")


class OutputFile:
    """The file of `send_output_to`. Its methods block, and never raise."""

    def __init__(self, path: str, append: bool) -> None:
        self.error = ""
        self.file: BinaryIO | None = None
        self._path = path
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            # It gets the raw text, with any secret in it.
            self.file = open(path, "ab" if append else "wb", opener=partial(os.open, mode=0o600))  # noqa: SIM115
        except OSError as error:
            self.error = f"cannot write {path}: {error.strerror}"

    def write(self, data: bytes) -> None:
        if self.file and not self.error:
            try:
                self.file.write(data)
                self.file.flush()
            except OSError as error:
                self.error = f"cannot write {self._path}: {error.strerror}"

    def close(self) -> None:
        if self.file:
            with suppress(OSError):
                self.file.close()


class Capture:
    """An attempt's output with its secrets masked, in bounded memory."""

    def __init__(self, run_id: str, attempt: int, *, stores: bool, secrets: Callable[[], Secrets] = Secrets) -> None:
        self.on_text: Callable[[str], None] | None = None
        self.file: OutputFile | None = None
        self.end = ""
        self.size = 0  # In the store.
        self._run_id, self._attempt, self._stores, self._secrets = run_id, attempt, stores, secrets
        self._end_of_errors = ""
        # By whether it is standard error. Each is masked by itself, so that the other cannot cut a secret in two.
        self._streams: dict[bool, tuple[codecs.IncrementalDecoder, MaskedStream]] = {}
        self._written = 0
        self._head = ""  # Not stored yet, like `_tail`.
        self._head_start = 0
        self._head_room = HEAD
        self._tail: deque[str] = deque()
        self._tail_size = 0
        self._stored_tail: deque[tuple[Chunk, int]] = deque()
        self._stored_weight = 0

    @property
    def unstored(self) -> int:
        return len(self._head) + self._tail_size

    @property
    def last_error_line(self) -> str:
        """The last line of a command's standard error that is not blank."""
        lines = (output_line(line, colour=False).strip() for line in reversed(self._end_of_errors.split("\n")))
        return next(filter(None, lines), "")

    def write(self, data: bytes, is_error: bool = False, final: bool = False) -> None:
        if is_error not in self._streams:
            self._streams[is_error] = _Decoder(errors="replace"), MaskedStream(self._secrets())
        decoder, stream = self._streams[is_error]
        if not (text := stream.feed(decoder.decode(data, final), final)):
            return
        self.end = (self.end + text)[-_END:]
        if is_error:
            self._end_of_errors = (self._end_of_errors + text)[-_END:]
        if self._stores:
            self._keep(text)
        if self.on_text:
            self.on_text(text)

    def close(self) -> None:
        for is_error in self._streams:
            self.write(b"", is_error, final=True)

    def take_news(self) -> Changes | None:
        """The chunks that are new, and the deletion of those that they push out of the tail."""
        if not self.unstored:
            return None
        changes = Changes()
        if self._head:
            self._put(changes, self._head_start, self._head)
            self._head_room -= max(_LEAST_WEIGHT - len(self._head), 0)
            self._head_start += len(self._head)
            self._head = ""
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
        return changes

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


class OutputPipe:
    """Each attempt has its own, so that nothing it leaves behind can write into the next."""

    def __init__(self, capture: Capture, *, is_error: bool = False) -> None:
        self._capture, self._is_error, self._loop = capture, is_error, asyncio.get_running_loop()
        self._reading, self.writing = os.pipe()
        os.set_blocking(self._reading, False)
        self._is_listening = self._is_finishing = False
        self._file_write: asyncio.Future[None] | None = None
        # A short run needs no listening, since the pipe holds its output until it ends.
        self._timer = self._loop.call_later(_LISTEN_AFTER, self._listen)

    async def finish(self) -> bool:
        """Takes what is left. True if a daemon still holds the pipe; it gets a reader, or a write would kill it."""
        self._is_finishing = True
        self._timer.cancel()
        self._pause()
        os.close(self.writing)
        give_up, rounds = time.monotonic() + _STRAGGLER_SECONDS, 0
        try:
            while True:
                if self._file_write:
                    await self._file_write
                if (rounds := rounds + 1) > 3 and time.monotonic() >= give_up:
                    break
                if (data := self._read()) == b"":
                    return False
                if data is None:
                    await asyncio.sleep(0.005)
            os.set_blocking(self._reading, True)
            sink = (self._capture.file and self._capture.file.file) or subprocess.DEVNULL
            with suppress(OSError):
                streams: dict[str, Any] = {"stdin": self._reading, "stdout": sink, "stderr": sink}
                reader = subprocess.Popen(["/bin/cat"], cwd="/", start_new_session=True, **streams)
                in_thread(reader.wait)
            return True
        finally:
            os.close(self._reading)

    def _listen(self, _: object = None) -> None:
        if not self._is_finishing:
            self._is_listening = True
            self._loop.add_reader(self._reading, self._on_readable)

    def _pause(self) -> None:
        if self._is_listening:
            self._is_listening = False
            self._loop.remove_reader(self._reading)

    def _on_readable(self) -> None:
        if self._read() and self._file_write:
            self._pause()
            self._file_write.add_done_callback(self._listen)

    def _read(self) -> bytes | None:
        try:
            data = os.read(self._reading, _READ_SIZE)
        except BlockingIOError:
            return None
        if data:
            self._capture.write(data, self._is_error)
            if file := self._capture.file:
                self._file_write = in_thread(partial(file.write, data))
        return data
