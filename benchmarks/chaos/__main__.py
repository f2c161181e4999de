"""`python -m benchmarks.chaos redis`. It exits 1 on a violation, and then keeps the journal and the logs."""

import shutil
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.chaos import takeover, trial
from tests.support.servers import MysqlServer, PostgresServer, RedisServer, Server

SERVERS = {"redis": RedisServer, "postgres": PostgresServer, "mysql": MysqlServer}
_SHOWN = 10


@click.command(context_settings={"show_default": True})
@click.argument("store", type=click.Choice(list(SERVERS)))
@click.option("--seed", default=1, help="Decides every fault.")
@click.option("--seconds", type=click.IntRange(1, 3600), default=280, help="How long the faults go on.")
@click.option("--faults", "count", type=click.IntRange(0, 2000), default=120)
@click.option("--extra", type=click.IntRange(0, 200), default=15, help="Quick tasks; the crowd is ten times that.")
@click.option("--reuse", is_flag=True, help="Give every task reuse_worker().")
@click.option("--break-claim", is_flag=True, help="Run a broken engine, to see the checker fail.")
@click.option("--takeover", "times_takeover", is_flag=True, help="Only time the takeover of a dead server's run.")
def main(store: str, break_claim: bool, times_takeover: bool, reuse: bool, **size: int) -> None:
    """Five runners on one private STORE, under faults."""
    folder = Path(tempfile.mkdtemp(prefix="schedtui-chaos-"))
    with SERVERS[store]() as server:
        if times_takeover:
            passed = _time_takeover(server, folder)
        else:
            passed = _report(trial.run(server, folder, broken=break_claim, reuse=reuse, **size))
    if not passed:
        sys.exit(f"The journal and the logs are in {folder}")
    shutil.rmtree(folder)


def _time_takeover(server: Server, folder: Path) -> bool:
    waits = sorted(takeover.measure(server, folder))
    print(f"started again after {', '.join(f'{wait:.1f}' for wait in waits)} s; the target is {takeover.TARGET} s")
    return waits[-1] <= takeover.TARGET


def _report(verdict: trial.Verdict) -> bool:
    print(f"{verdict.slots} slots, {verdict.starts} starts, {verdict.replies_dropped} replies dropped")
    for name, counts in (("faults", verdict.faults), ("attempts", verdict.attempts)):
        print(f"{sum(counts.values())} {name}:", ", ".join(f"{n} {kind}" for kind, n in sorted(counts.items())))
    print(f"{sum(map(len, verdict.violations.values()))} violations")
    for rule, found in verdict.violations.items():
        print(f"{rule}: {len(found)}", *found[:_SHOWN], sep="\n  ")
    return not verdict.violations


if __name__ == "__main__":
    main()
