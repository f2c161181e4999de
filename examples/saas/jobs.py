"""The service's own work, reduced to files in `data/`. Each job is safe to repeat."""

import os
import shutil
import time
from pathlib import Path

from schedtui import Run

DATA = Path(os.environ.get("SAAS_DATA") or Path(__file__).with_name("data"))


def save(name: str, text: str) -> None:
    (DATA / name).parent.mkdir(parents=True, exist_ok=True)
    (DATA / name).write_text(text)
    print("wrote", name)


def sync_crm(run: Run) -> None:
    save("crm/synced", run.scheduled_for.isoformat())


def run_payroll(run: Run) -> None:
    save(f"payroll/{run.scheduled_for:%F}", "paid")


def send_invoices(run: Run) -> None:
    save(f"invoices/{run.scheduled_for:%F}", "sent")


def migrate_plans(run: Run) -> None:
    save(f"migrations/{run.scheduled_for:%F}", "done")


def report(run: Run, team: str) -> None:
    """Fails if another report is using the warehouse."""
    session = DATA / "warehouse-session"
    session.mkdir(parents=True)
    try:
        time.sleep(0.05)
        save(f"reports/{run.scheduled_for:%F}-{team}", "figures")
    finally:
        session.rmdir()


def back_up(run: Run) -> None:
    if (DATA / "disk-full").exists():
        raise OSError("No space left on device")
    save(f"backups/{run.scheduled_for:%F}", "dump")


def upload(run: Run) -> None:
    """Fails if the day has no backup."""
    (DATA / "offsite").mkdir(exist_ok=True)
    shutil.copy(DATA / f"backups/{run.scheduled_for:%F}", DATA / "offsite")


def fetch_rates(run: Run) -> None:
    """Stands for a provider that refuses the first request of each day."""
    if run.attempt == 1:
        raise ConnectionError("503 Service Unavailable")
    save(f"rates/{run.scheduled_for:%F}", "1.08")
