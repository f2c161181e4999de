import pytest

from schedtui import Client
from tests.support.cli import App

SHOP = """
    import datetime, os

    def resync(customer, full, day):
        print("resync", customer, full, repr(day))
        if not os.path.exists("mended"):
            raise ValueError("the API said no")

    schedule.exec("echo dumped").name("backup").every_ten_minutes().replay_on_catchup().tag("nightly")
    schedule.exec("test -e mended").name("feed").hourly_at([10, 20]).replay_on_catchup(max_attempts=1).tag("nightly")
    schedule.exec("true").name("tokyo").daily_at("23:30").timezone("Asia/Tokyo")
    schedule.call(resync).name("resync").by_hand().params(customer=int, full=False, day=datetime.date(2026, 1, 1))
"""


@pytest.fixture
def app(tmp_path):
    with App(tmp_path / "shop") as made:
        yield made


@pytest.fixture
def shop(app):
    """It has ticked once, at 10:00."""
    app.write(SHOP).call("run")
    return app


@pytest.fixture
def client(shop):
    with Client(schedule=shop.schedule, user="ada", clock=shop.clock) as made:
        yield made
