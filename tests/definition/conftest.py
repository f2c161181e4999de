import sys
import textwrap
from datetime import UTC, datetime

import pytest

from schedtui import Run
from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition.loading import load

NOW = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
HEADER = (
    "import sys; from datetime import *; from schedtui import Run, Schedule; from schedtui.events import *; "
    "s = Schedule()\n"
)


class Project:
    """A folder of user's files. The header shares no line with the body, which so starts at line 2."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    def load_file(self, name, environment="production", host="web1"):
        return load(str(self.folder / name), environment=environment, host=host, now=NOW)

    def load(self, body, name="schedule.py", **where):
        self.write(name, HEADER + textwrap.dedent(body).lstrip("\n"))
        return self.load_file(name, **where)

    def task(self, body, **where):
        (task,) = self.load(body, **where).release.tasks
        return task

    def definition(self, body):
        (definition,) = self.load(body).definitions.values()
        return definition

    def refusal(self, body=None, name="schedule.py"):
        with pytest.raises(LoadError) as caught:
            self.load_file(name) if body is None else self.load(body, name)
        return str(caught.value).replace(f"{self.folder}/", "")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield Project(tmp_path)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def run():
    return Run(id="r1", task="t", slot=int(NOW), timezone="Europe/London")
