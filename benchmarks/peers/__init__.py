"""The other schedulers, and the floor. Each is a script that takes a workload, a count and further arguments."""

import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPTS = {
    "APScheduler": "with_apscheduler.py",
    "DBOS": "with_dbos.py",
    "cronstable": "with_cronstable.py",
    "django-celery-beat": "with_celery_beat.py",
    "PgQueuer": "with_pgqueuer.py",
    "Floor": "floor.py",
}


def command(name, *arguments):
    return [sys.executable, Path(__file__).with_name(SCRIPTS[name]), *map(str, arguments)]


def run(folder, name, *arguments, text=""):
    done = subprocess.run(command(name, *arguments), cwd=folder, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def seconds(folder, name, *arguments):
    """The figure that it prints, from a folder of its own."""
    return float(run(tempfile.mkdtemp(dir=folder), name, *arguments))
