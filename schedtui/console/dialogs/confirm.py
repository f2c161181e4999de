"""Asks before a change. The question is fixed when it opens, whatever the tables do behind it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Label

from schedtui.console.copying import copy
from schedtui.console.dialogs.dialog import Dialog
from schedtui.console.formatting.text import fact, line
from schedtui.console.session import Session
from schedtui.console.widgets.field import TextField
from schedtui.console.widgets.pane import TextPane
from schedtui.presentation.forecasts import DryRun
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.operations.actions.audit import MAX_REASON
from schedtui_engine.operations.actions.dispatch import Dispatch
from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.operator import Operator

_LONGEST_COMMAND_SHOWN = 140
_SPACED_FIELDS = 3  # More than this have no blank line between them.
_FRAME_ROWS = 6  # The border, the padding and the footer.


class Outcome(Struct, frozen=True):
    words: str
    dispatch: Dispatch | None = None
    request: Request | None = None  # Its progress is shown next.
    rehearsal: DryRun | None = None  # It is shown next.
    then: Callable[[], object] | None = None  # Called on the UI thread.
    done: bool = True  # False if nothing was changed after all.


class FormField(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""
    choices: tuple[str, ...] = ()


class Confirmation(Struct, frozen=True, kw_only=True):
    title: str
    body: Sequence[Content]
    verb: str
    commands: Callable[[list[str]], list[list[str]]]  # From the fields' values, the commands that do the same.
    do: Callable[[Operator, list[str]], Outcome]  # Called off the UI thread.
    fields: Sequence[FormField] = ()
    preview: Callable[[Operator, list[str]], list[Content]] | None = None
    other: "Confirmation | None" = None  # What tab offers instead, if there are no fields. The safer one is first.
    risky: bool = False
    may_create_state: bool = False


class ConfirmDialog(Dialog[Outcome]):
    BINDINGS = [
        Binding("y", "yes", "yes", priority=True),
        Binding("n", "no", show=False, priority=True),
        Binding("enter", "submit", "yes", key_display="enter", priority=True),
        Binding("tab", "step(1)", "next field", key_display="tab", priority=True),
        Binding("shift+tab", "step(-1)", show=False, priority=True),
        Binding("down,pagedown,j", "move(1)", "read on", key_display="↓", priority=True),
        Binding("up,pageup,k", "move(-1)", show=False, priority=True),
        Binding("c,ctrl+y", "copy", "copy command", priority=True),
    ]

    def __init__(self, session: Session, confirmation: Confirmation) -> None:
        super().__init__(confirmation.title)
        self.session = session
        self.confirmation = self._first = confirmation
        self.fields: list[TextField] = []
        self._body, self._result, self._command = TextPane("question"), TextPane("result"), TextPane("command")
        self._form = Vertical(id="form")
        self._sent = False

    @property
    def _other(self) -> Confirmation:
        return self.confirmation.other or self._first

    @property
    def _body_height(self) -> int:
        """The question gets the rows that the fields, the result and the command leave free."""
        count = len(self.fields)
        rest = _FRAME_ROWS + self._command.length + (count + 1 if count > _SPACED_FIELDS else 2 * count)
        rest += self._result.length + 1 if self._result.display else 0
        return max(self.app.size.height - rest, 2)

    @property
    def _overflows(self) -> bool:
        return self._body.length > self._body_height

    def compose_body(self) -> ComposeResult:
        yield self._body
        yield self._form
        yield self._result
        yield self._command

    async def on_mount(self) -> None:
        await self._ask(self.confirmation)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "step":
            return len(self.fields) > 1 if self.fields else self._first.other is not None
        if action == "move":
            return len(self.fields) > 1 or self._overflows
        return action not in (("yes", "no") if self.fields else ("submit",))

    def label(self, binding: Binding) -> str:
        if binding.action in ("yes", "submit"):
            return self.confirmation.verb
        if binding.action == "step(1)" and not self.fields:
            return f"{self._other.verb} instead"
        return "" if binding.action == "move(1)" and not self._overflows else binding.description

    def on_input_changed(self) -> None:
        values = [field.value for field in self.fields]
        self._command.display = bool(command := self._same_as(values))
        self._command.show([fact("same as", (_shortened(command), "soft"))])
        if not self._sent:
            self._preview(values)

    async def action_step(self, by: int) -> None:
        if self.fields:
            at = self.fields.index(self.focused) if isinstance(self.focused, TextField) else 0
            self.set_focus(self.fields[(at + by) % len(self.fields)])
        elif not self._sent:
            await self._ask(self._other)

    async def action_move(self, lines: int) -> None:
        """It scrolls the question as far as it goes, and then moves among the fields. It never changes the choice."""
        top = self._body.top
        self._body.move(lines)
        if self.fields and self._body.top == top:
            await self.action_step(lines)

    def on_resize(self) -> None:
        self._body.styles.max_height = self._body_height + 1  # With its padding.
        self.footer.update()

    async def action_copy(self) -> None:
        copy(self.app, self._same_as([await field.typed() for field in self.fields]))
        self._say([line(("✓ Copied the command", "good"))])

    async def action_yes(self) -> None:
        if not self._sent:
            self._sent = True
            values = [await field.typed() for field in self.fields]
            self.workers.cancel_group(self, "preview")
            self._say([line(("Working…", "soft"))])
            self.app.run_worker(self._carry_out(values))  # It outlives the dialog, so that its result is always shown.

    action_submit = action_yes
    action_no = Dialog.action_close

    async def _ask(self, confirmation: Confirmation) -> None:
        self.confirmation = confirmation
        self.box.border_title = line(confirmation.title)
        self.box.set_class(confirmation.risky, "-risky")
        self._form.set_class(len(confirmation.fields) > _SPACED_FIELDS, "-long")
        self._body.show(confirmation.body)
        width = max((len(each.label) for each in confirmation.fields), default=0) + 2
        self.fields = [
            TextField(each.value, each.hint, max_length=MAX_REASON, choices=each.choices)
            for each in confirmation.fields
        ]
        labels = (Label(line(each.label.ljust(max(width, 9)))) for each in confirmation.fields)
        await self._form.mount_all(list(map(Horizontal, labels, self.fields)))
        self.set_focus(self.fields[0] if self.fields else None, scroll_visible=False)
        self.on_resize()
        self.on_input_changed()

    @work(exclusive=True, group="preview")
    async def _preview(self, values: list[str]) -> None:
        try:
            preview = self.confirmation.preview
            self._say(await self.session.ask(lambda operator: preview(operator, values)) if preview else [])
        except SchedtuiError as error:
            self._say([line((f"✗ {error}", "bad"))])

    async def _carry_out(self, values: list[str]) -> None:
        session = self.session
        try:
            if self.confirmation.may_create_state:
                await session.create_state()
            outcome = await session.ask(lambda operator: self.confirmation.do(operator, values))
        except SchedtuiError as error:
            self._sent = False
            if self.is_active:
                self._say([line((f"✗ {error}", "bad"))])
            else:
                session.say((f"✗ {error}", "bad"))
            return
        if self.is_active:
            self.dismiss(outcome)
        if outcome.then:
            outcome.then()
        if outcome.words:
            self._report(outcome, self._same_as(values))
        await session.refresh(after_change=True)

    def _report(self, outcome: Outcome, command: str) -> None:
        session, dispatch = self.session, outcome.dispatch
        session.dispatches += [dispatch] if dispatch else []
        session.to_copy = [("the command", command)] if outcome.done and command else []
        sure = outcome.done and (not dispatch or dispatch.expected)
        words = f"{'✓' if sure else '!'} {outcome.words}" + (f"; {dispatch.note}" if dispatch else "")
        same = f"  same as: {_shortened(command)}" if session.to_copy and "\n" not in command else ""
        session.say((words, "good" if sure else "warn"), (same, "faint"))

    def _say(self, lines: list[Content]) -> None:
        self._result.display = bool(lines)
        self._result.show(lines)
        self.call_after_refresh(self.on_resize)

    def _same_as(self, values: list[str]) -> str:
        return "\n".join(map(self.session.same_as, self.confirmation.commands([value.strip() for value in values])))


def _shortened(commands: str) -> str:
    first, *others = commands.split("\n")
    first = first if len(first) <= _LONGEST_COMMAND_SHOWN else first[:_LONGEST_COMMAND_SHOWN] + "…"
    return first + (f"  and {len(others):,} more" if others else "")
