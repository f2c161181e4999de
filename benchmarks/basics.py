"""What every installation does: ticks, catch-up, and waiting."""

import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import psutil

from benchmarks import peers
from benchmarks.bench import OURS, Bench, family, idle_expressions, idle_tasks, last_end, many, megabytes, timed
from schedtui_engine.model.ledger import Status

_IDLE_SECONDS = 60


def typical(action):
    """The median of five times, or of as many as begin within three seconds."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        times.append(timed(action))
    return median(times)


def cold_floor(folder):
    peers.run(folder, "Floor", "cold", 1)
    return typical(partial(peers.run, folder, "Floor", "cold", 1))


def cold_tick(folder):
    for count in (10, 1_000, 10_000):
        bench, expressions = Bench(folder, idle_tasks(count)), "\n".join(idle_expressions(count))
        ticks = {OURS: partial(bench.run, "--headless", "run")}
        for name in ("APScheduler", "DBOS", "Floor"):
            ticks[name] = partial(peers.run, bench.folder, name, "cold", count, text=expressions)
        for tick in ticks.values():  # The first one creates the store.
            tick()
        yield f"A whole tick with nothing due, {count:,} tasks (s)", {name: typical(t) for name, t in ticks.items()}
        assert len(bench.json("list")) == count
        assert bench.json("status")["last_tick"]


def drain(folder):
    bench = Bench(folder, "schedule.call(nothing).every_minute().replay_on_catchup()\n")
    bench.tick_in_the_past(1442 * 60)
    whole = bench.time("catch-up", "--all")
    replays = sorted((row for row in bench.rows() if row.is_replay), key=lambda row: row.slot)
    starts = [row.attempts[0].started_at for row in replays]
    assert len(replays) >= 1440
    assert starts == sorted(starts)
    assert {row.status for row in replays} == {Status.SUCCEEDED}
    others = {name: peers.seconds(folder, name, "drain", 1440) for name in ("DBOS", "Floor")}
    yield "Replaying 1,440 slots, first start to last end (s)", others | {OURS: last_end(replays[:1440]) - starts[0]}
    yield "Replaying 1,440 slots, the whole command (s)", others | {OURS: whole}


def dry_run(folder):
    bench = Bench(folder, many(100, "call(nothing).every_minute().replay_on_catchup()"))
    bench.tick_in_the_past(30 * 86400)
    plan = bench.json("dry-run")
    assert (len(plan["replays"]), plan["remaining"] // 100_000) == (5000, 43)
    figures = {OURS: typical(partial(bench.run, "dry-run")), "Floor": cold_floor(bench.folder)}
    yield "A dry run of 100 every-minute tasks, 30 days down (s)", figures

    bench = Bench(folder, many(1000, "call(nothing).hourly_at(n % 60).replay_on_catchup()"))
    bench.tick_in_the_past(0)
    rehearsal = ("dry-run", "--down", "now", "--for", "7d")
    assert 167_000 <= len(bench.json(*rehearsal)["replays"]) <= 169_000
    yield "A rehearsal of 1,000 hourly tasks, a week down (s)", {OURS: bench.time(*rehearsal)}


def idle(folder):
    bench = Bench(folder, idle_tasks(1000))
    with ExitStack() as stack:
        processes = {OURS: stack.enter_context(bench.working())}
        for name in ("APScheduler", "DBOS"):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            peer = stack.enter_context(subprocess.Popen(peers.command(name, "idle", 1000), cwd=bench.folder, **pipes))
            stack.callback(peer.kill)
            peer.stdin.write("\n".join(idle_expressions(1000)).encode())
            peer.stdin.close()
            assert peer.stdout.readline() == b"ready\n"
            processes[name] = psutil.Process(peer.pid)
        time.sleep(1)
        before = {name: _cpu_seconds(each) for name, each in processes.items()}
        time.sleep(_IDLE_SECONDS)
        used = {name: (_cpu_seconds(each) - before[name]) / _IDLE_SECONDS * 100 for name, each in processes.items()}
        yield "Idle with 1,000 tasks (% of a core)", used
        yield "Idle with 1,000 tasks (MB)", {name: megabytes(family(each)) for name, each in processes.items()}


def _cpu_seconds(process):
    """From the kernel's own count, since `times` is in hundredths of a second."""
    threads = [path for each in family(process) for path in Path(f"/proc/{each.pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def promptness(folder):
    bench = Bench(folder, "")
    bench.write(idle_tasks(1000) + "schedule.call(lambda: print(time.time())).name('a').every_second()", reuse=False)
    with bench.working():
        time.sleep(22)
    with bench.client() as client:
        rows = client.ledger(status="succeeded", limit=20)
        delays = [(float(client.output(row).output) - row.slot.timestamp()) * 1000 for row in rows]
    assert len(delays) == 20
    yield "From a slot to the task's first line, median (ms)", {OURS: median(delays)}
    yield "From a slot to the task's first line, worst of 20 (ms)", {OURS: max(delays)}


def flood(folder):
    bench = Bench(folder, "schedule.exec('head -c 500000000 /dev/zero | tr -c x x').name('a').by_hand()\n")
    with bench.working() as runner, bench.client() as client:
        before = _peak_megabytes(runner)
        assert client.wait(client.run_now("a")).status is Status.SUCCEEDED
        yield "The runner's growth from 500 MB of output (MB)", {OURS: _peak_megabytes(runner) - before}


def _peak_megabytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def crontab(folder):
    bench = Bench(folder, "")
    lines = (f"{expression}\t/usr/local/bin/job --id {n}\n" for n, expression in enumerate(idle_expressions(10_000)))
    (bench.folder / "crontab").write_text("".join(lines))
    check = partial(bench.run, "check", "--schedule", "crontab")
    assert "10,000" in check().replace("10000", "10,000")
    yield "`check` of a 10,000-line crontab (s)", {OURS: typical(check)}
