from shop.celery import app
from shop.models import Invoice


@app.task
def send_invoice(day: str) -> None:
    invoice = Invoice.objects.get(day=day)
    invoice.sent = True
    invoice.save()
