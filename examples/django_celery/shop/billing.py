from schedtui import Run
from shop.models import Invoice


def write_invoice(run: Run) -> None:
    _, created = Invoice.objects.get_or_create(day=run.scheduled_for.date())
    print("written" if created else "already there")
