import re
from pathlib import Path

import click
import pytest

from schedtui.cli.root import root
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition import limits
from schedtui_engine.model.ledger import Source, Status
from schedtui_engine.operations.actions import audit, backfill

PROJECT = Path(__file__).parents[2]
REFERENCE = (PROJECT / "docs/reference.md").read_text()
CONTEXT = click.Context(root)


def table(heading):
    section = REFERENCE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = [re.split(r" (?<!\\)\| ", line[2:-2]) for line in section.splitlines() if line.startswith("| ")]
    return rows[1:]


def options(command):
    return {name for each in command.params for name in each.opts if name.startswith("--")}


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_every_setting_is_there_with_its_default():
    defaults = {name.strip("`"): default for name, default, _ in table("Settings")}
    assert list(defaults) == list(Settings.__struct_fields__)
    assert all(defaults[name] == f"`{str(value).lower()}`" for name, value in Settings().rules.items())


def test_every_command_is_there_with_exactly_its_options():
    shared = options(root) - {"--read-only", "--version"}
    commands = {name: root.get_command(CONTEXT, name) for name in root.list_commands(CONTEXT)} | {"schedtui": root}
    written = {row[0].strip("`").split()[0]: set(re.findall(r"--[a-z][a-z-]*", row[0])) for row in table("Commands")}
    assert written == {name: options(command) - shared for name, command in commands.items()}
    assert all(f"`{option}`" in REFERENCE for option in shared)


@pytest.mark.parametrize("name", root.list_commands(CONTEXT))
def test_help_has_examples_that_use_real_options(app, name):
    examples = re.findall(rf"^  schedtui (?:--headless )?{name}\b([^>&\n]*)", app.call(name, "--help").out, re.M)
    assert examples
    assert set(re.findall(r"--[a-z][a-z-]*", " ".join(examples))) <= options(root.get_command(CONTEXT, name))


def test_json_has_the_fields_that_are_written(shop):
    shop.call("pause", "feed")
    shop.at("2026-03-02T10:45:00Z").call("heartbeat")
    shapes = {name.strip("`"): set(re.findall(r"\w+", shape)) for name, shape in table("JSON")}
    for words in (["list"], ["ledger"], ["dry-run"], ["status"], ["why", "feed"], ["outages"], ["servers"], ["audit"]):
        assert keys_in(shop.ask(*words, code=None)) == shapes[words[0]]
    assert all(f"`{word}`" in REFERENCE for word in (*Status, *Source))


def test_metrics_are_those_written_and_the_example_rules_use_no_other(shop):
    real = {sample["name"] for sample in shop.ask("metrics")}
    assert {name for row in table("Metrics") for name in re.findall(r"schedtui_\w+", row[0])} == real
    used = set(re.findall(r"schedtui_\w+", (PROJECT / "examples/prometheus/alerts.yml").read_text()))
    assert used
    assert used <= real


def test_limits_are_the_real_ones():
    written = {what: int(re.search(r"\d[\d,]*", limit)[0].replace(",", "")) for what, limit in table("Limits")}
    assert written["Tasks in a schedule"] == limits.TASKS
    assert written["A schedule file"] * 1_000_000 == limits.FILE_BYTES
    assert written["A task's name"] == limits.NAME_LENGTH
    assert written["A reason"] == audit.MAX_REASON
    assert written["Slots in one `backfill`"] == backfill.MAX_SLOTS
