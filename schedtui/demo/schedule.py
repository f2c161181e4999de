"""The schedule of a made-up shop. Its tasks only print and wait."""

from typing import Any

from schedtui import Schedule
from schedtui.demo.shop import BATCHES, ZONE, perform

schedule = Schedule(name="shop", timezone=ZONE)
CUSTOMERS = {"Europe/London": (104, 117, 131, 158), "Europe/Berlin": (122, 140, 163), "America/New_York": (109, 146)}


def task(name: str, tag: str, about: str = "") -> Any:
    return schedule.call(perform).name(name).tag(tag).description(about)


def shell(name: str, tag: str, about: str = "") -> Any:
    return schedule.exec(BATCHES).name(name).tag(tag).description(about)


(
    task("import-catalog", "catalog", "Pulls changed products and prices from the warehouse")
    .every_minute()
    .without_overlapping()
    .run_in_background()
)
task("send-order-emails", "mail").every_five_minutes().replay_on_catchup(latest_only=True)
(
    task("backup", "ops", "Dumps the database. Two missed nights break the recovery plan.")
    .daily_at("02:30")
    .without_overlapping()
    .run_in_background()
    .timeout(seconds=3600)
)
shell("export-invoices", "billing", "Sends the hour's invoices to the accountants").hourly().replay_on_catchup()
task("sync-crm", "sync").every_thirty_minutes().replay_on_catchup()
task("rebuild-search", "catalog").every_thirty_minutes().without_overlapping(minutes=240).run_in_background()
(
    task("bill-subscriptions", "billing", "Charges the subscriptions that renew on the slot's day")
    .daily_at("06:00")
    .run_in_background()
    .replay_on_catchup()
)
task("sync-stock", "sync").every_four_hours().replay_on_catchup()
task("refresh-rates", "billing").every_two_hours().replay_on_catchup(latest_only=True)
task("expire-carts", "ops").every_two_hours()
task("weekly-report", "reports").mondays().at("08:00").timezone("America/New_York")
task("close-books", "billing").last_day_of_month("23:00").replay_on_catchup(max_attempts=1)
task("reset-staging", "ops").by_hand()

# The night's jobs. Each needs the one before it, and those that write to the warehouse take turns.
task("extract-orders", "nightly").daily_at("03:30").run_in_background().replay_on_catchup()
(
    task("build-warehouse", "nightly", "Rebuilds the tables that every report reads")
    .daily_at("04:00")
    .needs("extract-orders")
    .uses("warehouse")
    .run_in_background()
    .replay_on_catchup()
)
task("sales-dashboard", "nightly").needs("build-warehouse").replay_on_catchup()
task("finance-extract", "nightly").needs("build-warehouse").replay_on_catchup()
task("send-kpi-email", "nightly").needs("finance-extract").done_by("05:30").replay_on_catchup()
task("vacuum-warehouse", "nightly").daily_at("04:30").uses("warehouse").replay_on_catchup()

shell("settle-payments", "billing").hourly().replay_on_catchup()
shell("score-fraud", "billing").hourly()
shell("update-shipping", "sync").hourly()
shell("release-holds", "catalog").hourly()
task("push-product-feed", "catalog", "The shopping site's API often times out").every_two_hours().retry(
    attempts=3, wait=60
)
task("send-dunning", "mail").weekdays().at("08:00").replay_on_catchup()
task("send-review-requests", "mail").daily_at("08:00").timezone("Europe/Berlin")
task("send-newsletter", "mail").thursdays().at("08:00")
task("sync-suppliers", "sync").every_six_hours()
task("sync-reviews", "sync").every(hours=8)
task("resize-images", "catalog").every_six_hours().run_in_background()
task("build-sitemap", "catalog").daily_at("03:30")
shell("rotate-logs", "ops").daily_at("05:00")
shell("purge-sessions", "ops").every_four_hours()
shell("renew-certificates", "ops").sundays().at("03:30")
task("test-restore", "ops", "Restores the latest backup to a scratch copy").saturdays().at("06:00").run_in_background()
task("pay-suppliers", "billing").monthly_on_business_day(1, "06:00").replay_on_catchup()
task("run-payroll", "billing").every(weeks=2).starting("2025-01-03").at("06:00").replay_on_catchup()
task("vat-return", "reports").monthly_on(7, "08:00").roll_forward()
task("churn-report", "reports").daily_at("06:00")
task("resync-customer", "sync", "Copies one customer to the CRM again").by_hand().params(customer=int, full=False)


@schedule.dynamic(refresh=60)
def digests(tasks: Any) -> None:
    for zone, customers in CUSTOMERS.items():
        for customer in customers:
            tasks.call(perform).name(f"digest-{customer}").daily_at("08:00").timezone(zone)
