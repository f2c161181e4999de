"""Every page's links, commands and examples are real."""

import re
import shlex
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import click
import pytest

from schedtui.cli.root import root
from tests.support.cli import until
from tests.support.manual import PAGES, ROOT, blocks, quoted, read, section, table

CONTEXT = click.Context(root)
CELERY_APP = """
from celery import Celery

app = Celery("shop", broker="redis://localhost", backend="redis://localhost")
app.conf.beat_schedule = {"poll-payments": {"task": "shop.tasks.poll_payments", "schedule": 300}}
"""


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def options(command):
    return {name for each in command.params for name in each.opts}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_exist(page):
    for link in re.findall(r"\]\(([^)]+)\)", prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = (ROOT / page).parent / path if path else ROOT / page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    lines = quoted(prose(page)) + "".join(blocks(read(page), "sh")).splitlines()
    for line in lines + re.findall(r"^\$ (.*)", read(page), re.MULTILINE):
        if line.startswith("schedtui "):
            words = shlex.split(re.sub(r"--(schedule|state) \S+", "", line.partition(" -- ")[0]), comments=True)[1:]
            name = next((word for word in words if not word.startswith(("-", "["))), None)
            command = root.get_command(CONTEXT, name) if name else root
            assert command, line
            assert {word for word in words if word.startswith("--")} <= options(command) | options(root), line


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[^)]+)\)", section("README.md", "Manual")))
    assert listed == {page for page in PAGES if page.startswith("docs/")}


def test_the_architecture_names_every_folder():
    rows = table(section("docs/architecture.md", "Folders"))
    packages = [
        str(file.parent.relative_to(top))
        for top in (ROOT / "engine/schedtui_engine", ROOT / "schedtui")
        for file in top.glob("*/**/__init__.py")
    ]
    at_the_top = ["tests", "benchmarks", "examples", "screenshots", "scripts", "docs"]
    assert sorted(row[0].strip("`") for row in rows) == sorted(packages + at_the_top)
    assert all((ROOT / name).is_dir() for name in at_the_top)


@pytest.mark.parametrize("page", ["tasks", "catch-up", "deploys", "application", "migrating"])
def test_every_schedule_loads(site, page):
    schedules = [each for each in blocks(read(f"docs/{page}.md"), "python") if "= Schedule(" in each]
    assert schedules
    (site.folder / "shop").mkdir()
    (site.folder / "shop/celery.py").write_text(CELERY_APP)
    with closing(sqlite3.connect(site.folder / "shop.db", isolation_level=None)) as shop:
        shop.execute("CREATE TABLE customers AS SELECT 7 AS id, 'Asia/Tokyo' AS zone")
    for source in schedules:
        assert site.write(source, header="").ask("list")


def test_the_crontab_loads(site):
    (site.folder / "jobs.cron").write_text(*blocks(read("docs/migrating.md"), "crontab"))
    assert [task["name"] for task in site.ask("list", "--schedule", "jobs.cron")] == ["backup", "upload"]


def test_the_readmes_example_replays_what_twenty_seconds_of_downtime_took(site):
    site.write(*blocks(read("README.md"), "python"), header="")
    for second, slots in (("00", 1), ("20", 5)):
        runner = site.at(f"2026-03-02T10:00:{second}Z").work()
        until(lambda slots=slots: site.statuses() == ["succeeded"] * slots)
        runner.send_signal(signal.SIGINT)
        runner.wait()
    assert [row.trigger for row in site.rows()] == ["scheduled", "catchup", "catchup", "catchup", "scheduled"]


def test_getting_started_tests_pass_on_its_schedule(tmp_path):
    schedule, tests = blocks(read("docs/getting-started.md"), "python")
    (tmp_path / "schedule.py").write_text(schedule)
    (tmp_path / "test_schedule.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout + done.stderr
