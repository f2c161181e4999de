"""Needs attention, on the whole screen."""

from textual.app import ComposeResult

from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.attention import Attention
from schedtui.console.widgets.pane import TextPane


class InboxPage(View):
    TITLE = "Needs attention"
    FILTER_HINT = ""
    FILTERS_PROBLEMS = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.id = "inbox"
        self.home = self.attention = Attention(session)
        self.facts = TextPane("problem")

    def compose(self) -> ComposeResult:
        yield self.attention
        yield self.facts

    def update(self) -> None:
        self.attention.update()
        self.moved()

    def moved(self) -> None:
        self.attention.update_title()
        self.facts.display = bool(problem := self.attention.row)
        if problem:
            self.facts.entitle(self.attention.title_of(problem))
            self.facts.show(self.attention.facts(problem))

    def subject(self) -> Subject:
        return self.attention.subject()

    def marked(self) -> Subject | None:
        return self.attention.marked_subject()
