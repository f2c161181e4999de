"""The package, installed outside the checkout as users install it."""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support.cli import App

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]
SCHEDULE = """
schedule.exec("tar -cf backup.tar schedule.py").name("backup").every_minute().replay_on_catchup()
schedule.call(print, "hello").name("function").every_minute()
schedule.exec("exit 3").name("fails").every_minute()
"""


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    """What git would have of the working tree."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "source" / name)
    return tmp_path / "source"


def wheel(source):
    run(*UV, "build", "--python", sys.executable, cwd=source)  # The wheel is built from the sdist.
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    identity = ("-c", "user.name=tests", "-c", "user.email=tests@example.com", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "Release")):
        run("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_installed_command_replays_what_downtime_took(tmp_path, source, package):
    venv = tmp_path / "venv"
    run(*UV, "venv", "--python", sys.executable, venv)
    run(*UV, "pip", "install", "--python", venv / "bin/python", package(source), cwd=tmp_path)
    shutil.rmtree(source)
    app = App(tmp_path / "app").write(SCHEDULE).at(time.time() - 600)
    app.run("run", code=1)

    def schedtui(*arguments):
        command = [venv / "bin/schedtui", *arguments]
        return subprocess.run(command, cwd=app.folder, env={"PATH": os.defpath}, capture_output=True, text=True)

    planned = {each["slot"] for each in json.loads(schedtui("dry-run", "--json").stdout)["replays"]}
    assert schedtui("--headless", "run").returncode == 1
    rows = json.loads(schedtui("ledger", "--json").stdout)
    assert len(planned) >= 8
    assert planned <= {each["slot"] for each in rows if (each["source"], each["status"]) == ("catchup", "succeeded")}
    assert schedtui("logs", "function").stdout == "hello\n"

    site_packages = next(venv.glob("lib/*/site-packages"))
    shipped = {path.relative_to(site_packages) for path in site_packages.glob("schedtui*/**/*") if path.is_file()}
    data = [path for path in ROOT.glob("schedtui/**/*") if path.is_file() and "__pycache__" not in path.parts]
    assert {path.relative_to(ROOT) for path in data} | {Path("schedtui_engine/py.typed")} <= shipped
    assert any(path.name == "LICENSE" for path in shipped)


def test_it_fits_into_an_application_that_pins_older_libraries():
    pins = ["celery[redis]==5.5.*", "django-celery-beat==2.9.*", "django==5.2.*", "sqlalchemy==2.0.*", "click==8.1.*"]
    command = [*UV, "pip", "compile", "--python", sys.executable, "--no-header", "--no-annotate", "-"]
    wanted = "\n".join([*pins, f"schedtui[django,celery,postgres] @ {ROOT.as_uri()}"])
    resolved = dict(line.partition("==")[::2] for line in run(*command, input=wanted).splitlines())
    assert Version(resolved["redis"]) < Version("6")


@pytest.mark.parametrize(
    ("extra", "unsafe"), [("postgres", "psycopg==3.2.10"), ("mysql", "pymysql==1.1.2")], ids=["postgres", "mysql"]
)
def test_a_driver_with_a_known_hazard_is_not_accepted(extra, unsafe):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    (driver,) = map(Requirement, extras[extra])
    name, version = unsafe.split("==")
    assert (driver.name, version in driver.specifier) == (name, False)
    assert extra != "mysql" or "rsa" in driver.extras  # MySQL's default login needs it where there is no TLS.
