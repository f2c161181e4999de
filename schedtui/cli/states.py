"""`--all`: one answer from every state that the operator can reach."""

import heapq
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice, repeat
from typing import Generic, NamedTuple, TypeVar

import click

from schedtui.cli.arguments import operator_knowing, say_none
from schedtui.cli.documents import print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, hint, say
from schedtui.presentation.results import to_json
from schedtui_engine.base.errors import SchedtuiError, StoreError
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.states import known_states

T = TypeVar("T")

all_option = click.option(
    "--all", "everywhere", is_flag=True, help="Ask every prefix in this database, and every state in your config.toml."
)


State = tuple[Operator, Overview]


class Listing(NamedTuple, Generic[T]):
    """A list that can come from one state or from all."""

    find: Callable[[Operator, Overview], Iterable[T]]
    order: Callable[[T], float]  # That in which `find` gives them.
    result: Callable[[T], object]
    cells: Callable[[T, Overview], list[Styled]]
    if_empty: str
    columns: Sequence[TableColumn] = ()  # With none, each line is printed as soon as it is found.
    reads_tasks: bool = False  # Whether `find` needs them all in its overview. There may be 100,000.

    def show(self, invocation: Invocation, limit: int, everywhere: bool, task: str | None = None) -> int:
        """Returns the number of items. A state that cannot be read is an error, once the others have answered."""
        errors: list[str] = []
        count = 0

        def found() -> Iterator[tuple[T, str]]:
            nonlocal count
            each_found = (zip(self.find(*state), repeat(name)) for name, state in states.items())
            for pair in islice(heapq.merge(*each_found, key=lambda pair: self.order(pair[0])), limit or None):
                count += 1
                yield pair
                sys.stdout.flush()

        with ExitStack() as stack:
            states = self._open_all(invocation, stack, errors) if everywhere else {"": self._open(invocation, task)}
            rows = ([*filter(None, [name]), *self.cells(item, states[name][1])] for item, name in found())
            if invocation.json:
                print_json_list(_with_state(name, self.result(item)) for item, name in found())
            elif self.columns:
                print_table([TableColumn("state", least=10), *self.columns] if everywhere else self.columns, rows)
            else:
                for *cells, last in rows:
                    say(*(part for cell in cells for part in (cell, "  ")), last)
        if not (count or invocation.json):
            hint(self.if_empty) if everywhere else say_none(states[""][0], self.if_empty)
        elif count == limit > 0:
            hint(f"The list stops at {limit:,}. Add `--limit 0` to get all of it.")
        if errors:
            raise StoreError("\n".join(errors))
        return count

    def _open(self, invocation: Invocation, task: str | None) -> State:
        return self._with_view(invocation.reader()) if task is None else operator_knowing(invocation, task)

    def _open_all(self, invocation: Invocation, stack: ExitStack, errors: list[str]) -> dict[str, State]:
        states = {}
        for state in known_states(invocation.settings):
            try:
                stack.enter_context((operator := state.open(invocation.clock)).store)
                states[state.name] = self._with_view(operator)
            except SchedtuiError as error:
                errors.append(f"{state.name} was left out: {error}")
        return states

    def _with_view(self, operator: Operator) -> State:
        return operator, overview(operator, only=None if self.reads_tasks else ())


def _with_state(name: str, result: object) -> object:
    return {"state": name, **json.loads(to_json(result))} if name else result
