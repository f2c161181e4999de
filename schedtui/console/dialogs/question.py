"""Asking before a change. The question is fixed when it opens, whatever the tables do behind it."""

from collections.abc import Callable

from msgspec import Struct
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Label

from schedtui.console.dialogs.dialog import Dialog
from schedtui.console.drawing.line import Line, fact
from schedtui.console.session import Session
from schedtui.console.widgets.keys import Field, Keys
from schedtui.console.widgets.pane import Prose
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.operations.actions.audit import MAX_REASON
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.operator import Operator


class Answer(Struct, frozen=True):
    words: str
    dispatch: Dispatch | None = None
    then: Callable[[], object] | None = None  # Called on the UI thread.
    done: bool = True  # False if nothing was changed after all.


class Question(Struct, frozen=True, kw_only=True):
    title: str
    body: list[Line]
    verb: str
    command: Callable[[list[str]], list[str]]  # From the fields' values, the words of the command that does the same.
    do: Callable[[Operator, list[str]], Answer]  # Called off the UI thread.
    fields: tuple[tuple[str, str, str], ...] = ()  # Label, value, placeholder.
    preview: Callable[[Operator, list[str]], list[Line]] | None = None
    other: "Question | None" = None  # What tab offers instead, where there are no fields.
    risky: bool = False


class QuestionDialog(Dialog):
    BINDINGS = [
        Binding("y", "yes", priority=True),
        Binding("n", "no", priority=True),
        Binding("enter", "submit", priority=True),
        Binding("tab,down", "step(1)", priority=True),
        Binding("shift+tab,up", "step(-1)", priority=True),
    ]

    def __init__(self, session: Session, question: Question) -> None:
        super().__init__()
        self.session = session
        self.question = question
        self.fields = [Field(value, hint, max_length=MAX_REASON) for _, value, hint in question.fields]
        self._body, self._result, self._command = Prose("question"), Prose("result"), Prose("command")
        self._hints = Keys("choices")
        self._sent = False

    def compose(self) -> ComposeResult:
        with self.box(self.question.title, "-risky" if self.question.risky else ""):
            yield self._body
            for (label, _, _), field in zip(self.question.fields, self.fields, strict=True):
                yield Horizontal(Label(label), field, classes="field")
            yield self._result
            yield self._command
            yield self._hints

    def on_mount(self) -> None:
        question = self.question
        self._body.show(question.body)
        hints = [("confirm", "enter" if self.fields else "y", question.verb)]
        hints += [("step(1)", "tab", "next field")] * (len(self.fields) > 1)
        hints += [("step(1)", "tab", f"{question.other.verb} instead")] if question.other else []
        self._hints.show(hints, [("close", "esc", "back")])
        self.set_focus(self.fields[0] if self.fields else None)
        self.on_input_changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in (("yes", "no") if self.fields else ("submit",))

    def on_input_changed(self) -> None:
        values = [field.value for field in self.fields]
        self._command.show([fact("same as", (self._same_as(values), "soft"))])
        if self._sent:
            return
        if preview := self.question.preview:
            self.session.ask((self, "preview"), lambda operator: preview(operator, values), self._say, self._refused)
        else:
            self._say([])

    async def action_step(self, by: int) -> None:
        if self.fields:
            at = self.fields.index(self.focused) if isinstance(self.focused, Field) else 0
            self.set_focus(self.fields[(at + by) % len(self.fields)])
        elif self.question.other and not self._sent:
            await self.app.switch_screen(QuestionDialog(self.session, self.question.other))

    async def action_confirm(self) -> None:
        if self._sent:
            return
        self._sent = True
        values = [await field.typed() for field in self.fields]
        self._say([[("Working…", "soft")]])

        def done(answer: Answer) -> None:
            self.action_close()
            self.session.note_change()
            self.session.dispatches += [answer.dispatch] if answer.dispatch else []
            if answer.then:
                answer.then()
            note = f"; {answer.dispatch.note}" if answer.dispatch else ""
            sure = answer.done and (not answer.dispatch or answer.dispatch.expected)
            same = f"  same as: {self._same_as(values)}" * answer.done
            self.session.say(
                [(f"{'✓' if sure else '!'} {answer.words}{note}", "good" if sure else "warn"), (same, "faint")]
            )

        def failed(error: SchedtuiError) -> None:
            self._sent = False
            if self.is_active:
                self._refused(error)
            else:
                self.session.say([(f"✗ {error}", "bad")])

        self.session.ask(self, lambda operator: self.question.do(operator, values), done, failed)

    action_yes = action_submit = action_confirm
    action_no = Dialog.action_close

    def _refused(self, error: SchedtuiError) -> None:
        self._say([[(f"✗ {error}", "bad")]])

    def _say(self, lines: list[Line]) -> None:
        self._result.display = bool(lines)
        self._result.show(lines)

    def _same_as(self, values: list[str]) -> str:
        return self.session.same_as(self.question.command([value.strip() for value in values]))
