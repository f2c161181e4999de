"""Breaks the engine on purpose, one way at a time, and sees a test fail for each.

    python -m benchmarks.mutations [WORD ...]

Each break is made in a temporary copy of the tree. Words choose the mutations whose names contain one.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
ENGINE = "engine/schedtui_engine"
# The quickest first. A run ends at its first failure.
SUITES = (
    ["tests/planning", "tests/controls", "-k", "not redis and not postgres and not pgbouncer and not mysql"],
    ["tests/planning/test_servers.py", "-k", "redis"],
    ["tests/promises/test_every_moment.py", "tests/promises/test_promises.py"],
)


class Mutation(NamedTuple):
    name: str
    file: str
    old: str
    new: str


def _in(file: str, *breaks: tuple[str, str, str]) -> list[Mutation]:
    return [Mutation(name, file, old, new) for name, old, new in breaks]


MUTATIONS = [
    *_in(
        "planning/cursors.py",
        ("a slot starts early", "if due > now:", "if due > now + 60:"),
        ("a late slot is missed", "too_old = now - min_gap", "too_old = now - 1"),
        ("jitter reorders slots", "due = max(due, task.start_of(slot))", "due = task.start_of(slot)"),
        ("a missed slot is not owed", "owed=task.replay is not None", "owed=False"),
        ("a pause skips tagged slots", "Status.MISSED if task.replay else Status.SKIPPED", "Status.SKIPPED"),
        ("older sub-minute slots vanish", "missed_before, young = young[-1], young[-1:]", "young = young[-1:]"),
        ("catch-up passes young slots", "following = young[0]", "pass"),
        ("a stretch covers others' slots", "rows.around(stretch, taken,", "rows.around(stretch, (),"),
        ("a slot in a stretch is claimed", "if young and crowded else ()", "if False else ()"),
        ("two timings race", "draft.changes.put(other)", "pass"),
        ("a stretch grows over a gap", " and part.timing.first(before.through + 1) == part.slot", ""),
        ("history is replayed", "missed_from < history_ends:", "False:"),
    ),
    *_in(
        "planning/catch_up.py",
        ("a pass has no cap", "if len(claimed) == cap:", "if False:"),
        ("peeling loses a slot", "slot + 1, END_OF_TIME", "slot + 3601, END_OF_TIME"),
        ("replays are out of order", "draft.in_running_order(this_pass.replays)", "this_pass.replays"),
        ("two passes share a task", "row.is_replay and (row.owner or row.request)", "False"),
        ("a pass ignores a pause", "        return hold.reason\n", "        pass\n"),
        ("a retry does not wait", "row.retry_at and row.retry_at > draft.now", "False"),
        ("a claimed row is claimed again", "if row.owed and not row.owner)", "if row.owed)"),
        ("latest_only drops the newest", "max(row.through for row in owed)", "int(draft.now)"),
        ("within drops what was left waiting", "if not left_waiting(row) and row.source", "if row.source"),
        ("within drops a backfill", " and row.source is not Source.BACKFILL]", "]"),
        ("a replay is early", "if row.slot > draft.now:", "if False:"),
    ),
    *_in(
        "planning/attempts.py",
        (
            "one attempt too many",
            "len(row.attempts) < row.attempt_limit",
            "len(row.attempts) <= row.attempt_limit",
        ),
        ("giving up is silent", "given_up=failed and not owed and row.attempt_limit > 0", "given_up=False"),
        ("an interrupted run succeeds", "if row.told_to_stop and", "if False and"),
        ("a late result replaces a newer attempt", "len(stored.attempts) != len(running.attempts) or ", ""),
        ("a late result undoes a resolve", " or stored.status is Status.RESOLVED:", ":"),
        ("a lock drops a tagged slot", "(tagged or asked_for or", "(asked_for or"),
    ),
    *_in(
        "planning/reaping.py",
        ("a lease never lapses", "store_now < lease.expires_at", "True"),
        ("a lease lapses early", "store_now < lease.expires_at", "store_now + 100 < lease.expires_at"),
        ("a live process loses its lease on SQLite", "(process_runs is True and not shared) or ", ""),
        ("a dead process keeps its lease", "if process_runs is False:", "if False:"),
        ("no reprieve after the store was away", "snapshot.shared and store_was_away and", "False and"),
        ("a reprieve never ends", " and not lease.reprieved", ""),
        ("a dead runner keeps its line", 'draft.put(row, owner="")', "pass"),
        ("a dead runner keeps its lock", "lock.owner not in alive or ", ""),
        ("a lost run succeeds", "replace(running, status=Status.LOST", "replace(running, status=Status.SUCCEEDED"),
    ),
    *_in(
        "state/recorder.py",
        ("a row that is another's starts", "row.owner == self._lease_holder.id and row.status", "row.status"),
        ("a start does not renew the lease", "self._lease_holder.ensure(self._store)", "pass"),
        ("a held lock is taken", "if held and not releasing and", "if False and"),
        (
            "another's lock is released",
            "self._store.get(Lock, lock.id) == lock",
            "(lock := self._store.get(Lock, lock.id))",
        ),
        ("in_order is ignored in a line", "if other.slot < row.slot and", "if False and"),
    ),
    *_in(
        "lease_holder.py",
        ("a lease is never renewed", "if self._until_renewal() <= 0:", "if self._renewed is None:"),
        ("a renewal keeps the reprieve", '"reprieved": False', '"reprieved": lease.reprieved'),
    ),
    *_in(
        "survey.py",
        (
            "a claim that lost is carried out",
            "            return made\n\n\ndef _read",
            "        return made\n\n\ndef _read",
        ),
    ),
    *_in("store/contract.py", ("a lost reply is a conflict", "changes.in_doubt and self._holds(changes)", "False")),
    *_in("planning/rewind.py", ("a correction forgets runs", "if row.attempts or row.is_extra", "if row.is_extra")),
    *_in("planning/publishing.py", ("a re-timing loses the gap", "start = max(inherited or", "start = max(0 or")),
    *_in("state/pruning.py", ("pruning takes what is owed", "if not row.unsettled and ", "if ")),
]


def first_failure(copy: Path) -> str | None:
    for suite in SUITES:
        result = _python(copy, "-m", "pytest", "-xq", "--tb=no", "--timeout=120", "-p", "pytest_timeout", *suite)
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
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        _copy_tree(copy)
        if stale := [each.name for each in chosen if (copy / ENGINE / each.file).read_text().count(each.old) != 1]:
            sys.exit(f"These no longer match exactly one place: {', '.join(stale)}")
        if failure := first_failure(copy):
            sys.exit(f"{failure} fails with nothing broken.")
        for number, mutation in enumerate(chosen):
            file = copy / ENGINE / mutation.file
            sound = file.read_text()
            file.write_text(sound.replace(mutation.old, mutation.new))
            os.utime(file, (number, number))  # Python trusts bytecode whose source has the same size and second.
            failure = first_failure(copy)
            file.write_text(sound)
            survivors += failure is None
            print(f"{mutation.name}: {failure or 'SURVIVED'}", flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} were caught.")
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
