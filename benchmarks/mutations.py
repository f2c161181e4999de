"""Breaks the engine on purpose, one way at a time, and sees the test that guards against it fail.

    python -m benchmarks.mutations [WORD ...]

Each break is made in a temporary copy of the tree. Words choose the mutations whose names contain one.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.breaks import MUTATIONS, Mutation

ROOT = Path(__file__).parent.parent
ENGINE = "engine/schedtui_engine"
QUICK_STORES = "not postgres and not pgbouncer and not mysql"


@cache
def _tests() -> list[str]:
    return [
        f"{file.relative_to(ROOT)}::{name}"
        for file in sorted(ROOT.glob("tests/**/test_*.py"))
        for name in re.findall(r"^def (test_\w+)", file.read_text(), re.MULTILINE)
    ]


def guards(mutation: Mutation) -> list[str]:
    return [test for test in _tests() if mutation.test in test]


def stale(mutations: list[Mutation]) -> list[str]:
    """The names of those that do not match exactly one place in the source, and one test."""
    return [
        each.name
        for each in mutations
        if (ROOT / ENGINE / each.file).read_text().count(each.old) != 1 or len(guards(each)) != 1
    ]


def first_failure(copy: Path, tests: list[str]) -> str | None:
    options = "-xq", "--tb=no", "--timeout=60", "-p", "pytest_timeout", "-k", QUICK_STORES
    result = _python(copy, "-m", "pytest", *options, *tests)
    if failed := re.search(r"^FAILED (\S+)", result.stdout, re.MULTILINE):
        return failed[1]
    if result.returncode:
        sys.exit(f"The tests did not run:\n{result.stdout}{result.stderr}")
    return None


def _python(copy: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    environ = os.environ | {
        "PYTHONPATH": f"{copy}{os.pathsep}{copy / 'engine'}",
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=copy, env=environ, capture_output=True, text=True, check=False)


def _copy_tree(copy: Path) -> None:
    for folder in ("engine", "schedtui", "tests"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", copy)
    imported = _python(copy, "-c", "import schedtui_engine; print(schedtui_engine.__file__)").stdout
    if not imported.startswith(str(copy)):
        sys.exit(f"The copy's engine is not the one that Python imports: {imported}")


def main(words: list[str]) -> int:
    chosen = [each for each in MUTATIONS if not words or any(word in each.name for word in words)]
    if not chosen:
        sys.exit("No mutation has such a name.")
    if names := stale(chosen):
        sys.exit(f"These no longer match exactly one place and one test: {', '.join(names)}")
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        _copy_tree(copy)
        if failure := first_failure(copy, sorted({test for each in chosen for test in guards(each)})):
            sys.exit(f"{failure} fails with nothing broken.")
        for number, mutation in enumerate(chosen):
            file = copy / ENGINE / mutation.file
            sound = file.read_text()
            file.write_text(sound.replace(mutation.old, mutation.new))
            os.utime(file, (number, number))  # Python trusts bytecode whose source has the same size and second.
            failure = first_failure(copy, guards(mutation))
            file.write_text(sound)
            survivors += failure is None
            print(f"{mutation.name}: {'caught' if failure else 'SURVIVED'}", flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} were caught.")
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
