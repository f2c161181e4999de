"""What became of a slot, and why. The arrows step through the task's slots."""

from collections.abc import Callable

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Label

from schedtui.console.copying import copy
from schedtui.console.dialogs.dialog import Dialog
from schedtui.console.formatting.text import BLANK, fact, line
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.field import TextField
from schedtui.console.widgets.pane import TextPane
from schedtui.presentation import marks
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.why import Answer, about_row, why
from schedtui_engine.timing.moments import parse_time


class WhyDialog(Dialog[None]):
    BINDINGS = [
        Binding("q,w", "leave", show=False, priority=True),
        Binding("left,down,j", "step(-1)", "earlier slot", key_display="←", priority=True),
        Binding("right,up,k", "step(1)", "later slot", key_display="→", priority=True),
        Binding("slash", "type", "another time", priority=True),
        Binding("c", "copy", "copy", priority=True),
        Binding("enter", "submit", show=False, priority=True),
    ]

    def __init__(self, session: Session, subject: Subject) -> None:
        task = subject.chosen_task()
        super().__init__(f"Why · {task.label}")
        self.session = session
        self._about, self._subject, self._slot = task, subject, subject.slot
        self._text = TextPane("answer")
        self._field = TextField(
            placeholder=f"02:30, 2h or 2026-03-08T02:30, in {session.times.name(task)}", max_length=60
        )
        self._asking = Horizontal(Label("Time     "), self._field, id="time")

    def compose_body(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        view, task, subject = self.session.view, self._about, self._subject
        self._text.show([line(("Reading…", "soft"))])
        if subject.is_run and (row := subject.row):
            self._explain(lambda operator: about_row(operator, view, task, row))
        else:
            self._explain(lambda operator: why(operator, view, task, subject.slot))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.focused is not self._field or action in ("close", "submit")

    action_leave = Dialog.action_close

    def action_step(self, by: int) -> None:
        timing, at = self._about.timing, self._slot or int(self.session.view.now)
        if (slot := timing.first(at + 1) if by > 0 else timing.last(0, at)) is not None:
            self._ask_about(slot)

    def action_copy(self) -> None:
        copy(self.app, self._command())
        self.session.say(("✓ Copied the command", "good"))

    async def action_type(self) -> None:
        if not self._asking.is_attached:
            await self.box.mount(self._asking, after=self._text)
        self._asking.display = True
        self.set_focus(self._field)
        self.footer.update()

    async def action_submit(self) -> None:
        if self.focused is not self._field:
            self.action_close()
            return
        try:
            zone = self.session.times.name(self._about)
            moment = parse_time(await self._field.typed(), self.session.view.now, zone)
        except SchedtuiError as error:
            self._text.show([line((f"✗ {error}", "bad"))])
            return
        self.set_focus(None)
        self._asking.display = False
        self.footer.update()
        self._ask_about(int(moment))

    def _ask_about(self, slot: int) -> None:
        view, self._slot = self.session.view, slot
        self._explain(lambda operator: why(operator, view, self._about, slot))

    @work(exclusive=True)
    async def _explain(self, question: Callable[[Operator], Answer]) -> None:
        try:
            answer = await self.session.ask(question)
        except SchedtuiError as error:
            self._text.show([line((f"✗ {error}", "bad"))])
            return
        self._slot = answer.slot
        words, tone = marks.of_row(answer.row).span if answer.row else (f"· {answer.status.replace('_', ' ')}", "soft")
        when = self.session.times.full(answer.slot, self._about) if answer.slot else ""
        heading = line((words, f"bold {tone}"), (f"  {when}", "bold"))
        self._text.show([heading, BLANK, line(answer.explanation), BLANK, fact("same as", (self._command(), "soft"))])

    def _command(self) -> str:
        slot = [self.session.times.exact(self._slot, self._about)] if self._slot else []
        return self.session.same_as(["why", self.session.word_for(self._about), *slot])
