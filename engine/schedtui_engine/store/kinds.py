"""Every kind of record that a store holds."""

from schedtui_engine.model.audit import Audit
from schedtui_engine.model.catalog import Catalog
from schedtui_engine.model.chunk import Chunk
from schedtui_engine.model.control import Control
from schedtui_engine.model.cursor import Cursor
from schedtui_engine.model.entry import Entry
from schedtui_engine.model.lease import Lease
from schedtui_engine.model.lock import Lock
from schedtui_engine.model.outage import Outage
from schedtui_engine.model.period import Period
from schedtui_engine.model.record import Record
from schedtui_engine.model.server import Server
from schedtui_engine.model.task import Task
from schedtui_engine.model.trouble import Trouble

KINDS: tuple[type[Record], ...] = (
    Task, Entry, Cursor, Catalog, Server, Lease, Lock, Control, Outage, Trouble, Chunk, Audit, Period,
)  # fmt: skip
