from schedtui import Run, Schedule

schedule = Schedule(timezone="Europe/Berlin")


def bill(run: Run) -> None:
    print("charging for", run.scheduled_for.date())


# One of the replicas runs each slot. A slot that falls between two deploys is replayed.
schedule.call(bill).name("bill").daily_at("06:00").replay_on_catchup()
schedule.exec("echo polled from $(uname -n)").name("poll").every_ten_seconds().without_overlapping()

# Each replica has a /tmp of its own.
schedule.exec("df -h /tmp").name("scratch-space").hourly().on_every_server()
