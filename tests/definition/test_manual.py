import re
from pathlib import Path

import pytest

from schedtui import Schedule, events
from schedtui_engine.definition.builder import TaskBuilder
from schedtui_engine.definition.loading import check

DOCS = Path(__file__).parents[2] / "docs"
FILES = {"python": "schedule.py", "crontab": "jobs.cron"}


@pytest.mark.parametrize("page", ["tasks.md", "migrating.md"])
def test_every_example_is_a_schedule_that_loads(project, page):
    examples = re.findall(r"```(python|crontab)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert examples
    for language, source in examples:
        project.write(FILES[language], source)
        check(project.load_file(FILES[language]))


def test_the_reference_has_every_method_and_event():
    page = (DOCS / "tasks.md").read_text()
    names = [name for name in (*dir(TaskBuilder), *dir(Schedule), *events.__all__) if not name.startswith("_")]
    assert [name for name in names if not re.search(rf"`(with )?{name}\b", page)] == []
