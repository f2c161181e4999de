"""What the shop's tasks print. The history uses the same lines as the live runs."""

import json
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import cycle, islice
from random import Random

from schedtui import Run

ZONE, UTC_OFFSET = "Asia/Tokyo", 9 * 3600
BATCHES = 'for n in 1 2 3; do echo "batch $n of 3"; sleep 0.1; done; echo done'  # The line of every shell job.

_OK, _WARNING, _DIM, _PLAIN = "\x1b[32m", "\x1b[33m", "\x1b[2m", "\x1b[0m"
_AISLES = ("lamps", "kettles", "rugs", "chairs", "shelves", "mirrors", "towels", "planters", "clocks", "cushions")
_TABLES = ("customers", "addresses", "products", "orders", "order_lines", "payments", "refunds", "invoices")
_IMPORT_STEPS = 64
_USUAL_SECONDS = {
    "import-catalog": 52,
    "send-order-emails": 2.4,
    "backup": 840,
    "export-invoices": 12,
    "sync-crm": 21,
    "rebuild-search": 310,
    "bill-subscriptions": 95,
    "refresh-rates": 0.8,
    "expire-carts": 0.3,
    "extract-orders": 410,
    "build-warehouse": 720,
    "vacuum-warehouse": 260,
    "test-restore": 1100,
    "resize-images": 900,
    "sync-suppliers": 420,
    "churn-report": 380,
}
DATABASE_ERROR = "psql: error: db-1:5432 refused the connection"
_ERRORS = {
    "bill-subscriptions": "GatewayError: the card processor answered 503 Service Unavailable",
    "sync-crm": "RateLimited: the CRM answered 429 Too Many Requests",
    "push-product-feed": "TimeoutError: feeds.example gave no answer in 30 s",
    "backup": "OSError: no space left on /mnt/backups",
}


def usual_seconds(task: str) -> float:
    return _USUAL_SECONDS.get(task) or Random(task).choice((0.9, 1.5, 2.5, 4, 6, 9))


def lines_of(task: str, seed: str, started_at: float, *, fails: bool = False) -> list[str]:
    dice = Random(task + seed)
    count = dice.randint(40, 480)
    if task == "build-warehouse":
        return _warehouse(dice, started_at)
    if task == "import-catalog":
        steps = [_aisle(dice, number, aisle) for number, aisle in enumerate(islice(cycle(_AISLES), _IMPORT_STEPS), 1)]
    elif task == "backup":
        steps = [f"dumping {table} ({number} of {len(_TABLES)})" for number, table in enumerate(_TABLES, 1)]
    elif task == "rebuild-search":
        steps = [f"indexing {aisle}: {dice.randint(900, 9000):,} documents" for aisle in _AISLES]
    elif task == "send-order-emails":
        steps = [f"confirmed order {dice.randint(10_000, 99_999)}" for _ in range(3)]
    else:
        steps = [f"found {count} records to handle", *(f"batch {n} of 3: {count // 3} records" for n in (1, 2, 3))]
    if not fails:
        return [*steps, f"{_OK}done{_PLAIN}"]
    return [
        *steps[:2],
        f"{_WARNING}warning:{_PLAIN} no answer yet, trying once more",
        "Traceback (most recent call last):",
        f'  File "shop/{task.replace("-", "_")}.py", line 48, in send_batch',
        "    client.send(batch)",
        _ERRORS[task],
    ]


def shell_lines(*, fails: bool) -> list[str]:
    return ["batch 1 of 3", DATABASE_ERROR] if fails else [*(f"batch {n} of 3" for n in (1, 2, 3)), "done"]


def hung_lines(seed: str, started_at: float) -> list[str]:
    """What `build-warehouse` writes on the night that it hangs."""
    waiting = {"level": "warning", "event": "waiting for a lock", "table": _TABLES[5], "held_by": "analyst (pid 4312)"}
    return [*lines_of("build-warehouse", seed, started_at)[:6], _record(started_at + 470, waiting)]


def perform(run: Run, **params: object) -> None:
    """The work of every task."""
    lines = lines_of(run.task, run.id, time.time())
    # The import ends just before its next slot, so that something is nearly always writing.
    seconds = max(58 - time.time() % 60, 1) if run.task == "import-catalog" else min(usual_seconds(run.task) / 30, 12)
    for name, value in params.items():
        print(f"{name}: {value}")
    for number, line in enumerate(lines, 1):
        print(line, flush=True)
        run.progress(number, len(lines))
        time.sleep(seconds / len(lines))


def _aisle(dice: Random, number: int, aisle: str) -> str:
    step = f"{_DIM}{number:2}/{_IMPORT_STEPS}{_PLAIN}"
    if dice.random() < 0.12:
        return f"{step} {_WARNING}slow{_PLAIN} {aisle}: took {dice.uniform(2, 9):.1f}s to read"
    return f"{step} {_OK}ok{_PLAIN}   {aisle}: {dice.randint(80, 900)} items, {dice.randint(0, 40)} repriced"


def _warehouse(dice: Random, started_at: float) -> list[str]:
    built = [
        {"level": "info", "event": "built", "table": each, "rows": dice.randint(9000, 900_000)} for each in _TABLES
    ]
    records: list[Mapping[str, object]] = [
        {"level": "info", "event": "starting", "tables": len(_TABLES)},
        *built,
        {"level": "info", "event": "done"},
    ]
    return [_record(started_at + 78 * number, record) for number, record in enumerate(records)]


def _record(at: float, fields: Mapping[str, object]) -> str:
    return json.dumps({"timestamp": datetime.fromtimestamp(int(at), UTC).isoformat(), **fields})
