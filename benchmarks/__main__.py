"""Runs the workloads beside their peers and floors, and prints medians and ratios as a Markdown table."""

import argparse
import statistics
import sys
import tempfile
import traceback
from collections import defaultdict

from benchmarks import basics, crowds, scale
from benchmarks.bench import OURS, compile_bytecode

# Each yields rows of figures, and checks that the work was done. Those that are short and vary most get three rounds.
ROUNDS = {
    crowds.functions: 3,
    crowds.own_processes: 1,
    crowds.commands: 1,
    crowds.crontab_crowd: 1,
    crowds.far_store: 1,
    crowds.near_postgres: 1,
    crowds.large_crowd: 1,
    crowds.sleepers: 1,
    crowds.four_servers: 1,
    crowds.celery_jobs: 1,
    basics.cold_tick: 1,
    basics.drain: 3,
    basics.dry_run: 1,
    basics.idle: 1,
    basics.promptness: 1,
    basics.flood: 1,
    basics.crontab: 1,
    scale.dynamic: 1,
    scale.client: 1,
    scale.million_rows: 1,
    scale.upgrade: 1,
    scale.console: 1,
}
WORKLOADS = {each.__name__: each for each in ROUNDS}


def measure(workload, rounds):
    samples = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            for row, figures in workload(folder):
                for name, figure in figures.items():
                    samples[row][name].append(figure)
    for row, figures in samples.items():
        medians = {name: statistics.median(each) for name, each in figures.items()}
        ours = medians.pop(OURS)
        others = (f"{name} {each:.3g}" + (f" ({ours / each:.2f})" if each else "") for name, each in medians.items())
        print(f"| {row} | {ours:.3g} | {', '.join(others)} |", flush=True)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, help="for every workload, in place of its own number")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    compile_bytecode()

    print("| | schedtui | Others, and schedtui's figure as a part of each |\n|---|---|---|", flush=True)
    failed = []
    for name in arguments.workloads or WORKLOADS:
        try:
            measure(WORKLOADS[name], arguments.rounds or ROUNDS[WORKLOADS[name]])
        except Exception:
            traceback.print_exc()
            failed.append(name)
    return f"These failed: {', '.join(failed)}" if failed else 0


sys.exit(main())
