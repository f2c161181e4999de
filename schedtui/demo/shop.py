"""What the shop's tasks print. The history uses the same lines as the live runs."""

import os
import sys
import time
from itertools import cycle, islice
from random import Random

_OK, _WARNING, _DIM, _PLAIN = "\x1b[32m", "\x1b[33m", "\x1b[2m", "\x1b[0m"
_AISLES = ("lamps", "kettles", "rugs", "chairs", "shelves", "mirrors", "towels", "planters", "clocks", "cushions")
_TABLES = ("customers", "addresses", "products", "orders", "order_lines", "payments", "refunds", "invoices")
_IMPORT_STEPS = 64

USUAL_SECONDS = {
    "import-catalog": 52,
    "send-order-emails": 2.4,
    "backup": 840,
    "export-invoices": 12,
    "sync-crm": 38,
    "rebuild-search": 310,
    "bill-subscriptions": 95,
    "sync-stock": 21,
    "refresh-rates": 0.8,
    "expire-carts": 0.3,
    "weekly-report": 44,
    "close-books": 180,
    "reset-staging": 65,
}
ERRORS = {
    "export-invoices": "ConnectionRefusedError: sftp.accounts.example:22 refused the connection",
    "bill-subscriptions": "GatewayError: the card processor answered 503 Service Unavailable",
    "sync-crm": "RateLimited: the CRM answered 429 Too Many Requests",
}


def lines_of(task: str, seed: str, *, fails: bool = False) -> list[str]:
    dice = Random(task + seed)
    count = dice.randint(40, 480)
    if task == "import-catalog":
        steps = [_aisle(dice, number, aisle) for number, aisle in enumerate(islice(cycle(_AISLES), _IMPORT_STEPS), 1)]
    elif task == "backup":
        steps = [f"dumping {table} ({number} of {len(_TABLES)})" for number, table in enumerate(_TABLES, 1)]
    elif task == "rebuild-search":
        steps = [f"indexing {aisle}: {dice.randint(900, 9000):,} documents" for aisle in _AISLES]
    else:
        steps = [f"found {count} records to handle", *(f"batch {n} of 3: {count // 3} records" for n in (1, 2, 3))]
    if not fails:
        return [*steps, f"{_OK}done{_PLAIN}"]
    module = task.replace("-", "_")
    return [
        *steps[:2],
        f"{_WARNING}warning:{_PLAIN} no answer yet, trying once more",
        "Traceback (most recent call last):",
        f'  File "shop/{module}.py", line 48, in send_batch',
        "    client.send(batch)",
        ERRORS[task],
    ]


def _aisle(dice: Random, number: int, aisle: str) -> str:
    step = f"{_DIM}{number:2}/{_IMPORT_STEPS}{_PLAIN}"
    if dice.random() < 0.12:
        return f"{step} {_WARNING}slow{_PLAIN} {aisle}: took {dice.uniform(2, 9):.1f}s to read"
    return f"{step} {_OK}ok{_PLAIN}   {aisle}: {dice.randint(80, 900)} items, {dice.randint(0, 40)} repriced"


def _perform(task: str) -> int:
    fails = task == "export-invoices"
    lines = lines_of(task, os.environ["SCHEDTUI_RUN_ID"], fails=fails)
    # The import ends just before its next slot, so that something is nearly always writing.
    seconds = max(58 - time.time() % 60, 1) if task == "import-catalog" else min(USUAL_SECONDS[task] / 30, 12)
    for line in lines:
        print(line, flush=True)
        time.sleep(seconds / len(lines))
    return int(fails)


if __name__ == "__main__":
    sys.exit(_perform(os.environ["SCHEDTUI_TASK"]))
