import json

import pytest

from schedtui_engine.alerts.wording import undelivered
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.record import Changes
from schedtui_engine.notify.outbox import CLAIM_SECONDS, KEPT_DAYS, Outbox
from schedtui_engine.store.contract import Scan
from schedtui_engine.store.opening import open_store
from tests.support.cli import until


class Post:
    """A store with alerts in it, and outboxes that send them to a local web server."""

    def __init__(self, store, clock, web):
        self.store, self.clock, self.web, self.reports = store, clock, web, []

    def put(self, *records):
        changes = Changes()
        for record in records:
            changes.put(record)
        self.store.commit(changes)

    def alert(self, headline, topic=Topic.FAILURE):
        self.clock.advance(0.001)
        return new_alert(self.clock.now(), topic, headline)

    def outbox(self, *paths):
        settings = Settings(alerts=tuple(f"json://{self.web.address}/{path}" for path in paths))
        outbox = Outbox(self.store, settings, self.clock, self.reports.append)
        outbox.wake()
        return outbox

    def send(self, *paths, after=0):
        self.clock.advance(after)
        self.outbox(*paths).finish()

    def titles(self, path="a"):
        found = (json.loads(each.body)["title"] for each in self.web.requests if each.path == f"/{path}")
        return [title.removeprefix("[production] ") for title in found]

    def stored(self):
        return self.store.find(Scan(Alert, "by_time"))


@pytest.fixture
def post(tmp_path, web):
    clock = ManualClock(1_800_000_000)
    with open_store(str(tmp_path / "state.db"), "schedtui_", clock=clock) as store:
        yield Post(store, clock, web)


def test_several_runners_send_each_alert_to_each_url_once(any_state, web):
    with open_store(*any_state) as store:
        post = Post(store, ManualClock(1_800_000_000), web)
        post.put(post.alert("one"), post.alert("two"))
        for outbox in [post.outbox("a", "b") for _ in range(4)]:
            outbox.finish()
        assert post.titles("a") == post.titles("b") == ["one", "two"]
        assert post.stored() == []


def test_a_service_that_is_down_is_asked_ever_less_often_and_then_gets_everything_in_order(post, web):
    web.down = True
    post.put(post.alert("failed"))
    for _ in range(20):
        post.send("a", after=60)
    assert web.refused == 7
    post.put(post.alert("well", Topic.ALL_CLEAR))
    (problem,) = undelivered(post.stored(), post.clock.now())
    assert (
        problem
        == "alerts cannot be delivered, and the oldest has waited 20m: a message to the json: URL was not delivered"
    )
    web.down = False
    post.send("a", after=300)
    assert json.loads(web.requests[0].body)["message"].split()[:2] == ["failed", "well"]
    assert post.stored() == []


def test_a_url_that_fails_or_hangs_neither_delays_nor_repeats_another(post, web):
    post.put(post.alert("one"))
    outbox = post.outbox("hang", "broken", "a")
    until(lambda: post.titles())
    web.released.set()
    outbox.finish()
    post.send("hang", "broken", "a", after=60)
    assert (post.titles("hang"), post.titles("broken"), post.titles("a")) == (["one"], ["one"] * 2, ["one"])
    post.send("hang", "broken", "a", after=KEPT_DAYS * 86400)
    assert post.stored() == []
    assert post.reports[-1] == "1 alert could not be delivered in 7 days, and will not be"


def test_a_claim_keeps_others_away_until_it_lapses(post, web):
    post.put(post.alert("one"))
    stuck = post.outbox("hang")
    until(lambda: web.requests)
    post.send("hang", after=CLAIM_SECONDS - 1)
    assert len(web.requests) == 1
    post.clock.advance(2)
    other = post.outbox("hang")
    until(lambda: len(web.requests) == 2)
    web.released.set()
    stuck.finish()
    other.finish()
    assert post.stored() == []


def test_a_storm_is_a_few_messages_with_the_give_up_first(post, web):
    post.put(*(post.alert(f"task-{n} failed") for n in range(300)), post.alert("payroll", Topic.GIVEN_UP))
    post.send("a")
    assert [title.partition(":")[0] for title in post.titles()] == ["payroll", "300 alerts"]
    assert all(f"task-{n} failed" in web.requests[1].body for n in range(300))


def test_alerts_that_trickle_in_are_spaced_out_and_none_is_left_behind(post, web):
    outbox = post.outbox("a")
    for number in range(40):
        post.put(post.alert(f"task-{number} failed"))
        outbox.wake()
        until(lambda number=number: number >= 3 or not post.stored())
    until(lambda: not post.stored())
    assert len(web.requests) < 10
    assert all(sum(f"task-{n} failed" in each.body for each in web.requests) == 1 for n in range(40))


def test_with_no_url_alerts_are_deleted_unless_another_server_sends_them(post):
    post.put(post.alert("one"))
    post.send()
    assert post.stored() == []
    post.put(post.alert("two"), Server(id="a", host="web-1", sends_alerts=True))
    post.send()
    post.send("a")
    assert post.titles() == ["two"]
