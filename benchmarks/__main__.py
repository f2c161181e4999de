"""Runs the workloads beside their peers and floors, and prints medians and ratios as a Markdown table."""

import argparse
import compileall
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import schedtui
import schedtui_engine
from benchmarks.workloads import PEERS, WORKLOADS

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()
if unknown := set(arguments.workloads) - set(WORKLOADS):
    parser.error(f"no such workload: {', '.join(unknown)}")

for package in (schedtui, schedtui_engine):
    compileall.compile_dir(Path(package.__file__).parent, quiet=1)

samples = defaultdict(lambda: defaultdict(list))
with tempfile.TemporaryDirectory() as folder:
    for number in range(1, arguments.rounds + 1):
        for name in arguments.workloads or WORKLOADS:
            print(f"round {number}: {name}", file=sys.stderr)
            for (row, column), figure in WORKLOADS[name](folder).items():
                samples[row][column].append(figure)

columns = ["schedtui", *PEERS]
print(f"| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
for row, figures in samples.items():
    medians = {column: statistics.median(each) for column, each in figures.items()}
    ours = medians.pop("schedtui")
    cells = {column: f"{each:.3g} ({ours / each:.2f}×)" if each else "0" for column, each in medians.items()}
    print(f"| {row} | {ours:.3g} | {' | '.join(cells.get(column, '') for column in PEERS)} |")
