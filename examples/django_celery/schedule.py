from schedtui import Schedule

schedule = Schedule(django="shop.settings", timezone="Europe/Berlin")

# Named as text, so that a tick with nothing due imports neither the models nor Celery.
with schedule.group().daily_at("06:00").replay_on_catchup():
    schedule.call("shop.billing:write_invoice").name("write-invoice")
    send = schedule.job("shop.tasks:send_invoice", lambda run: f"{run.scheduled_for:%F}").name("send-invoice")
    send.wait_for_result().timeout(seconds=600)

schedule.command("clearsessions").name("clear-sessions").hourly().run_in_background()
