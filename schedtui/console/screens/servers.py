"""Who ticks."""

from textual.app import ComposeResult
from textual.content import Content

from schedtui.console.formatting.text import Part, fact, joined, line
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import TextPane
from schedtui.console.widgets.table import Column, Table
from schedtui.presentation import marks
from schedtui.presentation.formats import rough
from schedtui_engine.model.fleet import Server


class ServersTab(View):
    TITLE = "Servers"
    HINTS = "/ ! c S d t"
    FILTER_HINT = "server"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        servers: list[Column[Server]] = [
            Column("Server", lambda server: server.host, 16),
            Column("State", self._state, order=lambda server: server in session.view.ticking, is_state=True),
            Column("Last tick", self._last_tick, right=True, order=lambda server: server.last_tick or 0),
            Column("Version", lambda server: (server.version, "soft")),
            Column("Skew", _skew, right=True, order=lambda server: -abs(server.skew)),
            Column("Schedule", self._schedule, 12),
        ]
        self.home = self.table = Table("servers", servers, lambda server: server.id)
        self.about = TextPane("server")

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.about

    def enter(self, subject: Subject) -> None:
        if server := next((each for each in self.session.view.servers if each.host == subject.host), None):
            self.update()
            self.table.select(server.id)

    def update(self) -> None:
        view, filter = self.session.view, self.filter
        troubled, ticking = {problem.subject for problem in self.session.problems}, view.ticking
        servers = [each for each in view.servers if filter.finds(each.host)]
        servers = [each for each in servers if not filter.problems_only or each.host in troubled]
        self.table.empty = self.nothing("No server has ticked", "Start one with `schedtui work`.")
        self.table.show(sorted(servers, key=lambda server: (server not in ticking, server.host)))
        self.table.entitle("Servers", f"{len(ticking)} ticking" if servers else "")
        self.moved()

    def moved(self) -> None:
        self.about.display = bool(server := self.table.row)
        if server:
            self.about.entitle(server.host)
            self.about.show(self._facts(server))

    def subject(self) -> Subject:
        return Subject(host=self.table.row.host if self.table.row else "")

    def _facts(self, server: Server) -> list[Content]:
        session, view = self.session, self.session.view
        times = (("first", server.first_tick), ("last", server.last_tick))
        ticks = ", ".join(f"{words} {session.times.when(at)}" for words, at in times if at)
        running = [(row.task, "busy") for row in view.running if row.attempts[-1].host == server.host]
        errors = [*(each.load_error for each in server.schedules.values()), server.refusal]
        return [
            *(fact("Error", (text, "bad"), width=10) for text in errors if text),
            *(fact("Schedule", each.path, width=10) for _, each in sorted(server.schedules.items())),
            fact("Ticks", ticks or "none", width=10),
            fact("Running", joined(running[:20], ", ") or ("nothing", "soft"), width=10),
        ]

    def _state(self, server: Server) -> Part:
        if server.refusal:
            return marks.PROBLEM.saying("refusing").span
        return marks.of_server(self.session.view.state_of_server(server)).span

    def _last_tick(self, server: Server) -> Part:
        return f"{rough(self.session.view.now - server.last_tick)} ago" if server.last_tick else "never"

    def _schedule(self, server: Server) -> Part:
        return joined([self._release(server, name) for name in sorted(server.schedules)], ", ")

    def _release(self, server: Server, name: str) -> Content:
        view, served = self.session.view, server.schedules[name]
        label = "" if [each.name for each in view.schedules] == [name] else f"{name} "
        if served.load_error:
            return line(label, ("✗ does not load: ", "bad"), served.load_error)
        other = server.differs_from(view.servers, name)
        return line(label, (f"! differs from {other.host}", "warn") if other else (served.digest[:7], "soft"))


def _skew(server: Server) -> Part:
    if abs(server.skew) < 1:
        return "none", "faint"
    return f"{'+' if server.skew > 0 else '-'}{rough(abs(server.skew))}", "warn" if abs(server.skew) >= 5 else "soft"
