"""The screens that hold the views. They hand each key to the widget that owns it, and go from view to view."""

import inspect
from collections.abc import Iterator
from typing import Any

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.events import Click, ScreenResume
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Static

from schedtui.console import keys
from schedtui.console.dialogs.confirm import Confirmation, ConfirmDialog, Outcome
from schedtui.console.dialogs.palette import Palette
from schedtui.console.formatting.text import BLANK, joined, key_hint, line
from schedtui.console.keys import BY_KEY, SHORTCUTS, Shortcut
from schedtui.console.screens.activity import ActivityTab
from schedtui.console.screens.changes import ChangesTab
from schedtui.console.screens.dry_run import DryRunPage, ProgressPage, RehearsalPage
from schedtui.console.screens.filter_bar import FilterBar
from schedtui.console.screens.inbox import InboxPage
from schedtui.console.screens.ledger import LedgerTab
from schedtui.console.screens.locks import LocksTab
from schedtui.console.screens.next_runs import NextRunsTab
from schedtui.console.screens.outages import OutagesTab
from schedtui.console.screens.output import AllOutputPage, OutputPage
from schedtui.console.screens.report import ReportPage
from schedtui.console.screens.run import RunPage
from schedtui.console.screens.schedule import ScheduleTab
from schedtui.console.screens.search import RunsPage
from schedtui.console.screens.servers import ServersTab
from schedtui.console.screens.states import StatesPage
from schedtui.console.screens.task import TaskPage
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.footer import Hint, KeyFooter
from schedtui.console.widgets.header import StatusBar
from schedtui.console.widgets.tab_bar import TabBar
from schedtui.console.widgets.table import ROW_GONE, Table
from schedtui_engine.base.errors import Refused

_TABS = (ScheduleTab, NextRunsTab, LedgerTab, OutagesTab, LocksTab, ServersTab, ActivityTab, ChangesTab)
_RELISTING = ("sort", "worst_first", "invert", "fold", "hide", "problems")
# The other keys wait for a list that is being made, so that they act on the right row.
_WITHOUT_A_ROW = (*_RELISTING, "tab", "inbox", "states", "back", "filter", "help", "zone", "switch_theme", "quit")


