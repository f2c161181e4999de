"""Plays lives against the model.

`python -m tests.promises.lives 7/31` cuts the failing life 7/31 down to the steps that matter, and prints them.
"""

import sys
import traceback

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
        return f"{frame.name}:{frame.lineno}", error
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


if __name__ == "__main__":
    setting, steps = life(sys.argv[1])
    steps = shrunk(setting, steps)
    print(setting, *steps, sep="\n")
    play(setting, steps)
