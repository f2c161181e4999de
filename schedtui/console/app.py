"""The frame: which view is on show, and what each key does."""

import os

from rich.traceback import Traceback
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Container

from schedtui.console import themes
from schedtui.console.actions import ACTIONS, BY_NAME, TABS, Action
from schedtui.console.aftermaths import Aftermaths
from schedtui.console.changes import pausing, running, settling
from schedtui.console.dialogs.help import HelpDialog
from schedtui.console.dialogs.question import Question, QuestionDialog
from schedtui.console.dialogs.why import WhyDialog
from schedtui.console.pages.output import OutputPage
from schedtui.console.pages.replay import ReplayPage
from schedtui.console.pages.run import RunPage
from schedtui.console.pages.task import TaskPage
from schedtui.console.palette import Commands, Palette
from schedtui.console.session import Session, Subject
from schedtui.console.tabs.ledger import LedgerTab
from schedtui.console.tabs.locks import LocksTab
from schedtui.console.tabs.next_runs import NextRunsTab
from schedtui.console.tabs.outages import OutagesTab
from schedtui.console.tabs.schedule import ScheduleTab
from schedtui.console.tabs.servers import ServersTab
from schedtui.console.widgets.foot import Foot
from schedtui.console.widgets.header import Header
from schedtui.console.widgets.pane import TALL, Canvas, Chosen, Pane
from schedtui.console.widgets.view import View
from schedtui_engine.base.errors import Refused
from schedtui_engine.operations.actions.requests import Request

_FAR = 10**9
_ROWS = {"down": 1, "up": -1, "top": -_FAR, "bottom": _FAR}
_QUESTIONS = {
    "pause": pausing.pause,
    "pause_all": pausing.pause_all,
    "run": running.run,
    "cancel": settling.cancel,
    "resolve": settling.resolve,
    "unlock": settling.unlock,
}


