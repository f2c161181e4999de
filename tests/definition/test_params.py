import sys
from datetime import date, datetime

import pytest
from msgspec.structs import replace

from schedtui_engine.api.run import run_of
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.params import as_python, checked
from schedtui_engine.model.transitions import waiting

DECLARED = "params(customer=int, full=False, day=date(2030, 1, 2), rate=1.5, note='', mode=('fast', 'safe'))"
GIVEN = {"customer": "42", "mode": "safe"}
STORED = {"customer": 42, "full": False, "day": "2030-01-02", "rate": 1.5, "note": "", "mode": "safe"}


@pytest.fixture
def task(project):
    return project.task(f"s.exec('x').name('resync').by_hand().{DECLARED}")


@pytest.mark.parametrize(
    ("name", "text", "value", "stored"),
    [
        ("customer", " -7 ", -7, -7),
        ("full", "Yes", True, True),
        ("day", "2031-12-25", date(2031, 12, 25), "2031-12-25"),
        ("rate", "2", 2, 2.0),
        ("note", " $(rm) ", " $(rm) ", " $(rm) "),
    ],
)
def test_text_and_python_values_are_stored_alike(task, name, text, value, stored):
    for given in (text, value):
        found = checked(task, GIVEN | {name: given})
        assert (found, type(found[name])) == (STORED | {name: stored}, type(stored))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer", ["", "4.5", "1_0", "٤", 4.0, True, None, 2**63, "9" * 5000]),
        ("full", ["maybe", 1, None]),
        ("day", ["2030-02-30", "today", datetime(2030, 1, 1), 5]),
        ("rate", ["nan", "1e999", float("inf"), True, 10**400]),
        ("note", ["a\0b", "\udc80", "x" * 10_001, 5]),
        ("mode", ["FAST", "", 0]),
    ],
)
def test_a_value_that_does_not_fit_is_refused(task, name, values):
    for value in values:
        with pytest.raises(BadInput, match=f"^{name} must be .{{,160}}$"):
            checked(task, GIVEN | {name: value})


def test_a_missing_or_undeclared_param_is_refused(task):
    with pytest.raises(BadInput, match="resync needs a value for mode: one of fast, safe"):
        checked(task, {"customer": 1})
    with pytest.raises(BadInput, match=r"resync has no param 'custmer'\. It takes customer, full"):
        checked(task, GIVEN | {"custmer": 1})


def test_a_program_gets_variables(task):
    variables = run_of(waiting(task, 0, params=checked(task, GIVEN)), task).variables()
    assert [variables[f"SCHEDTUI_PARAM_{name}"] for name in ("CUSTOMER", "FULL", "DAY")] == [
        "42",
        "false",
        "2030-01-02",
    ]


@pytest.mark.parametrize("call", ["call(f", "job(f", "call('schedule:f'"])
def test_a_function_gets_keyword_arguments_and_a_slot_the_defaults(project, run, call):
    loaded = project.load(f"""
        seen = []
        def f(team, run: Run, day, full): seen.append((team, run.id, day, full))
        s.{call}, 7).daily().params(day=date(2030, 1, 2), full=False)
    """)
    (task,) = loaded.release.tasks
    for stored in ({}, {"full": True, "dropped_since": 1}):
        loaded.definitions[task.id].work.call(replace(run, params=as_python(task, stored)))
    assert sys.modules["schedule"].seen == [(7, "r1", date(2030, 1, 2), full) for full in (False, True)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("s.exec('x').daily().params(customer=int)", "customer has no default"),
        ("s.exec('x').at_boot().params(mode=('a', 'b'))", "mode has no default"),
        ("s.exec('x').by_hand().params(ids=list)", "must be a type"),
        ("s.exec('x').by_hand().params(ids=[1, 2])", "tuple of choices"),
        ("s.exec('x').by_hand().params(a=None)", "must be a type"),
        ("s.exec('x').by_hand().params(a=())", "must be a type"),
        ("s.exec('x').by_hand().params(a=(1, 'b'))", "must be a type"),
        ("s.exec('x').by_hand().params(a=datetime(2030, 1, 1))", "must be a date"),
        ("s.exec('x').by_hand().params(**{'a-b': 1})", "not a param's name"),
        ("s.exec('x').by_hand().params(sort_key='name', api_token='hunter2')", "api_token looks like a secret"),
        ("s.exec('x').by_hand().params(a=1, A=1)", "differ only in case"),
        ("s.exec('x').by_hand().params(a=1).params(a=2)", "contradicts"),
        ("s.call(lambda: 1).name('n').by_hand().params(a=1)", "does not fit"),
        ("s.call(lambda a: 1, a=2).name('n').by_hand().params(a=1)", "both an argument"),
    ],
)
def test_a_wrong_declaration_names_its_line(project, line, cause):
    message = project.refusal(line)
    assert message.startswith("schedule.py:2: ")
    assert cause in message
