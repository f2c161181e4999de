"""A progress bar for long work. Import it only on a terminal: it brings in Rich."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from schedtui_engine.text.sanitising import one_line


class Bar:
    """Shown from its creation until `close`, which leaves no trace of it."""

    def __init__(self, description: str) -> None:
        self._progress = Progress(
            SpinnerColumn(),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(),
            transient=True,
            redirect_stdout=False,
        )
        self._total = 0
        self._task = self._progress.add_task(description, total=None)
        self._progress.start()

    def extend(self, steps: int) -> None:
        self._total += steps
        self._progress.update(self._task, total=self._total)

    def describe(self, text: str) -> None:
        self._progress.update(self._task, description=one_line(text)[:30])

    def advance(self) -> None:
        self._progress.advance(self._task)

    def count(self, what: str, number: int) -> None:
        """For work whose size is not known."""
        self._progress.update(self._task, description=what, completed=number)

    def print(self, lines: str) -> None:
        """Above the bar. `lines` are clean already, and may be coloured."""
        self._progress.console.print(Text.from_ansi(lines), soft_wrap=True)

    def close(self) -> None:
        self._progress.stop()
