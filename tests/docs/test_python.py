"""The Python reference has the real methods, with their real parameters and defaults."""

import ast
import inspect
import re

import pytest

import schedtui
from schedtui import Client, Run, Schedule, events, testing
from schedtui_engine.api.events import RunEvent
from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.crontab import options
from tests.support.manual import quoted, read, section, table

PAGE = "docs/python.md"


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def entries(heading, column=0):
    """Each name in that column, with its parameters if it is a call."""
    cells = [each for row in table(section(PAGE, heading)) for each in quoted(row[column])]
    return {name: rest.removesuffix(")") for name, _, rest in (cell.partition("(") for cell in cells)}


def assert_is_the_signature(written, function):
    real = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    words = [word.partition("=") for word in written.split(", ") if word]
    assert [name.lstrip("*") for name, _, _ in words] == [each.name for each in real], function
    for (_, _, default), parameter in zip(words, real, strict=True):
        assert not default or ast.literal_eval(default) == parameter.default, function


@pytest.mark.parametrize(
    ("kind", "sections"),
    [
        (Schedule, [("The schedule", 0)]),
        (TaskBuilder, [("Timing", 1), ("Other methods of a task", 0)]),
        (Client, [("Client", 0)]),
    ],
)
def test_every_method_is_there_with_its_parameters(kind, sections):
    written = {name: words for each in sections for name, words in entries(*each).items() if name.islower()}
    assert written.keys() == public(kind)
    for name, words in written.items():
        assert_is_the_signature(words, getattr(kind, name))


def test_the_run_has_what_is_written():
    written = entries("The run")
    methods = {
        name for name in vars(Run) if isinstance(vars(Run)[name], property) or inspect.isfunction(vars(Run)[name])
    }
    assert (methods & public(Run)) - {"variables"} <= written.keys() <= public(Run)
    variables = set(Run(id="a", task="b", slot=0).variables()) - {"SCHEDTUI_RUN"}
    assert set(re.findall(r"`(SCHEDTUI_\w+)`", section(PAGE, "The run"))) == variables


def test_every_event_is_there_with_its_fields():
    written = {row[0].strip("`"): quoted(row[2]) for row in table(section(PAGE, "Events"))}
    inherited = RunEvent.__struct_fields__
    assert written == {
        name: [field for field in getattr(events, name).__struct_fields__ if field not in inherited]
        for name in events.__all__
    }


def test_every_name_of_the_package_is_there():
    names = {name for name in dir(schedtui) if name[0].isupper() and not name.isupper()} | {"embedded", "current_run"}
    text = read(PAGE) + read("docs/application.md")
    assert [name for name in names if not re.search(rf"\b{name}\b", text)] == []


def test_the_testing_calls_are_the_real_ones():
    written = entries("Testing")
    assert written.keys() == public(testing.LoadedSchedule) | {"load_schedule", "make_run"}
    for name in written.keys() - {"names"}:
        assert_is_the_signature(written[name], getattr(testing, name, None) or getattr(testing.LoadedSchedule, name))


def test_every_word_of_a_crontab_comment_is_there():
    rows = table(section("docs/migrating.md", "Words in a `# schedtui:` comment"))
    written = {"".join(word.partition("=")[:2]) for row in rows for word in quoted(row[0])}
    assert written == {*options._ALONE, *(f"{word}=" for word in (*options._WITH_VALUE, "format"))}
