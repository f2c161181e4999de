"""The container recipe, in Linux namespaces. The command, the user and the probes are read from the recipe's files."""

import json
import os
import re
import subprocess
import tomllib
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import yaml

from tests.support.cli import until
from tests.support.servers import free_port

RECIPE = Path(__file__).parents[2] / "examples/container"
DOCKERFILE = dict(re.findall(r"^(USER|CMD) (.*)", (RECIPE / "Dockerfile").read_text(), re.MULTILINE))
DEPLOYMENT = yaml.safe_load((RECIPE / "deployment.yaml").read_text())["spec"]
POD = DEPLOYMENT["template"]["spec"]
(CONTAINER,) = POD["containers"]
# Arguments: the host name, the one writable folder, the user, the group, and the command.
ENTER = """
set -e
hostname "$1"
mount --bind "$2" "$2"
for folder in / "$(stat -c %m .)" "$(stat -c %m /tmp)"; do mount -o remount,bind,ro "$folder"; done
user=$3 group=$4
shift 4
exec unshare --map-user="$user" --map-group="$group" "$@"
"""


class Pod:
    def __init__(self, site, host, database):
        self.host, self._site, self._database = host, site, database
        self._scratch = site.folder.with_name(f"tmp-{host}")
        self._scratch.mkdir(exist_ok=True)

    def start(self, command, **options):
        isolate = ["unshare", "--map-root-user", "--pid", "--uts", "--fork", "--mount-proc", "--kill-child"]
        enter = ["sh", "-c", ENTER, "sh", self.host, self._scratch, *DOCKERFILE["USER"].split(":")]
        path = os.pathsep.join([str(Path(self._site.python).parent), os.environ["PATH"]])
        variables = {"PATH": path, "TMPDIR": str(self._scratch), CONTAINER["env"][0]["name"]: self._database}
        return subprocess.Popen([*isolate, *enter, *command], cwd=self._site.folder, env=variables, **options)

    def passes(self, probe):
        with self.start(CONTAINER[probe]["exec"]["command"]) as process:
            return process.wait() == 0

    @contextmanager
    def running(self):
        with self.start(json.loads(DOCKERFILE["CMD"])) as self._process:
            try:
                yield self
            finally:
                self._process.kill()

    def stop(self):
        (first,) = psutil.Process(self._process.pid).children()
        first.terminate()
        return self._process.wait(POD["terminationGracePeriodSeconds"])


def test_two_replicas_run_each_slot_once_through_a_rollout(example, database):
    site = example("container", clock=False, DATABASE_URL=database)
    site.state = database, "schedtui_"
    with site.schedule.open("a") as file:
        file.write("""
schedule.exec("echo $SCHEDTUI_SLOT >> $TMPDIR/slots").name("each").every_second().replay_on_catchup()
WHO = "id -u; cat /proc/1/comm; echo ${HOME:-homeless}; touch x 2>/dev/null || echo read-only"
schedule.exec(WHO).name("who").at_boot()
schedule.call(print, "called").name("function").every_second()
""")

    def hosts_that_ran(task):
        return {row.last.host for row in site.rows(task) if row.status == "succeeded"}

    with ExitStack() as stack:
        old = [stack.enter_context(Pod(site, f"old-{n}", database).running()) for n in range(DEPLOYMENT["replicas"])]
        until(lambda: len(hosts_that_ran("who")) == 2 and hosts_that_ran("function"))
        assert site.output("who").split() == ["10001", "schedtui", "homeless", "read-only"]

        new = Pod(site, "new-0", database)
        assert not new.passes("readinessProbe")
        stack.enter_context(new.running())
        until(lambda: new.passes("readinessProbe"))
        assert [pod.stop() for pod in old] == [0, 0]
        until(lambda: new.host in hosts_that_ran("each"))
        assert (new.passes("livenessProbe"), old[0].passes("livenessProbe")) == (True, False)
        assert site.json("status")["problems"] == []
        assert new.stop() == 0

    ran = Counter(slot for file in site.folder.parent.glob("tmp-*/slots") for slot in file.read_text().split())
    succeeded = [row.slot for row in site.rows("each") if row.status == "succeeded"]
    assert (set(ran.values()), len(ran)) == ({1}, len(succeeded))
    assert not any(row.status in ("failed", "lost") for row in site.rows())


def test_a_store_that_is_away_does_not_restart_the_pod(example):
    pod = Pod(example("container", clock=False), "pod", f"postgresql://shop@127.0.0.1:{free_port()}/shop")
    assert (pod.passes("livenessProbe"), pod.passes("readinessProbe")) == (True, False)


def test_the_grace_period_outlasts_a_shutdown():
    shutdown_seconds = tomllib.loads((RECIPE / "schedtui.toml").read_text())["shutdown_seconds"]
    assert POD["terminationGracePeriodSeconds"] >= shutdown_seconds + 30
