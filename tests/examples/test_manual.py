"""The manual's examples, run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.site import Site

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/catch-up.md"])
def test_schedule_loads(tmp_path, page):
    site = Site(tmp_path)
    (schedule,) = blocks(page, "python")
    assert len(site.write(schedule, header="").json("list")) == len(
        re.findall(r"schedule\.(exec|call|command)\(", schedule)
    )


def test_getting_started_tests_pass_on_its_schedule(tmp_path):
    schedule, tests = blocks("docs/getting-started.md", "python")
    (tmp_path / "schedule.py").write_text(schedule)
    (tmp_path / "test_schedule.py").write_text(tests)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout


def test_restoring_a_backup_as_the_manual_says_repeats_nothing(tmp_path):
    steps = (ROOT / "docs/production.md").read_text().partition("Restore like this:")[2].partition("##")[0]
    commands = [shlex.split(each.replace("TASK", "bill")) for each in re.findall(r"`schedtui ([^`]+)`", steps)]
    with Site(tmp_path) as site:
        site.write("""
            for name in ("bill", "export"):
                schedule.call(note, name).name(name).hourly().replay_on_catchup()
        """)
        site.at("2026-03-02T10:30:00Z").run("run")
        site.at("2026-03-02T13:30:00Z")
        for command in commands:
            site.run(*command)
        assert (len(commands), site.notes()) == (5, [])
        site.run("run")
        assert site.notes() == ["export"] * 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_commands_exist(page):
    from schedtui.cli.root import root

    text = page.read_text()
    links = [link for link in re.findall(r"\]\(([^)#]+)", text) if "://" not in link]
    assert [link for link in links if not (page.parent / link).exists()] == []
    commands = set(re.findall(r"`schedtui ([a-z][a-z-]+)", text))
    assert commands <= set(root.list_commands(None))
