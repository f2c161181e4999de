import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import psycopg
import pytest

from tests.support.site import Site

EXAMPLES = Path(__file__).parents[2] / "examples"


class InstalledSite(Site):
    """A site that runs on another environment's interpreter."""

    def __init__(self, folder, python, **options):
        super().__init__(folder, **options)
        self.python = str(python)

    def command(self, *args):
        return [self.python, *super().command(*args)[1:]]


@pytest.fixture(scope="session")
def environment_with(tmp_path_factory):
    """Gives the interpreter of an environment that has only these arguments of `pip install`."""

    @cache
    def make(requirements):
        venv, uv = tmp_path_factory.mktemp("venv"), [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
        install = [*uv, "pip", "install", "--python", venv, "--refresh-package", "schedtui", *requirements]
        subprocess.run(install, cwd=EXAMPLES / "crontab", check=True)  # `../..` is the same from every example.
        return venv / "bin/python"

    return make


@pytest.fixture
def example(tmp_path, environment_with):
    """Gives a copy of an example, in an environment that has only what its README installs."""

    def copy(name, **options):
        readme = EXAMPLES / name / "README.md"
        lines = re.findall(r"^pip install (.*)", readme.read_text(), re.MULTILINE) if readme.exists() else ["../.."]
        python = environment_with(tuple(shlex.split(" ".join(lines), comments=True)))
        shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("out", ".schedtui"))
        site = InstalledSite(tmp_path / name, python, **options)
        site.env.pop("PYTHONDONTWRITEBYTECODE", None)  # uv compiles nothing, so each process would compile it all.
        return site

    return copy


@pytest.fixture
def database(postgres_server, prefix):
    """The URL of an empty PostgreSQL database."""
    with psycopg.connect(postgres_server.url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {prefix}")
    return f"{postgres_server.url.rpartition('/')[0]}/{prefix}"