class ViewScreen(Screen[None], inherit_bindings=False):
    """A status bar, a view, a line for notices and the filter, and the footer."""

    # With priority, each key is dealt with before the next is looked at, so fast typing lands where it should.
    BINDINGS = [Binding(each.keys, f"press({each.shown!r})", priority=True) for each in SHORTCUTS]
    AUTO_FOCUS = ""
    BLANK = True  # Its widgets cover it, so Textual need not draw it.

    def __init__(self, session: Session, view: View) -> None:
        super().__init__()
        self.session = session
        self.view = view
        self.is_built = False  # Its widgets are mounted, so it can be updated.
        self._status, self._notice = StatusBar(session), Static(id="notice")
        self._footer = KeyFooter(self._hints, Hint("question_mark", "?", "help"), Hint("q", "q", "quit"))
        self._filter_bar = FilterBar(view)
        self._said = BLANK
        self._notice.display = False

    @property
    def typing(self) -> bool:
        return self._filter_bar.is_attached and self._filter_bar.display

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self._status
        yield from self.compose_body()
        yield self._notice
        yield self._footer

    def on_mount(self) -> None:
        self.is_built = True
        self.set_focus(self.view.home, scroll_visible=False)
        self.update()

    def on_screen_resume(self, event: ScreenResume) -> None:
        event.refresh_styles = False  # Its widgets were styled as they were mounted, a moment ago.

    def on_unmount(self) -> None:
        self.is_built = False

    def on_pane_moved(self) -> None:
        self.update_keys()

    def update(self) -> None:
        self.view.set_class(self.session.stale, "-stale")
        self.view.update()
        self._status.refresh()
        self.update_keys()

    def update_keys(self) -> None:
        if not self.is_built or not self.view.is_attached:  # The key may have closed this page.
            return
        notice = self.session.notice or self._standing_notice()
        if not notice.is_same(self._said):
            self._said, self._notice.display = notice, bool(notice)
            self._notice.update(notice)
        self._footer.display = not self.typing
        self._footer.update()

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.typing or hasattr(self._filter_bar, f"action_{BY_KEY[str(parameters[0])].action}")

    async def action_press(self, key: str) -> None:
        shortcut, view = BY_KEY[key], self.view
        if shortcut.action not in _WITHOUT_A_ROW:
            await view.row_chosen()
        if not view.is_attached:  # The console is closing.
            return
        self._label(shortcut)
        done = getattr(self._owner(shortcut), f"action_{shortcut.action}")(*shortcut.arguments)
        if inspect.isawaitable(done):
            await done
        if shortcut.action in _RELISTING:
            await view.relisted()
        self.update_keys()

    def label(self, shortcut: Shortcut) -> str:
        """What the key would do now. Empty if it would be refused."""
        try:
            return self._label(shortcut)
        except Refused:
            return ""

    def _label(self, shortcut: Shortcut) -> str:
        if shortcut.changes and self.session.read_only:
            raise Refused("This console is read-only. Start it without --read-only to change things.")
        check = getattr(self._owner(shortcut), f"check_{shortcut.action}", None)
        return (check and check(*shortcut.arguments)) or self.view.LABELS.get(shortcut.shown, shortcut.label)

    def _owner(self, shortcut: Shortcut) -> object:
        for each in (self._filter_bar,) if self.typing else (self.view, self.view.pane, self, self.app):
            if hasattr(each, f"action_{shortcut.action}"):
                return each
        what = shortcut.help[0].lower() + shortcut.help[1:]
        raise Refused(f"{shortcut.shown} works {shortcut.group.lower()}: {what}.")

    def _hints(self) -> Iterator[Hint]:
        for key in (self.view.pane.HINTS or self.view.HINTS).split():
            if label := self.label(BY_KEY[key]):
                yield Hint(BY_KEY[key].first_key, key, label)

    # Going to another view

    async def show_tab(self, index: int, subject: Subject) -> None:
        main = _pop_to(self.app, 0)
        assert isinstance(main, TabsScreen)
        await main.switch(index, subject)

    async def show_page(self, page: View) -> None:
        """A page replaces one of its kind that is open already, with whatever was opened from that."""
        kinds = [screen.view.TITLE for screen in _view_screens(self.app)]
        _pop_to(self.app, kinds.index(page.TITLE) - 1 if page.TITLE in kinds else len(kinds) - 1)
        await self.app.push_screen(PageScreen(self.session, page))

    async def show(self, subject: Subject) -> None:
        if subject.found:
            await self.show_page(OutputPage(self.session, subject))
        elif subject.is_run:
            await self.show_page(RunPage(self.session, subject))
        elif subject.task:
            await self.show_page(TaskPage(self.session, subject.task))
        elif not (subject.outage or subject.host):
            await self.show_page(RunsPage(self.session, subject))
        else:
            await self.show_tab(keys.TABS.index("Outages" if subject.outage else "Servers"), subject)

    async def confirm(self, confirmation: Confirmation) -> None:
        pane = self.view.pane

        async def changed(outcome: Outcome | None) -> None:
            if outcome and outcome.done and isinstance(pane, Table) and pane.marked:
                pane.unmark()
            if outcome and outcome.request:
                await self.show_page(ProgressPage(self.session, outcome.request))
            if outcome and outcome.rehearsal:
                await self.show_page(RehearsalPage(self.session, outcome.rehearsal))

        await self.app.push_screen(ConfirmDialog(self.session, confirmation), changed)

    async def action_tab(self, index: int) -> None:
        await self.show_tab(index, Subject())

    async def action_inbox(self) -> None:
        await self.show_page(InboxPage(self.session))

    async def action_states(self) -> None:
        await self.show_page(page := StatesPage(self.session))
        await page.relisted()

    async def action_back(self) -> None:
        if not await self.view.step_back() and isinstance(self, PageScreen):
            _pop_to(self.app, len(self.app.screen_stack) - 2)

    def check_output(self) -> None:
        if not (subject := self.view.target()).is_run:
            subject.chosen_task()
        elif not subject.chosen_row().attempts:
            raise Refused("Nothing ran for that slot, so there is no output. w says why.")

    async def action_output(self) -> None:
        await self.show_page(OutputPage(self.session, self.view.target()))

    async def action_all_output(self) -> None:
        await self.show_page(AllOutputPage(self.session))

    async def action_dry_run(self) -> None:
        await self.show_page(DryRunPage(self.session))

    async def action_replay(self) -> None:
        await self.action_dry_run()
        raise Refused("The dry run comes first. C again replays what it lists.")

    async def action_report(self) -> None:
        await self.show_page(ReportPage(self.session))

    async def action_palette(self) -> None:
        await self.app.push_screen(Palette(self.session, self.label, self.show))

    def check_filter(self) -> None:
        if not self.view.FILTER_HINT:
            raise Refused("There is nothing to filter here. l opens the output, where / searches.")

    async def action_filter(self) -> None:
        self.view.home = self.view.pane
        if not self._filter_bar.is_attached:
            await self.mount(self._filter_bar, before=self._footer)
        self._filter_bar.start(self.view)

    def _standing_notice(self) -> Content:
        session, filter, pane = self.session, self.view.filter, self.view.pane
        if session.stale:
            return line((f"! {session.fault or 'The store does not answer.'} ", "warn"), ("Trying again…", "soft"))
        if self.typing:
            return line(key_hint("enter", "keeps it  "), key_hint("esc", "clears it"))
        if isinstance(pane, Table) and pane.marked:
            hints = (key_hint(key, label) for key in "RMXP" if (label := self.label(BY_KEY[key])))
            return joined([("Marked:", "bold accent"), *hints, key_hint("esc", "unmark")], "  ")
        if isinstance(pane, Table) and pane.has_slid:
            return line((ROW_GONE, "soft"))
        words = ([f"/{filter.typed}"] if filter.typed else []) + (["problems only"] if filter.problems_only else [])
        markable = words and not session.read_only and self.label(BY_KEY["a"])
        advice = "  esc clears it" + (" · a marks all" if markable else "")
        return line((" · ".join(words), "bold accent"), (advice, "faint")) if words else BLANK