class Console(App[None]):
    TITLE = "schedtui"
    CSS_PATH = "console.tcss"
    # With priority, each key is dealt with before the next is looked at, so that fast typing lands where it should.
    BINDINGS = [Binding(action.keys, f"do({action.name!r})", show=False, priority=True) for action in ACTIONS]
    COMMANDS = {Commands}
    ENABLE_COMMAND_PALETTE = False  # The table of actions opens it, and not over a dialog.
    AUTO_FOCUS = ""
    ALLOW_SELECT = False
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.animation_level = "none"
        for theme in themes.themes():
            self.register_theme(theme)
        self.ansi_theme_dark, self.ansi_theme_light = map(themes.output_colours, (themes.DARK, themes.LIGHT))
        self.theme = themes.DARK
        aftermaths = Aftermaths(session)
        self.tabs: list[View] = [
            ScheduleTab(session, aftermaths),
            NextRunsTab(session),
            LedgerTab(session),
            OutagesTab(session, aftermaths),
            LocksTab(session),
            ServersTab(session),
        ]
        self.task_page, self.run_page = TaskPage(session), RunPage(session)
        self.output_page, self.replay_page = OutputPage(session), ReplayPage(session)
        self.trail = self.tabs[:1]  # A tab, and the pages that are open on it.
        self.header, self.foot = Header(session), Foot(session, lambda: self.view)
        self._body = Container(self.view, id="body")

    @property
    def view(self) -> View:
        return self.trail[-1]

    def compose(self) -> ComposeResult:
        yield self.header
        yield self._body
        yield self.foot

    def on_mount(self) -> None:
        self.session.errands.deliver = self.call_later
        self.session.changed, self.session.say = self.update, self.foot.say
        self.session.refresh()
        self.screen.set_focus(self.view.pane)
        self.update()
        self.set_interval(1, self._every_second)

    def on_unmount(self) -> None:
        self.session.errands.deliver = lambda *_: None
        self.session.close()

    def update(self) -> None:
        self._body.set_class(self.session.stale, "-stale")
        self.view.update()
        self.header.tab = self.tabs.index(self.trail[0])
        self.header.crumbs = [view.crumb for view in self.trail[1:]]
        self.header.redraw()
        self.foot.update()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "do":
            return True
        if len(self.screen_stack) > 1:
            return False
        return not self.foot.typing or parameters[0] in ("open", "back", "up", "down", "next_pane")

    async def on_chosen(self, message: Chosen) -> None:
        await self.action_do(message.action)

    async def action_do(self, name: str) -> None:
        """A key that cannot act says why."""
        self.foot.say([])
        try:
            if self.foot.typing:
                await self.foot.stop_typing(keep=name != "back")
                if name in ("open", "back", "next_pane") or self.foot.typing:
                    return
            await self._do(BY_NAME[name])
        except Refused as refusal:
            self.foot.say([(f"! {refusal}", "warn")])

    async def open(self, subject: Subject) -> None:
        if subject.is_run:
            await (
                self._go(self.output_page, subject) if self.view is self.run_page else self._go(self.run_page, subject)
            )
        elif subject.task:
            await self._go(self.task_page, subject)
        elif subject.outage and isinstance(self.view, OutagesTab):
            self.screen.set_focus(self.view.slots)
        elif subject.outage or subject.host:
            await self._go(self.tabs[TABS.index("Outages" if subject.outage else "Servers")], subject)
        else:
            raise Refused("There is nothing to open here.")

    async def _do(self, action: Action) -> None:
        name, view, session = action.name, self.view, self.session
        pane = self.focused if isinstance(self.focused, Pane) else view.pane
        if action.only_in:
            if action.only_in != view.TITLE:
                raise Refused(f"{action.shown} works {action.group.lower()}: {action.help.lower()}.")
            if words := view.act(name):
                raise Refused(words)
        elif action.changes:
            await self._change(name)
        elif action.label in TABS:
            await self._go(self.tabs[TABS.index(action.label)], Subject())
        elif name in _ROWS:
            pane.move(_ROWS[name])
        elif name in ("page_down", "page_up"):
            pane.move(max(pane.size.height - 2, 1) * (1 if name == "page_down" else -1))
        elif name in ("left", "right"):
            pane.shift(1 if name == "right" else -1)
        elif name in ("next_pane", "previous_pane"):
            (self.screen.focus_next if name == "next_pane" else self.screen.focus_previous)()
        elif name == "open":
            if view is not self.output_page:
                await self.open(view.subject())
        elif name == "back":
            if view.filter:
                self.foot.clear_filter()
            elif len(self.trail) > 1:
                await self._show(self.trail[:-1])
        elif name == "filter":
            self.foot.start_typing()
        elif name == "problems":
            self.foot.toggle_problems()
        elif name == "output":
            subject = view.subject()
            if not subject.is_run:
                subject.chosen_task()
            elif not subject.chosen_row().attempts:
                raise Refused("Nothing ran for that slot, so there is no output. w says why.")
            await self._go(self.output_page, subject)
        elif name == "why":
            await self.push_screen(WhyDialog(session, view.subject().chosen_task(), view.subject()))
        elif name == "dry_run":
            await self._go(self.replay_page, Subject())
        elif name == "zone":
            session.times.switch()
            self.update()
            self.foot.say([(f"Times are in {session.times.zone.value}.", "soft")])
        elif name == "theme":
            self.theme = themes.LIGHT if self.theme == themes.DARK else themes.DARK
            self.update()
            self.query(Canvas).refresh()
        elif name == "help":
            await self.push_screen(HelpDialog())
        elif name == "palette":
            await self.push_screen(Palette(placeholder="Search actions and tasks"))
        else:
            self.exit()

    async def _change(self, name: str) -> None:
        session, subject, page = self.session, self.view.subject(), self.replay_page
        if session.read_only:
            raise Refused("This console is read-only. Start it without --read-only to change things.")
        if not session.operator:
            raise Refused(session.why_closed)
        question: Question
        if name == "backfill":
            question = running.backfill(session, subject, self._watch)
        elif name != "replay":
            question = _QUESTIONS[name](session, subject)
        elif self.view is not page or page.request:
            await self._go(page, subject)
            raise Refused("The dry run comes first. C again replays what it lists.")
        elif page.plan:
            question = running.replay(session, page.plan, page.filter.typed, self._watch, page.show_plan)
        else:
            raise Refused("There is no plan yet.")
        await self.push_screen(QuestionDialog(session, question))

    def _watch(self, request: Request) -> None:
        async def show() -> None:
            await self._show(self._trail_to(self.replay_page))
            self.replay_page.show_progress(request)
            self.update()

        self.call_next(show)

    async def _go(self, view: View, subject: Subject) -> None:
        await self._show(self._trail_to(view), subject)

    def _trail_to(self, view: View) -> list[View]:
        if view in self.tabs:
            return [view]
        return [*self.trail[: self.trail.index(view) if view in self.trail else None], view]

    async def _show(self, trail: list[View], subject: Subject | None = None) -> None:
        view = trail[-1]
        with self.batch_update():
            if not view.is_attached:
                await self._body.mount(view)
            self.view.display, view.display = False, True
            self.trail = trail
            if subject:
                view.enter(subject)
            self.screen_stack[0].set_focus(view.pane, scroll_visible=False)
            self.update()

    def _fatal_error(self) -> None:
        self.panic(Traceback(width=None))  # Textual's own shows local variables, and the state's URL is among them.

    def _every_second(self) -> None:
        if not self.is_headless and not os.isatty(1):  # The terminal has gone, and no SIGHUP came to say so.
            os._exit(1)
        if self.session.errands.busy(self.session):
            self.update()  # The clock goes on, and the data turns stale.
        else:
            self.session.refresh()
