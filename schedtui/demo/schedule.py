"""The schedule of a made-up shop. Its commands only print and wait."""

import sys

from schedtui import Schedule

schedule = Schedule(cli=[sys.executable, "-m", "schedtui.demo.shop"])

(
    schedule.command("catalog:import", "--changed")
    .name("import-catalog")
    .description("Pulls changed products and prices from the warehouse")
    .every_minute()
    .without_overlapping()
    .run_in_background()
)
schedule.command("orders:email").name("send-order-emails").every_five_minutes().replay_on_catchup(latest_only=True)
(
    schedule.command("db:backup", "--to=s3://shop-backups")
    .name("backup")
    .description("Dumps the database. Two missed nights break the recovery plan.")
    .daily_at("02:30")
    .without_overlapping()
    .run_in_background()
    .timeout(seconds=3600)
)
(
    schedule.command("invoices:export")
    .name("export-invoices")
    .description("Sends the hour's invoices to the accountants")
    .hourly()
    .replay_on_catchup()
)
schedule.command("crm:sync").name("sync-crm").every_thirty_minutes().replay_on_catchup()
(
    schedule.command("search:rebuild")
    .name("rebuild-search")
    .every_thirty_minutes()
    .without_overlapping(minutes=240)
    .run_in_background()
)
(
    schedule.command("billing:charge")
    .name("bill-subscriptions")
    .description("Charges the subscriptions that renew on the slot's day")
    .daily_at("06:00")
    .replay_on_catchup()
)
schedule.command("stock:sync").name("sync-stock").every_four_hours().replay_on_catchup()
schedule.command("rates:refresh").name("refresh-rates").every_two_hours().replay_on_catchup(latest_only=True)
schedule.command("carts:expire").name("expire-carts").every_two_hours()
schedule.command("reports:send").name("weekly-report").mondays().at("08:00").timezone("America/New_York")
schedule.command("books:close").name("close-books").last_day_of_month("23:00").replay_on_catchup(max_attempts=1)
schedule.command("staging:reset").name("reset-staging").cron("0 0 30 2 *")
