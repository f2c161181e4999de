"""cronstable's side: `python with_cronstable.py shell COUNT`, in the folder for its state. It finds uvloop itself."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

count = int(sys.argv[2])
due = int(time.time()) + 5 + count // 200  # It reads its YAML slowly.
timing = f"{datetime.fromtimestamp(due, UTC):%-S %-M %-H} * * * *"
jobs = "".join(f'  - name: t{n}\n    command: "true"\n    schedule: "{timing}"\n' for n in range(count))
Path("jobs.yaml").write_text(f"state:\n  path: {Path('state').resolve()}\n  jobApi:\n    enabled: false\njobs:\n{jobs}")


def records():
    return list(Path("state/default/records").glob("runs*/*.json"))


program = Path(sys.executable).with_name("cronstable")
with subprocess.Popen([program, "-c", "jobs.yaml", "-l", "WARNING"], stdout=sys.stderr) as daemon:
    try:
        time.sleep(due + 2 - time.time())
        while len(records()) < count:
            assert time.time() < due + 60
            time.sleep(1)
    finally:
        daemon.terminate()
runs = [json.loads(path.read_text())["data"] for path in records()]
assert [run["outcome"] for run in runs] == ["success"] * count
print(max(datetime.fromisoformat(run["finished_at"]).timestamp() for run in runs) - due)
