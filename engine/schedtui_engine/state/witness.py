"""Keeps this host's witness of the state, in memory and in a small file, so that a restore cannot go unseen."""

import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import DecodeError, json
from msgspec.structs import replace

from schedtui_engine.config.files import user_state_folder
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.control import Control, Witness
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.store.contract import Query, Reading, Scan, Store
from schedtui_engine.store.opening import sqlite_path

_BETWEEN_TICKS = 60

# With these, one URL can name several databases.
_LIBPQ_VARIABLES = ("PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE")

# The witnesses of this process's runners, by folder and by state id. They work even where no file can be written.
_live: dict[Path, dict[str, Witness]] = {}


def recall(settings: Settings) -> list[Witness]:
    """One for each state that this host has seen at that location. The one that it used last comes last."""
    folder = _folder(settings.location, settings.prefix)
    if folder in _live:
        return list(_live[folder].copy().values())
    found = []
    with suppress(OSError):  # With no witness, only the database's own identity can tell.
        for file in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime):
            with suppress(OSError, DecodeError):
                found.append(json.decode(file.read_bytes().partition(b"\n")[0], type=Witness))
    return found


class WitnessedStore(Store):
    """Wraps a runner's store, and notes its ticks, its starts and the pauses that it sees."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.label, self.shared = store.label, store.shared
        self._store, self._server_id = store, digest(settings.host)
        self._folder = _folder(settings.location, settings.prefix)
        self._known = {each.control.state_id: each for each in recall(settings)}
        self._witness = Witness()  # Of the state that the store has shown. Nothing is kept of one that has no id.
        self._ticked = 0.0  # The latest tick of any server, as the last plan read it.
        self._turn = threading.Lock()
        self._file: int | None = None

    def read(self, *queries: Query[Any]) -> Reading:
        reading = self._store.read(*queries)
        for query in queries:
            if query.kind is Control and (control := reading.one(query)):
                with self._turn:
                    self._see(control)
            elif query.kind is Server and isinstance(query, Scan):
                self._ticked = max((server.last_tick or 0 for server in reading[query]), default=0)
        return reading

    def _write(self, changes: Changes) -> None:
        self._store.commit(changes)
        with self._turn:
            for record in (write.record for write in changes if write.kind is Control):
                if isinstance(record, Control):
                    self._see(record)
            started = []
            for _, id, _, record, _ in changes:
                if isinstance(record, Row) and record.status is Status.RUNNING:
                    started.append(record)
                elif isinstance(record, Server) and id == self._server_id and _is_a_tick(self._witness, record):
                    self._note_tick(record)
            if started:
                last, witness = started[-1], self._with_the_file(self._witness)
                witness = _reaching(witness, max(row.slot for row in started), self._ticked)
                self._keep(replace(witness, run_id=last.id, slot=last.slot, attempts=len(last.attempts)))

    def warnings(self) -> list[str]:
        return self._store.warnings()

    def close(self) -> None:
        with self._turn:
            _live.pop(self._folder, None)
            self._close_file()
        self._store.close()

    def _see(self, control: Control) -> None:
        if control.state_id and control.state_id != self._witness.control.state_id:
            self._close_file()
            with suppress(OSError):
                self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._folder.mkdir(mode=0o700, exist_ok=True)
                flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
                self._file = os.open(self._folder / digest(control.state_id), flags, 0o600)
            known = self._known.pop(control.state_id, None) or Witness(control=Control(state_id=control.state_id))
            self._keep(self._with_the_file(_with_control(known, control)))
        elif control.state_id and (witness := _with_control(self._witness, control)) is not self._witness:
            self._keep(self._with_the_file(witness))

    def _note_tick(self, server: Server) -> None:
        self._ticked = max(self._ticked, server.last_tick or 0)
        witness = replace(self._with_the_file(self._witness), server_id=server.id, ticks=server.ticks)
        if self._ticked < witness.ticked_at:
            # What it ran on a clock that was ahead must not hold up new slots after a later restore.
            latest = min(witness.latest_slot, int(self._ticked) + _BETWEEN_TICKS)
            witness = replace(witness, latest_slot=latest, ticked_at=self._ticked)
        self._keep(witness)

    def _keep(self, witness: Witness) -> None:
        if not witness.control.state_id:
            return
        self._witness = self._known[witness.control.state_id] = witness
        _live[self._folder] = self._known
        if self._file is not None:
            # Overwrite in place and do not sync, so that a start costs no second flush of the disk.
            with suppress(OSError):
                os.pwrite(self._file, json.encode(witness) + b"\n", 0)

    def _with_the_file(self, witness: Witness) -> Witness:
        """Ticks from cron can overlap, so another process may have written it since."""
        with suppress(OSError, DecodeError):
            if self._file is not None:
                line = os.pread(self._file, os.fstat(self._file).st_size, 0).partition(b"\n")[0]
                written = json.decode(line, type=Witness)
                return _reaching(witness, written.latest_slot, written.ticked_at)
        return witness

    def _close_file(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None


def _reaching(witness: Witness, slot: int, ticked_at: float) -> Witness:
    return replace(witness, latest_slot=max(witness.latest_slot, slot), ticked_at=max(witness.ticked_at, ticked_at))


def _is_a_tick(witness: Witness, server: Server) -> bool:
    """A runner also writes its record for other reasons, and may do so before any plan has noticed a restore."""
    return server.ticks > (witness.ticks if server.id == witness.server_id else 0)


def _with_control(witness: Witness, control: Control) -> Witness:
    known = witness.control
    if (control.restores, control.deletion_count) > (known.restores, known.deletion_count):
        # A recorded restore or deletion explains any missing writes of this host, so forget them. Keep the pauses until
        # a plan has put them back.
        pauses = control if control.revision >= known.revision else known
        pauses = replace(pauses, restores=control.restores, deletion_count=control.deletion_count, notices=())
        return Witness(control=pauses, latest_slot=witness.latest_slot, ticked_at=witness.ticked_at)
    if control.restores == known.restores and control.revision > known.revision:
        return replace(witness, control=replace(control, notices=(), deletion_count=known.deletion_count))
    return witness


@cache
def _folder(location: str, prefix: str) -> Path:
    """Beside a SQLite file, so that it follows the volume and a deleted folder is a fresh start."""
    if path := sqlite_path(location):
        return path.with_name(f"{path.name}.{digest(prefix, 2)}.witnesses")
    if location.lower().startswith("post"):
        location += "".join(os.environ.get(name, "") for name in _LIBPQ_VARIABLES)
    return user_state_folder() / f"{digest(f'{location} {prefix}', 16)}.witnesses"
