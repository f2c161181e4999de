from sqlalchemy import func, select

from schedtui import Run
from shop.database import Customer, CustomerCount, Digest, Session


def send_digest(customer_id: int, run: Run) -> None:
    # The slot is in the customer's zone, so this is their date even when the run is a late replay.
    with Session.begin() as session:
        session.add(Digest(customer_id=customer_id, day=run.scheduled_for.date()))


def resync(customer: int) -> None:
    with Session.begin() as session:
        found = session.get_one(Customer, customer)
        found.syncs = Customer.syncs + 1
        print(f"Re-synced {found.name}")


def count_customers(run: Run) -> None:
    with Session.begin() as session:
        session.add(CustomerCount(at=run.scheduled_for, customers=session.scalar(select(func.count(Customer.id)))))
