"""The screens that hold the views, and the actions that work in all of them."""

import asyncio
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.events import Click, ScreenResume
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Label, Static, Tab, Tabs

from schedtui.console import keys, themes
from schedtui.console.copying import copy_next
from schedtui.console.dialogs import pausing, rehearsing, running, settling
from schedtui.console.dialogs.confirm import Confirmation, ConfirmDialog, Outcome
from schedtui.console.dialogs.help import HelpDialog
from schedtui.console.dialogs.why import WhyDialog
from schedtui.console.filters import MAX_LENGTH, Filter
from schedtui.console.formatting.text import BLANK, joined, line
from schedtui.console.screens.activity import ActivityTab
from schedtui.console.screens.dry_run import DryRunPage, ProgressPage, RehearsalPage
from schedtui.console.screens.ledger import LedgerTab
from schedtui.console.screens.locks import LocksTab
from schedtui.console.screens.next_runs import NextRunsTab
from schedtui.console.screens.outages import OutagesTab
from schedtui.console.screens.output import AllOutputPage, OutputPage
from schedtui.console.screens.report import ReportPage
from schedtui.console.screens.run import RunPage
from schedtui.console.screens.schedule import ScheduleTab
from schedtui.console.screens.servers import ServersTab
from schedtui.console.screens.task import TaskPage
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.field import TextField
from schedtui.console.widgets.footer import KeyFooter
from schedtui.console.widgets.header import StatusBar
from schedtui.console.widgets.pane import FAR, Pane
from schedtui.console.widgets.table import Sorting, Table
from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.operations.queries.health import Concern

_TABS = (ScheduleTab, NextRunsTab, LedgerTab, OutagesTab, LocksTab, ServersTab, ActivityTab)
_CHANGES: dict[str, Callable[[Session, Subject], Confirmation]] = {
    "pause": pausing.pause,
    "pause_all": pausing.pause_all,
    "run": running.run,
    "backfill": running.backfill,
    "cancel": settling.cancel,
    "resolve": settling.resolve,
    "unlock": settling.unlock,
    "restore": settling.restore,
}
_WHILE_TYPING = ("open", "back", "move", "pane")  # Every other key belongs to the filter's field.
_LONGEST_WAIT = 2  # Seconds.
_ROOM_FOR_COUNTS = 100  # Columns.


