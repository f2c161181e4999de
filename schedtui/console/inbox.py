"""The lines of Needs attention: the state's problems, the trends, and their order."""

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.model.alert import Ack
from schedtui_engine.operations.queries.health import Concern, Problem
from schedtui_engine.operations.queries.trends import Trend, recoveries, slowdowns
from schedtui_engine.timing.slots import DAY

if TYPE_CHECKING:
    from schedtui.console.session import Session

_TRENDS_APART, _SLOWER_EVERY = 10, 3600  # Seconds. Trends take longer to find than problems.
_FIRST = (Concern.TICKS, Concern.RESTORE, Concern.DOUBT, Concern.OUTAGE)


class Inbox:
    def __init__(self, session: "Session") -> None:
        self.last_closed = session.view.now - DAY  # When a console last showed this state, as far as is known.
        self.seen: dict[str, Ack] = {}  # By key, the notices that are acknowledged only in this operator's console.
        self._session = session
        self._ranks: dict[str, tuple[float, ...]] = {}
        self._trends: list[Trend] = []
        self._slower: list[Trend] = []
        self._asked_at = self._slower_at = -math.inf
        self._asked_for: Hashable = None
        self._zone = ""

    def lines(self) -> list[Problem]:
        """What is urgent, then notices, then what is known. Within those, a line keeps the rank that it first had."""
        ranks, now = self._ranks, self._session.view.now
        listed = [
            replace(each, ack=ack) if (ack := self.seen.get(each.key)) and ack.until > now else each
            for each in (*self._session.problems, *self._trends)
        ]
        self._ranks = {each.key: ranks.get(each.key) or (*_rank(each), now, at) for at, each in enumerate(listed)}
        return sorted(listed, key=lambda each: (not each.urgent, bool(each.ack), self._ranks[each.key]))

    def wants_trends(self) -> bool:
        """Whether the trends should be read again. It returns True only once for each change."""
        view, zone = self._session.view, self._session.times.name()
        inputs = frozenset(view.incidents), view.now // _SLOWER_EVERY
        has_news = inputs != self._asked_for and abs(view.now - self._asked_at) >= _TRENDS_APART
        if wants := bool(self._session.operator) and (has_news or zone != self._zone):
            self._asked_at, self._asked_for, self._zone = view.now, inputs, zone
        return wants

    async def find_trends(self) -> None:
        session, view, since = self._session, self._session.view, self.last_closed
        try:
            if view.now // _SLOWER_EVERY != self._slower_at:
                self._slower = await session.ask(lambda operator: slowdowns(operator, view))
                self._slower_at = view.now // _SLOWER_EVERY
            recovered = await session.ask(lambda operator: recoveries(operator, view, since, session.times.when))
            self._trends = recovered + self._slower
        except SchedtuiError:  # The header shows the fault.
            self._asked_for = None
        session.on_change()


def _rank(problem: Problem) -> tuple[float, ...]:
    """Problems of the whole schedule come first, then those that hold up others, then those with the most tasks."""
    touched = len({row.task_id for row in (*problem.rows, *problem.waiting)}) if problem.urgent else 0
    return problem.concern not in _FIRST, not problem.waiting, -touched
