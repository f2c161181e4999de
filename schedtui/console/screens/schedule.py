"""What needs attention, every task, and what the chosen one is doing."""

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.content import Content

from schedtui.console.formatting import rows, tasks
from schedtui.console.formatting.text import fact, joined, line, wrap
from schedtui.console.listing import TaskGroup
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.attention import Attention
from schedtui.console.widgets.log import RunLog
from schedtui.console.widgets.pane import Drawing, SideBySide
from schedtui.console.widgets.tasks_table import TasksTable
from schedtui.presentation import marks
from schedtui_engine.model.task import Task

_FIT_BESIDE_PREVIEW = 6  # On a short screen, more tasks than this get the preview's rows.


class ScheduleTab(View):
    TITLE = "Schedule"
    HINTS = "enter / tab R P K X o m l w d # r ! : B U"
    FILTER_HINT = "text, status:failing, tag:billing, or output:TEXT to search what runs printed"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.attention = Attention(session)
        self.home = self.table = TasksTable(session)
        self.facts = Drawing(self._facts, "facts")
        self.output = RunLog(session, "tail", preview=True)
        self.preview = SideBySide(self.facts, self.output, id="preview")

    def compose(self) -> ComposeResult:
        yield self.attention
        yield self.table
        yield self.preview

    def update(self) -> None:
        session = self.session
        self.set_class(not session.view.tasks and not session.operator, "-bare")
        self.attention.update()
        self.table.empty = self.nothing("The schedule has no tasks", "Add one to schedule.py.")
        self.table.update(self.filter)
        self.moved()

    def moved(self) -> None:
        session, subject, table = self.session, self.subject(), self.table
        table.entitle("Tasks", *table.notes)
        table.read_histories(subject.task)
        self.attention.update_title()
        problem = self.attention.row if self.pane is self.attention else None
        self.preview.set_class(len(table.rows) > _FIT_BESIDE_PREVIEW and not problem, "-crowded")
        self.preview.set_class(bool(problem), "-problem")
        self.preview.set_class(not problem and isinstance(table.row, TaskGroup), "-group")
        if not self.preview.display:
            return
        entry = subject.task if problem else table.row
        self.facts.entitle(self.attention.title_of(problem) if problem else entry.name if entry else "Task")
        self.facts.redraw()
        task = entry if isinstance(entry, Task) else None
        run = tasks.latest_run([*session.view.unsettled(task.id), *table.recent(task)]) if task else None
        run = subject.row if subject.is_run else run
        advice = line(("R", "warn"), (" runs it now.", "soft")) if not problem and not session.read_only else ""
        known = task and (table.has_read(task) or not session.operator)
        self.output.empty = [line(("No recent run. ", "soft"), advice)] if known else []
        self.output.show(run)
        self.output.entitle("Output", line(f"{rows.slot_of(session, run)} ", marks.of_row(run).span) if run else "")

    def subject(self) -> Subject:
        if self.pane is self.attention:
            return self.attention.subject()
        entry = self.table.row
        if isinstance(entry, TaskGroup):
            return Subject(tasks=entry.tasks, tag="" if self.filter else entry.name)
        return self.session.about_task(entry, self.table.recent(entry)) if entry else Subject()

    def marked(self) -> Subject | None:
        if self.pane is self.attention:
            return self.attention.marked_subject()
        return Subject(tasks=self.table.marked_tasks) if self.table.marked else None

    async def action_open(self) -> None:
        if self.pane is self.table and self.table.toggle_group():
            self.update()
            await self.relisted()
        else:
            await super().action_open()

    def action_fold(self) -> None:
        options = self.table.options
        self.table.options = replace(options, by_tag=not options.by_tag)
        self.table.opened = frozenset()
        self.update()
        self.session.say(("Only dynamic tasks are folded." if options.by_tag else "Enter opens a tag.", "soft"))

    def action_hide(self) -> None:
        options = self.table.options
        self.table.options = replace(options, shows_all=not options.shows_all)
        self.update()
        self.session.say((f"Retired and finished tasks are {'hidden' if options.shows_all else 'shown'}.", "soft"))

    async def ready(self) -> None:
        await self.table.listed()

    def _facts(self, width: int, height: int) -> list[Content]:
        if self.pane is self.attention and (problem := self.attention.row):
            return [row for each in self.attention.facts(problem) for row in wrap(each, width)]
        entry = self.table.row
        if not isinstance(entry, TaskGroup):
            return (
                tasks.facts(self.session, entry, self.table.recent(entry), usual=self.table.usual(entry))
                if entry
                else []
            )
        states = [(marks.of_state(state), count) for state, count in self.table.states(entry).most_common()]
        return [
            fact("States", joined(((f"{count:,} {mark.word}", mark.tone) for mark, count in states), ", ")),
            fact("Tasks", ", ".join(task.name for task in entry.tasks[:10]), ", …" if entry.tasks[10:11] else ""),
            fact(
                "Keys", ("enter", "accent"), (" closes it" if entry.name in self.table.opened else " opens it", "soft")
            ),
            fact("", ("P R X M", "warn"), (" act on all its tasks", "soft")),
        ]