class ViewScreen(Screen[None], inherit_bindings=False):
    """A status bar, a view, a line for notices and the filter, and the footer."""

    BINDINGS = keys.screen_bindings()
    AUTO_FOCUS = ""
    BLANK = True  # Its widgets cover it, so Textual need not draw it.

    def __init__(self, session: Session, view: View) -> None:
        super().__init__()
        self.session = session
        self.view = view
        self.is_built = False  # Its widgets are mounted, so it can be updated.
        self._status, self._notice, self._footer = StatusBar(session), Static(id="notice"), KeyFooter(self._label)
        self._said = BLANK
        self._notice.display = False
        self._field = TextField(max_length=MAX_LENGTH)
        self._prompt = Horizontal(Label("/"), self._field, id="prompt")

    @property
    def typing(self) -> bool:
        return self._prompt.is_attached and self._prompt.display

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

    def update(self) -> None:
        self.view.set_class(self.session.stale, "-stale")
        self.view.update()
        self._status.refresh()
        self.update_notice()

    def update_notice(self) -> None:
        notice = self.session.notice or self._standing_notice()
        if not notice.is_same(self._said):
            self._said, self._notice.display = notice, bool(notice)
            self._notice.update(notice)

    async def settled(self) -> None:
        """Later keys wait for the view, but not for a store that hangs."""
        await asyncio.wait([asyncio.ensure_future(self.view.ready())], timeout=_LONGEST_WAIT)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.typing or action in _WHILE_TYPING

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
        if subject.is_run:
            await self.show_page((OutputPage if isinstance(self.view, RunPage) else RunPage)(self.session, subject))
        elif subject.task:
            await self.show_page(TaskPage(self.session, subject.task))
        elif subject.outage or subject.host:
            await self.show_tab(keys.TABS.index("Outages" if subject.outage else "Servers"), subject)
        else:
            raise Refused("There is nothing to open here.")

    async def action_tab(self, number: int) -> None:
        await self.show_tab(number - 1, Subject())

    async def action_open(self) -> None:
        if self.typing:
            await self._stop_typing(keep=True)
        elif self.view.open_in_place():
            await self.settled()
        else:
            await self.show(self.view.subject())

    async def action_back(self) -> None:
        if self.typing:
            await self._stop_typing(keep=False)
        elif marked := [table for table in self.view.query(Table) if table.marked]:
            for table in marked:
                table.unmark()
            self.update_notice()
        elif self.view.filter:
            self.view.refilter(Filter())
            self.update_notice()
            await self.settled()
        elif isinstance(self, PageScreen):
            _pop_to(self.app, len(self.app.screen_stack) - 2)

    async def action_output(self) -> None:
        subject = self.view.subject()
        if not subject.is_run:
            subject.chosen_task()
        elif not subject.chosen_row().attempts:
            raise Refused("Nothing ran for that slot, so there is no output. w says why.")
        await self.show_page(OutputPage(self.session, subject))

    async def action_all_output(self) -> None:
        await self.show_page(AllOutputPage(self.session))

    async def action_dry_run(self) -> None:
        await self.show_page(DryRunPage(self.session))

    async def action_report(self) -> None:
        await self.show_page(ReportPage(self.session))

    async def action_rehearse(self) -> None:
        await self._confirm(rehearsing.downtime(self.session))

    async def action_why(self) -> None:
        subject = self.view.subject()
        await self.app.push_screen(WhyDialog(self.session, subject.chosen_task(), subject))

    async def action_help(self) -> None:
        await self.app.push_screen(HelpDialog())

    async def action_palette(self) -> None:
        from schedtui.console.palette import Palette

        await self.app.push_screen(Palette(self.session, self.view, self.show))

    def action_quit(self) -> None:
        self.app.exit()

    # Moving within a view

    async def action_move(self, lines: int) -> None:
        if not self.typing or await self._stop_typing(keep=True):
            self.view.pane.move(lines)

    def action_page(self, pages: int) -> None:
        self.view.pane.move(max(self.view.pane.room.height - 2, 1) * pages)

    def action_end(self, direction: int) -> None:
        self.view.pane.move(FAR * direction)

    def action_shift(self, columns: int) -> None:
        self.view.shift(columns)

    async def action_pane(self, direction: int) -> None:
        if self.typing:
            await self._stop_typing(keep=True)
        else:
            (self.focus_next if direction > 0 else self.focus_previous)(Pane)

    def action_elsewhere(self, key: str) -> None:
        shortcut = keys.BY_KEY[key]
        raise Refused(f"{key} works {shortcut.group.lower()}: {shortcut.help[0].lower()}{shortcut.help[1:]}.")

    # Lists

    def action_mark(self) -> None:
        self._table().mark()
        self.update_notice()

    def action_mark_all(self) -> None:
        self._table().mark_all()
        self.update_notice()

    async def action_sort(self, step: int) -> None:
        self._table().sort_by_next(step)
        await self.settled()

    def action_sort_by(self, title: str) -> None:
        table = self._table()
        table.sort(Sorting(title, inverted=table.sorting == Sorting(title)))

    async def action_worst_first(self) -> None:
        self._table().sort_worst_first()
        await self.settled()

    async def action_invert(self) -> None:
        self._table().invert()
        await self.settled()

    async def action_fold(self) -> None:
        self.view.fold()
        await self.settled()

    async def action_hide(self) -> None:
        self.view.toggle_hidden()
        await self.settled()

    # The filter

    async def action_filter(self) -> None:
        view, field = self.view, self._field
        if not view.FILTER_HINT:
            raise Refused("There is nothing to filter here. l opens the output, where / searches.")
        view.home = view.pane
        if not self._prompt.is_attached:
            await self.mount(self._prompt, before=self._footer)
        field.placeholder, field.value = view.FILTER_HINT, view.filter.typed
        field.cursor_position = len(field.value)
        self._set_typing(True)
        self.set_focus(field)

    async def action_problems(self) -> None:
        view = self.view
        if not view.FILTERS_PROBLEMS:
            raise Refused("! works in lists of tasks, runs, locks and servers.")
        view.refilter(replace(view.filter, problems_only=not view.filter.problems_only))
        self.update_notice()
        await self.settled()

    def on_input_changed(self) -> None:
        if self.typing:
            self._apply_filter(self._field.value)

    def on_descendant_focus(self) -> None:
        self.update_notice()

    def on_descendant_blur(self) -> None:
        if self.typing and self.focused not in (self._field, None):
            self._set_typing(False)

    # Looks

    def action_zone(self) -> None:
        self.session.times.switch()
        self.session.say((f"Times are in {self.session.times.zone.value}.", "soft"))
        self.update()

    def action_theme(self) -> None:
        self.app.theme = themes.LIGHT if self.app.theme == themes.DARK else themes.DARK

    def action_copy(self) -> None:
        copy_next(self.app, self.session, self.view.subject())

    # Changes

    async def action_change(self, name: str) -> None:
        self._check_writable()
        await self._confirm(_CHANGES[name](self.session, self.view.marked() or self.view.subject()))

    async def action_replay(self) -> None:
        self._check_writable()
        if isinstance(self.view, DryRunPage):
            await self._confirm(self.view.replaying())
        else:
            await self.action_dry_run()
            raise Refused("The dry run comes first. C again replays what it lists.")

    async def _confirm(self, confirmation: Confirmation) -> None:
        pane = self.view.pane

        async def changed(outcome: Outcome | None) -> None:
            if outcome and outcome.done and isinstance(pane, Table) and pane.marked:
                pane.unmark()
            if outcome and outcome.request:
                await self.show_page(ProgressPage(self.session, outcome.request))
            if outcome and outcome.rehearsal:
                await self.show_page(RehearsalPage(self.session, outcome.rehearsal))

        await self.app.push_screen(ConfirmDialog(self.session, confirmation), changed)

    def _check_writable(self) -> None:
        if self.session.read_only:
            raise Refused("This console is read-only. Start it without --read-only to change things.")
        if not self.session.operator:
            raise Refused(self.session.why_closed)

    def _table(self) -> Table[Any]:
        if not isinstance(pane := self.view.pane, Table):
            raise Refused("That key works in a list.")
        return pane

    def _label(self, binding: Binding) -> str:
        changes = keys.BY_KEY[binding.key_display or ""].changes
        return "" if changes and self.session.read_only else binding.description

    async def _stop_typing(self, *, keep: bool) -> bool:
        """A filter that does not parse stays open, with the reason."""
        typed = await self._field.typed()
        if not self._apply_filter(typed if keep else ""):
            return False
        self.set_focus(self.view.home, scroll_visible=False)
        self._set_typing(False)
        await self.settled()
        return True

    def _apply_filter(self, typed: str) -> bool:
        try:
            new = self.view.parse(typed)
        except BadInput as error:
            self.session.say((f"✗ {error}", "bad"))
            return False
        self.session.say()
        if new.typed != self.view.filter.typed:
            self.view.refilter(new)
        return True

    def _set_typing(self, typing: bool) -> None:
        self._prompt.display, self._footer.display = typing, not typing
        self.update_notice()

    def _standing_notice(self) -> Content:
        session, filter = self.session, self.view.filter
        if session.stale:
            return line((f"! {session.fault or 'The store does not answer.'} ", "warn"), ("Trying again…", "soft"))
        if self.typing:
            return line(("enter", "accent"), (" keeps it  ", "soft"), ("esc", "accent"), (" clears it", "soft"))
        if isinstance(pane := self.view.home, Table) and pane.marked:
            return _keys_for_marked(read_only=session.read_only)
        words = [f"/{filter.typed}"] * bool(filter.typed) + ["problems only"] * filter.problems_only
        markable = isinstance(pane, Table) and pane.MARKABLE and not session.read_only
        hints = "  esc clears it" + " · a marks all" * markable
        return line((" · ".join(words), "bold accent"), (hints, "faint")) if words else BLANK


