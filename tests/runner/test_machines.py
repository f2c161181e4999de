"""Service managers, containers and sandboxes."""

import errno
import os
import signal
import socket
import subprocess

import psutil
import pytest
from msgspec import msgpack

from schedtui_engine.processes.channel import Channel
from tests.support.cli import until
from tests.support.site import is_running


def customised(site, code):
    """Runs `code` as each of our Python processes starts."""
    (site.folder / "custom").mkdir()
    (site.folder / "custom" / "sitecustomize.py").write_text(code)
    site.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site.folder / "custom"), site.env.get("PYTHONPATH")]))
    return site


@pytest.mark.parametrize(
    "task",
    ["""exec("trap 'exit 0' TERM; " + HANG)""", "call(lambda: signal.signal(15, lambda *_: sys.exit()) and hang())"],
    ids=["command", "function"],
)
def test_run_that_exits_with_0_on_a_signal_to_every_process_is_interrupted(site, task):
    runner = psutil.Process(site.write(f"schedule.{task}.name('a').hourly().replay_on_catchup()").work().pid)
    site.pid()
    for process in (runner, *reversed(runner.children(recursive=True))):
        if is_running(process.pid):
            os.kill(process.pid, signal.SIGTERM)
    runner.wait()
    assert [(row.status, row.owed) for row in site.rows()] == [("interrupted", True)]


def test_sighup_during_the_first_load_is_a_reload(site):
    runner = site.write("hang()\nschedule.call(int).hourly()").work()
    site.pid()
    runner.send_signal(signal.SIGHUP)
    site.touch()
    until(lambda: "Reloaded" in site.text("log") and site.statuses() == ["succeeded"])


def test_command_whose_supervisor_dies_as_it_starts_is_stopped_before_its_run_ends(site):
    dies_unarmed = """
import os, sys, time
if "supervisor" in sys.orig_argv:
    spawn = os.posix_spawnp
    def spawn_and_die(*arguments, **options):
        spawn(*arguments, **options)
        while not os.path.exists("pid"):
            time.sleep(0.01)
        os.kill(os.getpid(), 9)
    os.posix_spawnp = spawn_and_die
"""
    customised(site, dies_unarmed).write("schedule.exec(HANG).name('a').hourly()").run("run", code=1)
    assert (site.statuses(), is_running(site.pid())) == (["lost"], False)


def test_runner_works_where_proc_shows_only_processes(site):
    site.write("schedule.call(note, 'ran').hourly()\nschedule.exec('true').hourly()")
    hide = 'mount -t proc -o subset=pid proc /proc && exec "$@"'
    isolate = ["unshare", "--pid", "--fork", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    subprocess.run([*isolate, "sh", "-c", hide, "-", *site.command("run")], cwd=site.folder, env=site.env, check=True)
    assert site.statuses() == ["succeeded"] * 2


def test_descriptor_that_does_not_fit_into_a_socket_is_sent_later():
    class FullAtFirst(socket.socket):
        def sendmsg(self, *_):
            self.__class__ = Roomy
            raise OSError(errno.EMSGSIZE, "as macOS says it")

    class Roomy(socket.socket):
        pass

    ours, theirs = socket.socketpair()
    with FullAtFirst(fileno=ours.detach()) as ours, theirs:
        sender, receiver = (Channel(end, msgpack.Decoder()) for end in (ours, theirs))
        sender.send("job", [0])
        sender.flush()
        assert receiver.receive() == ["job"]
        os.close(receiver.descriptors.pop())


CGROUPS = {
    "1": ("4:memory:/pod", "memory/pod", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file"),
    "2": ("0::/pod", "pod", "memory.max", "memory.current", "active_file"),
}


@pytest.mark.parametrize(("own", "folder", "limit", "used", "cache"), CGROUPS.values(), ids=CGROUPS)
def test_near_a_containers_limit_no_worker_starts_and_the_largest_run_is_stopped(site, own, folder, limit, used, cache):
    (site.folder / "own").write_text(own)
    (group := site.folder / "cgroups" / folder).mkdir(parents=True)

    def use(megabytes):
        (group / used).write_text(str((megabytes + 100) << 20))

    (group / limit).write_text(str(500 << 20))
    (group / "memory.stat").write_text(f"{cache} {100 << 20}\n")
    (group / "memory.swap.max").write_text("0\n")
    use(100)
    customised(site, f"""
import pathlib, sys
if "run" in sys.orig_argv:
    from schedtui_engine.processes import capacity
    capacity._CGROUPS, capacity._OWN_CGROUPS = (pathlib.Path({str(site.folder)!r}, name) for name in ("cgroups", "own"))
""").write("""
        def holds(megabytes):
            ballast = b"x" * (megabytes << 20)
            note(megabytes)
            wait_for("go")

        schedule.call(holds, 1).name("small").hourly().run_in_background()
        schedule.call(holds, 100).name("large").hourly().run_in_background()
        schedule.call(int).name("later").hourly().run_in_background().needs("gate")
        schedule.exec("until [ -e open ]; do sleep 0.02; done").name("gate").hourly()
    """)  # fmt: skip
    runner = site.spawn("run")
    until(lambda: len(site.notes()) == 2)
    use(450)
    until(lambda: site.activity().running)
    site.touch("open")
    until(lambda: ["no memory" in each.note for each in site.activity().waiting.values()] == [True])
    assert site.statuses("large") == ["running"]
    use(490)
    until(lambda: site.statuses("large") == ["failed"])
    use(100)
    site.touch()
    assert runner.wait() == 1
    assert site.statuses().count("succeeded") == 3
    assert site.rows("large")[0].last.error.endswith("MiB of a limit of 500 MiB")
