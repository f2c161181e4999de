"""What a key acts on."""

from collections.abc import Sequence

from msgspec import Struct

from schedtui_engine.base.errors import Refused
from schedtui_engine.model.fleet import Lock, Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.health import Problem


class Subject(Struct, frozen=True, kw_only=True):
    """What the cursor is on, or what is marked. A dialog keeps the one that it was opened with."""

    task: Task | None = None
    row: Row | None = None  # For a task, the row that most needs an operator.
    is_run: bool = False  # The row itself was chosen, not its task.
    lock: Lock | None = None
    outage: Outage | None = None
    host: str = ""
    slot: int | None = None
    attempt: int | None = None
    tasks: Sequence[Task] = ()  # Several that are marked, or folded into one line.
    rows: Sequence[Row] = ()  # Likewise.
    command: Sequence[str] = ()  # The command that shows the same as the view.
    problems: Sequence[Problem] = ()  # The lines of Needs attention that it stands for.
    line_number: int = 0  # Where in the output `found` is.
    found: str = ""
    tag: str = ""  # Set for a whole folded tag. A dynamic source's name is a tag of its tasks.

    @property
    def is_many(self) -> bool:
        return bool(self.tasks or self.rows)

    def chosen_task(self) -> Task:
        if self.task is None:
            raise Refused(
                "That works on one task or run at a time." if self.is_many else "Choose a task or a run first."
            )
        return self.task

    def chosen_row(self) -> Row:
        if self.row is None:
            raise Refused(f"Choose one of the runs of {self.task.name} first." if self.task else "Choose a run first.")
        return self.row