class _Switcher(ContentSwitcher):
    BLANK = True


class TabsScreen(ViewScreen):
    """The first screen. A tab's view is built when it is first shown."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, _TABS[0](session))
        self.view.id = "view-0"
        self._index = 0
        self._views = {0: self.view}
        self._labels = [self._tab_label(index, 0, "") for index in range(len(_TABS))]
        self._tabs = [Tab(label, id=f"tab-{index}") for index, label in enumerate(self._labels)]
        self._bar, self._switcher = Tabs(*self._tabs), _Switcher(self.view, initial=self.view.id)
        self._bar.can_focus = False

    def compose_body(self) -> ComposeResult:
        yield self._bar
        yield self._switcher

    async def switch(self, index: int, subject: Subject) -> None:
        with self.app.batch_update():
            if index not in self._views:
                self._views[index] = _TABS[index](self.session)
                await self._switcher.add_content(self._views[index], id=f"view-{index}")
            self.view.home = self.view.pane
            self._index, self.view = index, self._views[index]
            self._switcher.current, self._bar.active = self.view.id, f"tab-{index}"
            self.view.enter(subject)
            self.set_focus(self.view.home, scroll_visible=False)
            self.update()
            self.refresh(layout=True)  # Or a screen that a page has just left would first paint the old tab.
        await self.settled()

    async def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        """The bar also reports tabs that a key chose, and that later keys may have left again."""
        if event.tab.id == self._bar.active != f"tab-{self._index}":
            self.app.call_later(self.app.run_action, f"screen.tab({self._tabs.index(event.tab) + 1})")

    def update(self) -> None:
        super().update()
        problems, view = self.session.problems, self.session.view
        outages = [problem for problem in problems if problem.concern is Concern.OUTAGE]
        counts = {
            "Outages": (len(outages), "warn" if any(problem.urgent for problem in outages) else ""),
            "Locks": (len(view.locks), ""),
            "Servers": (sum(problem.concern is Concern.SERVER for problem in problems), "bad"),
            "Activity": (len(view.running), "warn" if any(each.concern is Concern.RUN for each in problems) else ""),
        }
        for index, tab in enumerate(self._tabs):
            label = self._tab_label(index, *counts.get(keys.TABS[index], (0, "")))
            if not label.is_same(self._labels[index]):
                self._labels[index] = label
                tab.update(label)

    def on_resize(self) -> None:
        self.update()

    def _tab_label(self, index: int, count: int, tone: str) -> Content:
        """Where there is no room for the counts, a tab that needs a look has its name coloured."""
        number, title = (f"{index + 1} ", "not bold faint"), keys.TABS[index]
        if count and self.app.size.width >= _ROOM_FOR_COUNTS:
            return line(number, title, (f" ({count:,})", f"not bold {tone}"))
        return line(number, (title, tone if count else ""))


class PageScreen(ViewScreen):
    """A page on top of a tab. The way back to that tab is in place of the tabs."""

    def compose_body(self) -> ComposeResult:
        *earlier, last = (screen.view.crumb for screen in _view_screens(self.app))
        crumbs = joined([*((crumb, "soft") for crumb in earlier), (last, "bold accent")], " › ")
        yield Static(line(("‹ esc  ", "faint"), crumbs), id="crumbs")
        yield self.view

    def on_click(self, event: Click) -> None:
        if event.widget and event.widget.id == "crumbs":
            self.app.simulate_key("escape")


def _keys_for_marked(*, read_only: bool) -> Content:
    changes = {} if read_only else {"R": "retry", "M": "resolve", "X": "cancel", "P": "pause"}
    hints = [line((key, "bold warn"), (f" {words}", "soft")) for key, words in changes.items()]
    return joined([("All that is marked:", "bold accent"), *hints, line(("esc", "accent"), (" unmark", "soft"))], "  ")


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
