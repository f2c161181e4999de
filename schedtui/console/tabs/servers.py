"""Who ticks, and who changed what."""

from textual.app import ComposeResult

from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line, fact, joined
from schedtui.console.drawing.runs import RUN_ID
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.pane import Prose
from schedtui.console.widgets.table import Column, Table
from schedtui.console.widgets.view import View
from schedtui_engine.model.control import Audit
from schedtui_engine.model.fleet import Server
from schedtui_engine.operations.queries.audit import audit_trail
from schedtui_engine.text.counting import counted

_AUDIT_PAGE = 200


class ServersTab(View):
    TITLE = "Servers"
    KEYS = ("next_pane", "filter", "problems", "pause_all", "dry_run", "zone")
    FILTER_HINT = "since:2h text"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        servers: list[Column[Server]] = [
            Column("Server", lambda server: [(server.host, "")], 32, least=8),
            Column("State", self._state, 10),
            Column("Last tick", self._last_tick, 11, right=True),
            Column("Version", lambda server: [(server.version, "soft")], 12, least=7),
            Column("Skew", _skew, 6, right=True),
            Column("Schedule", self._schedule),
        ]
        trail: list[Column[Audit]] = [
            Column("When", lambda line: [(session.times.when(line.at), "soft")], 22, least=5),
            Column("Who", lambda line: [(line.user, "")], 16, least=5),
            Column("From", lambda line: [(f"{line.via} on {line.host}", "soft")], 30, least=8, from_width=100),
            Column("Action", lambda line: [(line.action, "accent")], 9),
            Column("Target", lambda line: [(line.target, "") if line.target else ("schedule", "soft")], 32, least=10),
            Column("Detail", self._detail),
        ]
        self.pane = self.table = Table("servers", servers, lambda server: server.id)
        self.about = Prose("server")
        self.trail = Table("audit", trail, lambda line: line.id)
        self._lines: list[Audit] = []

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.about
        yield self.trail

    def enter(self, subject: Subject) -> None:
        if server := next((each for each in self.session.view.servers if each.host == subject.host), None):
            self.update()
            self.table.select(server.id)

    def update(self) -> None:
        view, filter = self.session.view, self.filter
        troubled = {problem.subject for problem in self.session.problems}
        servers = [each for each in view.servers if filter.finds(each.host)]
        servers = [each for each in servers if not filter.problems_only or each.host in troubled]
        self.table.empty = self.nothing("No server has ticked", "Start one with `schedtui work`.")
        self.table.show(sorted(servers, key=lambda server: (server not in view.ticking, server.host)))
        self.table.entitle(("Servers", ""), (f" · {len(view.ticking)} ticking" * bool(servers), "not bold soft"))
        self.set_class(not self.session.operator, "-bare")
        lines = (line for line in self._lines if filter.spans(line.at, line.at))
        self.trail.empty = self.nothing("Nobody has changed anything", "Each pause, run and unlock is recorded here.")
        self.trail.show([line for line in lines if filter.finds(line.user, line.action, line.target, line.detail)])
        self.trail.entitle(("Audit trail", ""))
        self.moved()

    def moved(self) -> None:
        limit = ((self.trail.cursor + _AUDIT_PAGE // 2) // _AUDIT_PAGE + 1) * _AUDIT_PAGE * (10 if self.filter else 1)
        self.need("audit", limit, lambda operator: audit_trail(operator, limit), self._arrived)
        self.about.display = bool(server := self.table.row)
        if server:
            self.about.entitle((server.host, ""))
            self.about.show(self._facts(server))

    def subject(self) -> Subject:
        line = self.trail.row if self.screen.focused is self.trail else None
        return Subject(task=next((task for task in self.session.view.tasks if line and task.name == line.target), None))

    def _arrived(self, lines: list[Audit]) -> None:
        self._lines = lines
        self.update()

    def _facts(self, server: Server) -> list[Line]:
        session, view = self.session, self.session.view
        tasks = sum(len(view.catalog.releases.get(release, ())) for release in server.releases)
        ticks = [
            f"{words} {session.times.when(at)}"
            for words, at in (("first", server.first_tick), ("last", server.last_tick))
            if at
        ]
        running = [[(row.task, "busy")] for row in view.running if row.attempts[-1].host == server.host]
        return [
            *(fact("Error", (text, "bad"), width=10) for text in (server.load_error, server.refusal) if text),
            fact("Schedule", (server.schedule_path, ""), (f"  {counted(tasks, 'task')}", "soft"), width=10),
            fact("Ticks", (", ".join(ticks) or "none", ""), width=10),
            fact("Running", *(joined(running[:20], ", ") or [("nothing", "soft")]), width=10),
        ]

    def _detail(self, line: Audit) -> Line:
        if run := RUN_ID.match(line.detail):
            return [(f"slot {self.session.times.when(int(run['slot'], 16))}{line.detail[run.end() :]}", "soft")]
        return [(line.detail, "soft")]

    def _state(self, server: Server) -> Line:
        if server.refusal:
            return [("✗ refusing", "bad")]
        if server.stopped:
            return [("– stopped", "soft")]
        return [("● ticking", "good") if server in self.session.view.ticking else ("? silent", "warn")]

    def _last_tick(self, server: Server) -> Line:
        return [(f"{rough(self.session.view.now - server.last_tick)} ago" if server.last_tick else "never", "")]

    def _schedule(self, server: Server) -> Line:
        if server.load_error:
            return [("✗ does not load: ", "bad"), (server.load_error, "")]
        latest = self.session.view.servers[0]
        differs = server.schedule_digest != latest.schedule_digest
        return [(f"! differs from {latest.host}", "warn") if differs else (server.schedule_digest[:7], "soft")]


def _skew(server: Server) -> Line:
    if abs(server.skew) < 1:
        return [("none", "faint")]
    return [(f"{'+' if server.skew > 0 else '-'}{rough(server.skew)}", "warn" if abs(server.skew) >= 5 else "soft")]
