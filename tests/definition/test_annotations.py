"""Annotations that name what only type checkers import. From Python 3.14 they need no quotes."""

import re
import sys

from tests.support.site import Site

SCHEDULE = """
from typing import TYPE_CHECKING
from schedtui import Schedule
from schedtui.events import TaskFinished

if TYPE_CHECKING:
    from decimal import Decimal
    from schedtui import Run, Tasks
    from schedtui.events import Event

schedule = Schedule()

class Shop:
    name = "shop"

    def method(self, run: <Run>) -> <Decimal>:
        print(run.task)

def function(amount: <Decimal>, run: <Run>, shop: Shop) -> <Decimal>:
    print(run.task if (amount, shop.name) == (5, "shop") else "wrong")

def allowed(run: <Run>) -> bool:
    return run.attempt == 1

schedule.provide(Shop, Shop)
with schedule.group().every_minute().when(allowed):
    schedule.call(function, 5).name("function")
    schedule.call(Shop().method).name("method")

@schedule.listen(TaskFinished)
def hear(event: <Event>) -> None: ...

@schedule.dynamic
def source(tasks: <Tasks>) -> None:
    def inner(run: <Run>) -> <Decimal>:
        print(run.task)

    tasks.call(inner).name("inner").every_minute()
"""


def test_they_load_and_the_run_is_still_passed(tmp_path):
    with Site(tmp_path) as site:
        site.write(re.sub(r"<(\w+)>", r"\1" if sys.version_info >= (3, 14) else r'"\1"', SCHEDULE), header="")
        site.run("run")
        names = ["function", "method", "inner"]
        assert [site.output(name) for name in names] == [f"{name}\n" for name in names]
