"""Apprise's own plug-ins make each request, and it is caught before it leaves the process."""

import json
import re

import pytest
import requests
from msgspec.structs import replace

from schedtui_engine.alerts import messages
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.notify.outbox import Outbox
from schedtui_engine.notify.transports import send_alert
from schedtui_engine.store.opening import open_store

TOKEN = "a1" * 16
PAGERDUTY, SPLUNK = f"pagerduty://{TOKEN}@{TOKEN}", f"splunk://route@{TOKEN}"


@pytest.fixture(autouse=True)
def sent(monkeypatch):
    bodies = []

    def catch(_, request, **__):
        bodies.append(request.body if isinstance(request.body, str) else request.body.decode())
        response = requests.Response()
        response.status_code, response._content = 200, b'{"requestId": "1"}'
        return response

    monkeypatch.setattr(requests.Session, "send", catch)
    return bodies


def failure(task, at=0):
    return replace(new_alert(at, Topic.FAILURE, f"{task} failed", incident=task), task=task, task_id=task)


def all_clear(task, at=0):
    return replace(new_alert(at, Topic.ALL_CLEAR, f"{task} is well again", incident=task), task=task, task_id=task)


def send(url, alert, state="one"):
    send_alert(url, messages.of_alert(alert, None, "", "production", "web-1", 0), state)


def key_in(body):
    (key,) = set(re.findall(r"\b[0-9a-f]{32}\b", body)) - {TOKEN}
    return key


@pytest.mark.parametrize(
    ("url", "closing"),
    [
        (PAGERDUTY, '"resolve"'),
        (f"{PAGERDUTY}?region=eu&action=map", '"resolve"'),
        (SPLUNK, '"RECOVERY"'),
        (f"https://alert.victorops.com/integrations/generic/20131114/alert/{TOKEN}/route", '"RECOVERY"'),
        ("pagertree://int_abcdefg", '"resolve"'),
        (f"signl4://{TOKEN}", '"resolved"'),
        (f"ilert://{TOKEN}", '"RESOLVE"'),
        (f"amonit://{TOKEN}@shop", '"resolve"'),
    ],
)
def test_an_all_clear_closes_its_own_incident_and_no_other(sent, url, closing):
    for alert in (failure("bill"), failure("backup"), all_clear("bill")):
        send(url, alert)
    send(url, failure("bill"), state="another")
    bill, backup, cleared, elsewhere = map(key_in, sent)
    assert cleared == bill and len({bill, backup, elsewhere}) == 3
    assert [closing in body for body in sent] == [False, False, True, False]


@pytest.mark.parametrize(
    "url", [f"{SPLUNK}/mine", f"{PAGERDUTY}?dedup=mine", f"{PAGERDUTY}?action=trigger", f"spike://{TOKEN}"]
)
def test_an_all_clear_that_could_not_close_its_own_incident_is_not_sent(sent, url):
    send(url, failure("bill"))
    send(url, all_clear("bill"))
    assert len(sent) == 1 and "bill failed" in sent[0] and ("mine" in sent[0]) == ("mine" in url)


def test_alerts_with_no_all_clear_get_an_incident_each(sent):
    for topic in (Topic.DELAY, Topic.DELAY, Topic.ALL_CLEAR):
        send(SPLUNK, new_alert(0, topic, "slow"))
    assert len(set(map(key_in, sent))) == len(sent) == 2


def test_all_clears_are_taken_out_of_a_list_for_a_pager(sent, tmp_path):
    with open_store(str(tmp_path / "state.db")) as store:
        outbox = Outbox(store, Settings(alerts=(PAGERDUTY,)), ManualClock(10), pytest.fail)
        for alerts in ([failure("bill")], [all_clear("bill", 1), *(failure(name, 2) for name in "abcd")]):
            store.update(lambda changes, alerts=alerts: [changes.put(alert) for alert in alerts])
            outbox.wake()
            outbox.finish()
    opened, closed, listed = map(json.loads, sent)
    assert (closed["event_action"], closed["dedup_key"]) == ("resolve", opened["dedup_key"])
    assert "4 alerts" in listed["payload"]["summary"] and listed["dedup_key"] != opened["dedup_key"]
