"""`--all`: one answer from every state that the operator can reach."""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice, repeat
from typing import Generic, NamedTuple, TypeVar

import click

from schedtui.cli.arguments import operator_and_view, say_none
from schedtui.cli.documents import print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, hint
from schedtui.presentation.results import to_json
from schedtui_engine.base.errors import SchedtuiError, StoreError
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.states import known_states

T = TypeVar("T")

all_option = click.option(
    "--all", "everywhere", is_flag=True, help="Ask every prefix in this database, and every state in your config.toml."
)


class Listing(NamedTuple, Generic[T]):
    """A list that can come from one state or from all."""

    find: Callable[[Operator, Overview], Iterable[T]]
    order: Callable[[T], float]  # That in which `find` gives them.
    result: Callable[[T], object]
    columns: Sequence[TableColumn]
    cells: Callable[[T, Overview], list[Styled]]
    if_empty: str

    def show(self, invocation: Invocation, limit: int, everywhere: bool, task: str | None = None) -> int:
        """Returns the number of items. A state that cannot be read is an error, once the others have answered."""
        with ExitStack() as stack:
            errors: list[str] = []
            states = _open_all(invocation, stack, errors) if everywhere else {"": operator_and_view(invocation, task)}
            each_found = (zip(self.find(*state), repeat(name)) for name, state in states.items())
            merged = heapq.merge(*each_found, key=lambda pair: self.order(pair[0]))
            count = 0

            def found() -> Iterator[tuple[T, str]]:
                nonlocal count
                for pair in islice(merged, limit or None):
                    count += 1
                    yield pair

            if invocation.json:
                print_json_list(_with_state(name, self.result(item)) for item, name in found())
            elif everywhere:
                rows = ([name, *self.cells(item, states[name][1])] for item, name in found())
                if not print_table([TableColumn("state", least=10), *self.columns], rows):
                    hint(self.if_empty)
            elif not print_table(self.columns, (self.cells(item, states[""][1]) for item, _ in found())):
                say_none(states[""][0], self.if_empty)
        if count == limit > 0 and not invocation.json:
            hint(f"The list stops at {limit:,}. Add `--limit 0` to get all of it.")
        if errors:
            raise StoreError("\n".join(errors))
        return count


def _open_all(invocation: Invocation, stack: ExitStack, errors: list[str]) -> dict[str, tuple[Operator, Overview]]:
    states = {}
    for state in known_states(invocation.settings):
        try:
            stack.enter_context((operator := state.open(invocation.clock)).store)
            states[state.name] = operator, overview(operator)
        except SchedtuiError as error:
            errors.append(f"{state.name} was left out: {error}")
    return states


def _with_state(name: str, result: object) -> object:
    return {"state": name, **json.loads(to_json(result))} if name else result
