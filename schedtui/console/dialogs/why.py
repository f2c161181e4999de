"""What became of a slot, and why. The arrows step through the task's slots."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Label

from schedtui.console.dialogs.dialog import Dialog
from schedtui.console.drawing import marks
from schedtui.console.drawing.line import Line, fact
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.keys import Field, Keys
from schedtui.console.widgets.pane import Prose
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.why import Answer, about_row, why
from schedtui_engine.timing.moments import iso, parse_time


class WhyDialog(Dialog):
    BINDINGS = [
        Binding("q,w", "leave", priority=True),
        Binding("left,down,j", "step(-1)", priority=True),
        Binding("right,up,k", "step(1)", priority=True),
        Binding("slash", "type", priority=True),
        Binding("enter", "submit", priority=True),
    ]
    AUTO_FOCUS = ""

    def __init__(self, session: Session, task: Task, subject: Subject) -> None:
        super().__init__()
        self.session = session
        self._about = task
        self._subject = subject
        self._slot = subject.slot
        self._text = Prose("answer")
        self._field = Field(placeholder=f"02:30, 2h or 2026-03-08T02:30, in {task.timing.zone}", max_length=60)
        self._asking = Horizontal(Label("Time"), self._field, classes="field")
        self._asking.display = False

    def compose(self) -> ComposeResult:
        keys = Keys("choices")
        hints = [("step(-1)", "←", "earlier slot"), ("step(1)", "→", "later slot"), ("type", "/", "another time")]
        keys.show(hints, [("close", "esc", "back")])
        with self.box(f"Why · {self._about.name}"):
            yield self._text
            yield self._asking
            yield keys

    def on_mount(self) -> None:
        view, task, subject = self.session.view, self._about, self._subject

        def first(operator: Operator) -> Answer:
            if subject.is_run and subject.row:
                return about_row(operator, view, task, subject.row)
            return why(operator, view, task, subject.slot)

        self._text.show([[("Reading…", "soft")]])
        self.session.ask(self, first, self._answered, self._failed)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._asking.display or action in ("close", "submit")

    action_leave = Dialog.action_close

    def action_step(self, by: int) -> None:
        timing, at = self._about.timing, self._slot or int(self.session.view.now)
        if (slot := timing.first(at + 1) if by > 0 else timing.last(0, at)) is not None:
            self._ask_about(slot)

    def action_type(self) -> None:
        self._asking.display = True
        self.set_focus(self._field)

    async def action_submit(self) -> None:
        if not self._asking.display:
            self.action_close()
            return
        try:
            moment = parse_time(await self._field.typed(), self.session.view.now, self._about.timing.zone)
        except SchedtuiError as error:
            self._failed(error)
            return
        self._asking.display = False
        self.set_focus(None)
        self._ask_about(int(moment))

    def _ask_about(self, slot: int) -> None:
        view, self._slot = self.session.view, slot
        self.session.ask(self, lambda operator: why(operator, view, self._about, slot), self._answered, self._failed)

    def _answered(self, answer: Answer) -> None:
        if not self.session.errands.busy(self):
            self._slot = answer.slot
        state = marks.of_row(answer.row).span if answer.row else (f"· {answer.status.replace('_', ' ')}", "soft")
        when = self.session.times.full(answer.slot, self._about) if answer.slot else ""
        command = ["why", self.session.word_for(self._about), *([iso(answer.slot)] if answer.slot else [])]
        lines: list[Line] = [
            [(state[0], f"bold {state[1]}"), (f"  {when}", "bold")],
            [],
            [(answer.explanation, "")],
            [],
        ]
        self._text.show([*lines, fact("same as", (self.session.same_as(command), "soft"))])

    def _failed(self, error: SchedtuiError) -> None:
        self._text.show([[(f"✗ {error}", "bad")]])
