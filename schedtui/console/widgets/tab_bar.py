"""The line of tabs, each with a count of what it holds."""

from textual.content import Content
from textual.events import Click
from textual.widget import Widget

from schedtui.console.formatting.text import BLANK, line
from schedtui.console.keys import TABS
from schedtui.console.session import Session
from schedtui_engine.operations.queries.health import Concern


class TabBar(Widget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.active = 0

    def render(self) -> Content:
        return BLANK.join(self._labels())

    def on_click(self, event: Click) -> None:
        x = 0
        for number, label in enumerate(self._labels(), 1):
            if x <= event.x < (x := x + label.cell_length):
                self.app.simulate_key(str(number))

    def _labels(self) -> list[Content]:
        """A narrow bar gives up its spaces and then the ends of its names, and keeps the counts."""
        counts = self._counts()
        for space, letters in ((" ", 9), ("", 9), *(("", letters) for letters in range(8, 0, -1))):
            labels = []
            for index, title in enumerate(TABS):
                count, tone = counts.get(title, (0, ""))
                name = title if len(title) <= letters else title.split()[0][:letters]
                number, counted = (f"{index + 1}{space}", "not bold faint"), f"({count:,})" if count else ""
                label = line(number, name, (counted and space + counted, tone))
                label = label.stylize_before("bold $accent on $cursor" if index == self.active else "$soft")
                labels.append(line(" ", label, space))
            if sum(label.cell_length for label in labels) <= self.outer_size.width:
                break
        return labels

    def _counts(self) -> dict[str, tuple[int, str]]:
        problems, view = self.session.problems, self.session.view
        outages = [problem for problem in problems if problem.concern is Concern.OUTAGE]
        return {
            "Outages": (len(outages), "warn" if any(problem.urgent for problem in outages) else ""),
            "Locks": (len(view.locks), ""),
            "Servers": (sum(problem.concern is Concern.SERVER for problem in problems), "bad"),
            "Activity": (len(view.running), "warn" if any(each.concern is Concern.RUN for each in problems) else ""),
        }
