import pytest

from schedtui.presentation.results import RowInfo
from schedtui.presentation.rows import details
from schedtui_engine.model.ledger import Attempt, Row, Status, Trigger
from schedtui_engine.model.reason import Cause, Reason

FAILED = Attempt(
    host="a", started_at=1, status=Status.FAILED, error="Traceback\nKeyError: 1\n(see the help)", summary="KeyError: 1"
)
ORDER = Reason(Cause.ORDER, at=7)


def row(status, **fields):
    return Row(**{"id": "", "task_id": "", "task": "", "key": "", "slot": 0, "through": 0} | fields, status=status)


@pytest.mark.parametrize(
    ("shown", "texts"),
    [
        (row(Status.DEFERRED, reason=ORDER), ["in_order: waits for the slot of <7>"]),
        (row(Status.DEFERRED, reason=ORDER, attempts=(FAILED,)), ["in_order: waits for the slot of <7>"]),
        (row(Status.FAILED, attempts=(FAILED,), owed=True, attempt_limit=3), ["attempt 1 of 3", "KeyError: 1"]),
        (row(Status.FAILED, attempts=(FAILED,) * 2, attempt_limit=1), ["attempt 2", "KeyError: 1"]),
        (
            row(Status.FAILED, attempts=(FAILED,), reason=Reason(Cause.DOWNTIME), trigger=Trigger.CATCHUP),
            ["replay", "KeyError: 1"],
        ),
        (
            row(Status.FAILED, attempts=(FAILED,), reason=Reason(Cause.WITHIN, seconds=60)),
            ["KeyError: 1", "passed over: older than within=1m"],
        ),
        (row(Status.MISSED, count=3, through=120), ["3 slots over 2m"]),
    ],
)
def test_details_use_the_views_time_format_and_the_errors_summary(shown, texts):
    assert [text for text, _ in details(shown, lambda instant: f"<{instant}>")] == texts


def test_secret_param_is_not_shown():
    shown = row(Status.WAITING, params={"api_token": "***", "full": True}, secret_params={"api_token": "hunter2"})
    assert details(shown, str) == [("api_token=*** full=true", "")]
    assert RowInfo.of(shown).params == {"api_token": "***", "full": True}
