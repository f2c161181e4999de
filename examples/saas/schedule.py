"""Seven jobs of a subscription service that cron cannot express."""

import holidays
import jobs

from schedtui import Schedule

schedule = Schedule(timezone="America/New_York")
BANK_HOLIDAYS = holidays.US()

with schedule.group().replay_on_catchup():
    schedule.call(jobs.sync_crm).name("crm").every(minutes=45).replay_on_catchup(latest_only=True)
    schedule.call(jobs.run_payroll).name("payroll").every(weeks=2).starting("2027-01-08").at("02:30")
    schedule.call(jobs.send_invoices).name("invoices").monthly_on_business_day(1, "06:00", holidays=BANK_HOLIDAYS)
    schedule.call(jobs.migrate_plans).name("migration").once_at("2027-02-02T03:00")

    # The warehouse takes one query at a time, whichever server asks.
    for team in ("sales", "support", "finance"):
        schedule.call(jobs.report, team).name(f"report-{team}").daily_at("07:00").uses("warehouse").tag("reports")

    # Each day's upload waits for that day's backup. If it has not happened by 05:00, someone is told.
    schedule.call(jobs.back_up).name("backup").daily_at("01:00").replay_on_catchup(max_attempts=1)
    schedule.call(jobs.upload).name("upload").needs("backup").done_by("05:00")

schedule.call(jobs.fetch_rates).name("rates").daily_at("00:05").retry(attempts=4, wait=2)
