"""Whether the scheduler is alive, how fresh the data is, and where the operator is."""

from textual import events

from schedtui.console.actions import TABS
from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line, fit, spread, toned, width_of
from schedtui.console.drawing.times import Zone
from schedtui.console.session import Session
from schedtui.console.widgets.pane import Canvas, Chosen
from schedtui_engine.operations.queries.health import Concern
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span


class Header(Canvas):
    def __init__(self, session: Session) -> None:
        super().__init__("header")
        self.session = session
        self.tab = 0
        self.crumbs: list[str] = []
        self._edges: list[int] = []

    def draw(self, width: int, height: int) -> list[Line]:
        session = self.session
        clock = session.times.moment(session.clock.now()).strftime("%H:%M:%S %Z")
        right = [*self._flags(), (f" {clock} ", "soft")]
        left = [(" schedtui ", "bold accent"), (f" {session.view.settings.environment}  ", "bold")]
        if width_of([*left, *(alive := self._liveness(brief=False)), *right]) > width:
            alive = self._liveness(brief=True)
        if width_of([*left, *alive, *right]) > width:
            left = left[1:]
        return [toned(spread([*left, *alive], right, width), "on bar"), self._tabs(width)]

    def on_click(self, event: events.Click) -> None:
        if event.y == 1 and (tab := sum(event.x >= edge for edge in self._edges)) < len(TABS):
            self.post_message(Chosen(f"tab_{tab + 1}"))

    def _liveness(self, *, brief: bool) -> Line:
        session, view = self.session, self.session.view
        if session.stale:
            return [("? store away", "bold warn"), (f" · data {span(session.clock.now() - view.now)} old", "warn")]
        if not session.loaded:
            return [("✗ store out of reach", "bold bad")] if session.fault else [("connecting…", "soft")]
        if view.last_tick is None:
            return [("○ no tick yet", "warn")]
        ago = f"{rough(max(view.now - view.last_tick, 0))} ago"
        if not view.ticking:
            return [("✗ not ticking", "bold bad"), (f" · last {ago}", "bad")]
        hosts = sorted(server.host for server in view.ticking)
        where = "" if brief else f" on {', '.join(hosts) if len(hosts) < 4 else counted(len(hosts), 'server')}"
        return [("● ticking", "good"), (f"{where} · last {ago}", "soft")]

    def _flags(self) -> Line:
        session, view = self.session, self.session.view
        flags = (
            ("STALE", "warn", session.stale),
            ("PAUSED", "held", view.paused),
            ("MAINTENANCE", "held", view.control.maintenance),
            ("READ-ONLY", "soft", session.read_only),
            ("TASK TIME", "soft", session.times.zone is Zone.TASK),
        )
        return [part for word, tone, on in flags if on for part in ((" ", ""), (f" {word} ", f"bold reverse {tone}"))]

    def _tabs(self, width: int) -> Line:
        problems, view = self.session.problems, self.session.view
        outages = [problem for problem in problems if problem.concern is Concern.OUTAGE]
        badges = {
            "Outages": (len(outages), "warn" if any(problem.urgent for problem in outages) else "soft"),
            "Locks": (len(view.locks), "soft"),
            "Servers": (sum(problem.concern is Concern.SERVER for problem in problems), "bad"),
        }
        line: Line = []
        self._edges = []
        for index, title in enumerate(TABS):
            count, tone = badges.get(title, (0, ""))
            name = "bold underline accent" if index == self.tab else "soft"
            label = [(f" {index + 1} ", "faint"), (title, name), (f" ({count}) " if count else " ", tone)]
            line += toned(label, "on cursor") if index == self.tab else label
            line.append((" " * (width >= 100), ""))
            self._edges.append(width_of(line))
        crumbs = [span for crumb in self.crumbs for span in ((" › ", "faint"), (crumb, "accent"))]
        return fit([*line, *crumbs] if width_of([*line, *crumbs]) <= width else line, width)
