"""The top line: whether the scheduler is alive, and how fresh the data is."""

from rich.cells import cell_len
from textual.content import Content
from textual.widget import Widget

from schedtui.console.formatting.text import BLANK, line, spread
from schedtui.console.formatting.times import Zone
from schedtui.console.session import Session
from schedtui.presentation.formats import rough, without_middle
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span


class StatusBar(Widget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def render(self) -> Content:
        session, width = self.session, self.outer_size.width
        clock = session.times.moment(session.clock.now()).strftime("%H:%M:%S %Z")
        right = line(self._flags(), (f" {clock} ", "soft"))
        product, state = line((" schedtui ", "bold accent")), without_middle(session.name, max(width // 4, 8), cell_len)
        which = line((f" {state} ", "bold"), (f"{session.view.settings.environment}  ", "soft"))
        for name, brief in ((product, False), (product, True), (BLANK, True)):
            left = line(name, which, self._liveness(brief=brief))
            if left.cell_length + right.cell_length <= width:
                break
        return spread(left, right, width)

    def _liveness(self, *, brief: bool) -> Content:
        session, view = self.session, self.session.view
        if session.stale:
            return line(("? store away", "bold warn"), (f" · data {span(session.clock.now() - view.now)} old", "warn"))
        if not session.loaded:
            return line(("✗ store out of reach", "bold bad") if session.fault else ("connecting…", "soft"))
        if view.last_tick is None:
            return line(("○ no tick yet", "warn"))
        ago = f"{rough(max(view.now - view.last_tick, 0))} ago"
        if not view.ticking:
            return line(("✗ not ticking", "bold bad"), (f" · last {ago}", "bad"))
        hosts = sorted(server.host for server in view.ticking)
        where = "" if brief else f" on {', '.join(hosts) if len(hosts) < 4 else counted(len(hosts), 'server')}"
        return line(("● ticking", "good"), (f"{where} · last {ago}", "soft"))

    def _flags(self) -> Content:
        session, view = self.session, self.session.view
        flags = (
            ("DEMO", "accent", session.is_demo),
            ("STALE", "warn", session.stale),
            ("PAUSED", "held", view.paused),
            ("MAINTENANCE", "held", view.control.maintenance),
            ("READ-ONLY", "soft", session.read_only),
            ("TASK TIME", "soft", session.times.zone is Zone.TASK),
        )
        return line(*(line(" ", (f" {word} ", f"bold reverse {tone}")) for word, tone, on in flags if on))
