from shop import jobs
from shop.database import Customer, Session
from sqlalchemy import select

from schedtui import Schedule

schedule = Schedule(timezone="UTC")

schedule.call(jobs.count_customers).name("count-customers").every_minute()
schedule.call(jobs.resync).name("resync").by_hand().params(customer=int)


@schedule.dynamic(refresh=60)
def digests(tasks):
    with Session() as session:
        for customer in session.scalars(select(Customer)):
            digest = tasks.call(jobs.send_digest, customer.id).name(f"digest-{customer.id}")
            digest.daily_at("08:00").timezone(customer.zone).replay_on_catchup(latest_only=True)
