"""The example's alert rules, evaluated by Prometheus's own promtool."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import program
from tests.support.site import Site

EXAMPLE = Path(__file__).parents[2] / "examples/prometheus"
HOURS = 27
STEADY, CLOCK, GONE = f"x{HOURS * 12}", f"0+300x{HOURS * 12}", "1x300 stale"  # A sample every five minutes.
HEALTHY = {
    "up": f"1{STEADY}",
    "schedtui_store_up": f"1{STEADY}",
    "schedtui_last_tick_timestamp_seconds": CLOCK,
    "schedtui_paused": f"0{STEADY}",
    "schedtui_task_owed_slots": f"1{STEADY}",
    "schedtui_task_paused": f"1{STEADY}",
    "schedtui_task_last_success_timestamp_seconds": CLOCK,
}
DEAD = dict.fromkeys(HEALTHY, GONE) | {name: "0+300x300 stale" for name in HEALTHY if HEALTHY[name] == CLOCK}


def series(job, instance, values):
    labels = f'job="{job}",instance="{instance}"'
    return [
        {"series": f"""{name}{{{labels}{',task="backup"' if "_task_" in name else ""}}}""", "values": samples}
        for name, samples in values.items()
    ]


@pytest.mark.parametrize(
    ("job", "changes", "firing"),
    [
        ("blog", {}, []),
        ("blog", DEAD, ["NotScraped"]),
        ("shop", DEAD, []),  # A replaced pod of the same application.
        ("shop", DEAD | {"up": "1x300 0x24"}, ["ServerDown"]),
        *(
            (job, {metric: f"{value}{STEADY}"}, [alert])
            for job in ("blog", "shop")
            for metric, value, alert in (
                ("schedtui_last_tick_timestamp_seconds", 0, "NotTicking"),
                ("schedtui_task_last_success_timestamp_seconds", 0, "BackupStale"),
                ("schedtui_task_paused", 0, "Backlog"),
            )
        ),
    ],
)
def test_a_healthy_application_hides_no_trouble_of_another(tmp_path, job, changes, firing):
    expected = [{"labels": f'{{alertname="Schedtui{name}",job="{job}"}}', "value": 1} for name in firing]
    query = {"expr": 'group by (alertname, job) (ALERTS{alertstate="firing"})', "eval_time": f"{HOURS}h"}
    case = {
        "interval": "5m",
        "input_series": series("shop", "a", HEALTHY) + series(job, "b", HEALTHY | changes),
        "promql_expr_test": [query | {"exp_samples": expected}],
    }
    suite = {"rule_files": [str(EXAMPLE / "alerts.yml")], "evaluation_interval": "5m", "tests": [case]}
    (tmp_path / "suite.yml").write_text(json.dumps(suite))
    command = [program("promtool"), "test", "rules", tmp_path / "suite.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_use_metrics_that_exist(tmp_path):
    subprocess.run([program("promtool"), "check", "config", EXAMPLE / "prometheus.yml"], check=True)
    site = Site(tmp_path).write('schedule.exec("true").name("backup").daily()')
    site.call("run")
    served = set(re.findall(r"# TYPE (\w+)", site.call("metrics").out))
    assert set(re.findall(r"schedtui_\w+", (EXAMPLE / "alerts.yml").read_text())) <= served
