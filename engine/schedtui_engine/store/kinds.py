"""Every kind of record that a store holds."""

from schedtui_engine.model.alert import Alert, Breach, Incident
from schedtui_engine.model.control import Audit, Control
from schedtui_engine.model.fleet import Activity, Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Chunk, OnceKey, Row
from schedtui_engine.model.record import Record
from schedtui_engine.model.schedules import Alias, Catalog, KnownSchedule
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline

KINDS: tuple[type[Record], ...] = (
    Task, Row, Timeline, Catalog, Server, Lease, Lock, Control, Outage, Incident, Chunk, Audit, OnceKey, Alert,
    Activity, Alias, Breach, KnownSchedule,
)  # fmt: skip
