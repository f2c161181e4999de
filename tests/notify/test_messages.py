import json

import apprise
import pytest
from msgspec.structs import replace

from schedtui_engine.alerts import messages
from schedtui_engine.alerts.wording import STORE_AWAY
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.notify.transports import send_alert

TRACEBACK = "Traceback (most recent call last):\n" + '  File "größe.py", line 1, in é\n' * 120 + "OSError: disk full"
ALERT = replace(new_alert(0, Topic.FAILURE, "backup failed, exit 1", TRACEBACK), run_id="abc", task="backup", attempt=1)


@pytest.mark.parametrize(
    ("url", "limit"),
    [
        (f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551239999", 1600),
        (f"discord://{'1' * 18}/{'a' * 64}", 2000),
        (f"pover://{'a' * 30}@{'b' * 30}", 1024),
    ],
)
def test_a_message_fits_its_service_and_keeps_its_end(monkeypatch, url, limit):
    sent = []
    plugin = type(apprise.Apprise.instantiate(url))
    monkeypatch.setattr(plugin, "send", lambda _, body, title="", **__: sent.append(title + body) or True)
    send_alert(url, messages.of_alert(ALERT, None, "copying\n" * 500, "production", "web-1", 0))
    (text,) = sent
    assert len(text.encode()) <= limit
    assert "backup failed" in text
    assert "OSError: disk full" in text


def test_no_limit_is_ever_passed():
    many = messages.of_many([replace(ALERT, headline=f"é{n} failed") for n in range(200)], "production")
    for message in (messages.of_alert(ALERT, None, "", "production", "web-1", 0), many):
        for limit in range(40, 3000, 7):
            assert len("".join(message.fitted(250, limit)).encode()) <= limit


def test_tasks_with_one_cause_share_a_line_and_good_news_is_sent_as_such(web):
    alerts = [replace(ALERT, task=name, headline=f"{name} failed", summary="OSError: full") for name in "ab"]
    assert messages.of_many(alerts, "production").text == "2 tasks failed (OSError: full): a, b"
    send_alert(f"json://{web.address}/", messages.of_many([new_alert(0, Topic.ALL_CLEAR, "a")] * 2, "production"))
    assert json.loads(web.requests[0].body)["type"] == "success"
    kinds = [messages.of_many([replace(ALERT, topic=Topic.DEPLOY), *more], "production").kind for more in ([], [ALERT])]
    assert kinds == ["warning", "failure"]


def test_title_of_a_list_names_its_tasks_and_servers():
    alerts = [STORE_AWAY.alert(0, "", host=host) for host in ("a7", "a8")] + [replace(ALERT, task=e) for e in "abcde"]
    title = messages.of_many(alerts, "production").title
    assert title == "[production] 7 alerts: a, b, c and 2 more failed; a7 cannot use the store and 1 more"


@pytest.mark.parametrize(("attempt", "command"), [(1, "logs abc"), (0, "why 'night backup'")])
def test_it_points_to_output_only_if_the_slot_has_started(attempt, command):
    alert = replace(ALERT, task="night backup", attempt=attempt)
    assert messages.of_alert(alert, None, "", "production", "web-1", 0).footer.endswith(f"More: schedtui {command}")
