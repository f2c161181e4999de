"""The reference has the real settings, commands, JSON, metrics, columns and limits."""

import re
import sqlite3
from contextlib import closing

import click
import pytest

from schedtui.cli.root import root
from schedtui.presentation import forecasts, results
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition import limits
from schedtui_engine.model import params
from schedtui_engine.model.ledger import Source, Status
from schedtui_engine.operations.actions import audit, backfill
from schedtui_engine.operations.queries import forecast, report
from schedtui_engine.planning.deploys import ChangeKind
from schedtui_engine.processes import dynamic, loader
from schedtui_engine.runner import output
from schedtui_engine.state import pruning
from tests.support.manual import PAGES, quoted, read, section, table

PAGE = "docs/reference.md"
CONTEXT = click.Context(root)
SHOP = """
    schedule.exec("echo dumped").name("backup").every_ten_minutes().replay_on_catchup()
    schedule.exec("echo warm").name("cache").every_ten_minutes()
    schedule.exec("true").name("feed").hourly_at(30).replay_on_catchup()
"""


@pytest.fixture
def shop(site):
    site.write(SHOP).call("run")
    return site


def rows(heading):
    return table(section(PAGE, heading))


def options(command):
    names = {name for each in command.params if not getattr(each, "hidden", False) for name in each.opts}
    return {name for name in names if "--" in name} - {"--from", "--to"}  # One sentence has these for all commands.


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*(keys_in(each) for key, each in value.items() if key not in ("counts", "tasks")))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def fields(*kinds):
    return {name for kind in kinds for name in kind.__struct_fields__}


def test_every_setting_is_there_with_its_default():
    defaults = {name.strip("`"): default for name, default, _ in rows("Settings")}
    assert list(defaults) == list(Settings.__struct_fields__)
    assert all(defaults[name] == f"`{str(value).lower()}`" for name, value in Settings().rules.items())


def test_defaults_that_other_pages_mention_are_the_real_ones():
    rules = Settings().rules
    mentions = re.findall(r"`(\w+)`\s\(([\d,]+)\)", "".join(map(read, PAGES)))
    assert mentions
    assert [(name, value) for name, value in mentions if int(value.replace(",", "")) != rules[name]] == []


def test_every_command_is_there_with_exactly_its_options():
    shared = {"--schedule", "--name", "--per-host", "--state", "--prefix", "--environment", "--host"}
    shared |= {"--headless", "--json"}
    commands = {name: root.get_command(CONTEXT, name) for name in root.list_commands(CONTEXT)} | {"schedtui": root}
    written = {row[0].strip("`").split()[0]: set(re.findall(r"--[a-z][a-z-]*", row[0])) for row in rows("Commands")}
    assert written == {name: options(command) - shared for name, command in commands.items()}
    assert shared <= options(root) & set(quoted(section(PAGE, "Commands")))


@pytest.mark.parametrize("name", root.list_commands(CONTEXT))
def test_help_has_examples_that_use_real_options(site, name):
    examples = re.findall(rf"^  schedtui (?:--headless )?{name}\b([^>&\n]*)", site.call(name, "--help").out, re.M)
    assert examples
    real = {word for each in root.get_command(CONTEXT, name).params for word in each.opts}
    assert set(re.findall(r"--[a-z][a-z-]*", " ".join(examples))) <= real


def test_every_status_and_source_is_there():
    assert {row[0].strip("`") for row in rows("Statuses")} == set(Status)
    assert set(Source) <= set(quoted(section(PAGE, "Statuses")))


def test_json_has_the_fields_that_are_written(shop):
    shapes = {name.strip("`"): set(re.findall(r"\w+", quoted(shape)[0])) for name, shape in rows("JSON")}
    shapes = {name: (words | shapes["ledger"]) - {"ROW"} if "ROW" in words else words for name, words in shapes.items()}

    def check(*words):
        assert keys_in(shop.ask(*words, code=None)) == shapes.pop(words[0]), words

    rehearsal = fields(forecasts.RehearsalInfo, forecasts.ReplayInfo, forecasts.SlotsInfo)
    rehearsal |= fields(forecasts.CutShortInfo, forecasts.DeadlineInfo)
    assert shapes.pop("dry-run --down") | shapes["dry-run"] == rehearsal
    assert shapes.pop("locks") == fields(results.LockInfo)
    assert shapes.pop("logs --grep") == fields(results.MatchInfo)
    assert shapes.pop("deadlines") == fields(results.OutlookInfo)
    assert shapes.pop("status --all") == fields(results.StateInfo)
    assert shapes.pop("ack") == fields(results.AckInfo)
    assert set(ChangeKind) <= shapes["audit"]
    shapes["audit"] -= set(ChangeKind)
    check("pause", "feed")
    shop.at("2026-03-02T10:45:00Z").call("heartbeat")
    for words in ("list", "ledger", "dry-run", "status", "why feed", "logs backup", "outages", "servers", "audit"):
        check(*words.split())
    for words in ("report --from 1h", "check", "run", "continue feed", "restored"):
        check(*words.split())
    shop.write(SHOP.replace("echo warm", "echo hot"))
    check("diff")
    assert shapes == {}


def test_metrics_are_those_written(shop):
    real = {sample["name"] for sample in shop.ask("metrics")}
    assert {name for row in rows("Metrics") for name in quoted(row[0])} == real


def test_the_view_has_the_columns_that_are_written(shop):
    with closing(sqlite3.connect(shop.state[0])) as database:
        real = {column[0] for column in database.execute("SELECT * FROM schedtui_runs").description}
    assert {name for row in rows("The SQL view") for name in quoted(row[0])} == real


def test_limits_are_the_real_ones():
    written = {what: int(re.search(r"\d[\d,]*", limit)[0].replace(",", "")) for what, limit in rows("Limits")}
    assert written == {
        "Tasks in a schedule, or in one dynamic source": limits.TASKS,
        "A schedule file or crontab": limits.FILE_BYTES / 1_000_000,
        "Loading a schedule": loader.LOAD_SECONDS,
        "One call of a dynamic source": dynamic.SOURCE_SECONDS,
        "A task's name, or a cron expression": limits.NAME_LENGTH,
        "A command, argument or variable": limits.TEXT_LENGTH,
        "A param's text": params.TEXT_LENGTH,
        "Dates in one `except_on`": limits.EXCEPTED_DAYS,
        "Variables in a crontab": limits.VARIABLES,
        "A `--reason`": audit.MAX_REASON,
        "Slots in one `backfill`": backfill.MAX_SLOTS,
        "A rehearsal's length, and how far ahead it or a `diff` looks": forecast.MOST_DAYS,
        "The period of a `report`": report.LONGEST_DAYS,
        "Stored output of one run": output.HEAD / 2**10,
        "Stored output of one task": pruning.OUTPUT_BUDGET / 2**20,
    }
