"""The command, with its clock set ahead by some seconds, so that a benchmark need not wait for a whole minute."""

import sys
import time

from schedtui.cli import main
from schedtui_engine.base.clock import Clock


class ShiftedClock(Clock):
    of_the_store = None

    def __init__(self, seconds):
        self.seconds = seconds

    def now(self):
        return time.time() + self.seconds


if __name__ == "__main__":
    sys.exit(main(clock=ShiftedClock(float(sys.argv.pop(1)))))
