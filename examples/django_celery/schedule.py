from schedtui import Schedule, Tasks

schedule = Schedule(django="shop.settings", timezone="Europe/Berlin")

# Named as text, so that only the runs that need Celery import it.
with schedule.group().daily_at("06:00").replay_on_catchup():
    schedule.call("shop.billing:write_invoice").name("write-invoice")
    send = schedule.job("shop.tasks:send_invoice", lambda run: f"{run.scheduled_for:%F}").name("send-invoice")
    send.wait_for_result().timeout(seconds=600)

schedule.command("clearsessions").name("clear-sessions").hourly().run_in_background()

# It has no slots of its own. The site asks for one run at the end of each trial.
schedule.call("shop.trials:end").name("end-trial").by_hand().params(customer=int).run_in_background().retry(attempts=10)


@schedule.dynamic
def reports(tasks: Tasks) -> None:
    from shop.models import Customer

    for customer in Customer.objects.exclude(report_cron=""):
        report = tasks.call("shop.reports:write_report", customer.pk).name(f"report-{customer.pk}")
        report.cron(customer.report_cron).timezone(customer.zone)
        report.run_in_background().replay_on_catchup(latest_only=True).timeout(minutes=5)
