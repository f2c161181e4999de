"""Shows how far an upgrade of the state has come, in whichever command it happens."""

from typing import TYPE_CHECKING

from schedtui.cli.terminal import hint

if TYPE_CHECKING:
    from schedtui.cli.drawing import ProgressBar

_SLOW = 50_000  # Records. A log is told of an upgrade only if it will delay the tick by seconds.


class UpgradeBar:
    def __init__(self, *, drawn: bool) -> None:
        self._drawn = drawn
        self._begun = False
        self._bar: ProgressBar | None = None

    def show(self, done: int, total: int) -> None:
        if not self._begun and self._drawn:
            from schedtui.cli.drawing import ProgressBar

            self._bar = ProgressBar("upgrading the state")
            self._bar.extend(total)
        elif not self._begun and total >= _SLOW:
            hint(f"Upgrading the state's {total:,} records to a new format. No task starts until that is done.")
        self._begun = True
        if self._bar:
            self._bar.count("upgrading the state", done)
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.close()
            self._bar = None
