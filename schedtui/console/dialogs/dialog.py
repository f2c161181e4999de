"""The frame that every dialog shares."""

from textual import events
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from schedtui.console.widgets.pane import Chosen
from schedtui_engine.text.sanitising import one_line


class Dialog(ModalScreen[None]):
    """Its bindings have priority, which makes them act in the order in which keys were pressed."""

    BINDINGS = [Binding("escape,ctrl+c", "close", priority=True)]

    def box(self, title: str, classes: str = "") -> Vertical:
        box = Vertical(classes=f"box {classes}")
        box.border_title = Content(one_line(title))
        return box

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()

    async def on_chosen(self, message: Chosen) -> None:
        message.stop()
        await self.run_action(message.action)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()
