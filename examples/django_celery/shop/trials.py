"""A trial is a customer's row and a run for later. The two cannot share a transaction.

So the run is asked for before the row is committed, and it does nothing unless the row says that the trial is over.
If a request fails half-way, there may be a run too many, but never a trial without one.
"""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

import schedtui
from shop.models import Customer

scheduler = schedtui.Client(schedule=Path(__file__).parents[1] / "schedule.py")


@transaction.atomic
def start(customer: int) -> None:
    for row in Customer.objects.select_for_update().filter(pk=customer, trial="unused"):
        _run_until(row, timezone.now().replace(microsecond=0) + timedelta(days=14))


@transaction.atomic
def extend(customer: int) -> None:
    for row in Customer.objects.select_for_update().filter(pk=customer, trial="running"):
        _run_until(row, row.trial_ends_at + timedelta(days=7))


def cancel(customer: int) -> None:
    if Customer.objects.filter(pk=customer, trial="running").update(trial="cancelled"):
        with suppress(schedtui.Refused):  # Its run has just been made, and found nothing to end.
            scheduler.cancel("end-trial", key=f"trial-{customer}")


def end(customer: int, run: schedtui.Run) -> None:
    is_over = Customer.objects.filter(pk=customer, trial="running", trial_ends_at__lte=run.scheduled_for)
    print("ended" if is_over.update(trial="ended") else "nothing to end")


def _run_until(row: Customer, ends_at) -> None:
    scheduler.run_at("end-trial", ends_at, key=f"trial-{row.pk}", customer=row.pk)  # The same key moves the run.
    row.trial, row.trial_ends_at = "running", ends_at
    row.save(update_fields=["trial", "trial_ends_at"])
