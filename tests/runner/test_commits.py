"""Which steps share a commit."""

import asyncio
from types import SimpleNamespace

import pytest

from schedtui_engine.runner import commits as commits_module
from schedtui_engine.runner.commits import Commits


@pytest.mark.parametrize(("seconds", "batches"), [(0.001, [["a"], ["b", "c"]]), (5, [["a"], ["b"], ["c"]])])
def test_steps_wait_again_for_jobs_that_were_only_late_and_not_for_long_ones(monkeypatch, seconds, batches):
    written, jobs = [], {"slower"}
    context = SimpleNamespace(recorder=SimpleNamespace(write=lambda steps: written.append(steps) or steps))

    async def serve():
        commits = Commits(context, lambda: None, jobs)
        await commits.write("a")
        for name in ("_LINGER", "_LONGEST_LINGER"):
            monkeypatch.setattr(commits_module, name, 4)
        jobs.remove("slower")
        commits.note_end("slower", seconds)

        jobs.add("next")
        second = commits.write("b", alone=True)
        jobs.remove("next")
        await asyncio.gather(second, commits.write("c"))
        commits.close()

    asyncio.run(serve())
    assert written == batches


def test_step_that_came_during_a_commit_waits_for_the_jobs_that_the_commit_starts(monkeypatch):
    written, jobs = [], {"long"}
    context = SimpleNamespace(recorder=SimpleNamespace(write=lambda steps: written.append(steps) or steps))

    async def serve():
        commits = Commits(context, lambda: None, jobs)
        monkeypatch.setattr(commits_module, "_LINGER", 0)
        first, second = commits.write("a", alone=True), commits.write("b")
        monkeypatch.setattr(commits_module, "_LINGER", 600)
        await first
        jobs.add("short")
        await asyncio.sleep(0)
        jobs.remove("short")
        await asyncio.gather(second, commits.write("c"))
        commits.close()

    asyncio.run(serve())
    assert written == [["a"], ["b", "c"]]
