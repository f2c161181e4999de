"""Plays random histories of a schedule against the invariants and the policy.

python -m tests.promises.lives 7 500    plays the histories 7/0 to 7/499, and names those that fail
python -m tests.promises.lives 7/31     cuts that one down to the steps that matter, and prints it as a stored history
"""

import sys
import traceback
from pathlib import Path

from tests.promises import stored
from tests.promises.checks import check_everything_drains, check_why
from tests.promises.script import Author
from tests.promises.stage import Stage

STEPS = 14


def life(name):
    author = Author(name)
    return author.setting, author.steps(STEPS)


def play(setting, steps):
    stage = Stage(setting)
    with stage.cleanup:
        stage.do(*steps)
        check_why(stage)
        check_everything_drains(stage)
    return stage.model


def failure(setting, steps):
    """The line that fails, and its error."""
    try:
        play(setting, steps)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{Path(frame.filename).name}:{frame.lineno}", error
    return None, None


def shrunk(setting, steps):
    place, _ = failure(setting, steps)
    size = len(steps) // 2
    while size:
        for start in reversed(range(0, len(steps), size)):
            if failure(setting, fewer := steps[:start] + steps[start + size :])[0] == place:
                steps = fewer
        size //= 2
    return steps


def search(seed, count):
    failed = 0
    for name in (f"{seed}/{number}" for number in range(count)):
        place, error = failure(*life(name))
        if place:
            failed += 1
            print(name, place, str(error)[:150], flush=True)
    print(f"{failed} of {count} histories failed")
    return failed


if __name__ == "__main__":
    if sys.argv[2:]:
        sys.exit(search(sys.argv[1], int(sys.argv[2])) > 0)
    setting, steps = life(sys.argv[1])
    steps = shrunk(setting, steps)
    print(stored.text_of(setting, steps))
    play(setting, steps)