class _Switcher(ContentSwitcher):
    BLANK = True


class TabsScreen(ViewScreen):
    """The first screen. A tab's view is built when it is first shown."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, _TABS[0](session))
        self.view.id = "view-0"
        self._views = {0: self.view}
        self._bar, self._switcher = TabBar(session), _Switcher(self.view, initial=self.view.id)

    def compose_body(self) -> ComposeResult:
        yield self._bar
        yield self._switcher

    async def switch(self, index: int, subject: Subject) -> None:
        with self.app.batch_update():
            if index not in self._views:
                self._views[index] = _TABS[index](self.session)
                await self._switcher.add_content(self._views[index], id=f"view-{index}")
            self.view.home = self.view.pane
            self._bar.active, self.view = index, self._views[index]
            self._switcher.current = self.view.id
            self.view.enter(subject)
            self.set_focus(self.view.home, scroll_visible=False)
            self.update()
            self.refresh(layout=True)  # Otherwise, after a page closes, the screen would first paint the old tab.
        await self.view.relisted()

    def update(self) -> None:
        super().update()
        self._bar.refresh()


class PageScreen(ViewScreen):
    """A page on top of a tab. The way back to that tab is in place of the tabs."""

    DEFAULT_CLASSES = "-page"

    def compose_body(self) -> ComposeResult:
        *earlier, last = (screen.view.crumb for screen in _view_screens(self.app))
        crumbs = joined([*((crumb, "soft") for crumb in earlier), (last, "bold accent")], " › ")
        yield Static(line(("‹ esc  ", "faint"), crumbs), id="crumbs")
        yield self.view

    def on_click(self, event: Click) -> None:
        if event.widget and event.widget.id == "crumbs":
            self.app.simulate_key("escape")


def top_screen(app: App[Any]) -> ViewScreen | None:
    """The screen on show, or the one behind a dialog."""
    return next(reversed(_view_screens(app)), None)


def _view_screens(app: App[Any]) -> list[ViewScreen]:
    return [screen for screen in app.screen_stack if isinstance(screen, ViewScreen)]


def _pop_to(app: App[Any], index: int) -> ViewScreen:
    screen = _view_screens(app)[index]
    if app.screen is not screen:
        while app.screen is not screen:
            app.pop_screen()
        screen.update()
    return screen
