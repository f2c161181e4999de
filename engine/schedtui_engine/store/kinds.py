"""Every kind of record that a store holds."""

from schedtui_engine.model.activity import Activity
from schedtui_engine.model.alert import Alert
from schedtui_engine.model.catalog import Alias, Catalog
from schedtui_engine.model.control import Audit, Control
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Breach, Chunk, Incident, OnceKey, Row
from schedtui_engine.model.record import Record
from schedtui_engine.model.schedules import KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline

KINDS: tuple[type[Record], ...] = (
    Task, Row, Timeline, Catalog, Server, Lease, Lock, Control, Outage, Incident, Chunk, Audit, OnceKey, Alert,
    Activity, Alias, Breach, KnownSchedule,
)  # fmt: skip
