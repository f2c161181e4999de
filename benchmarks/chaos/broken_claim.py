"""`schedtui` with its claim broken on purpose: a runner that loses the race for a slot is told that it won."""

import sys

from schedtui.cli import main
from schedtui_engine.model.ledger import UNDER_WAY, Row
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Conflict, Store

_honest_commit = Store.commit


def _commit(store: Store, changes: Changes) -> None:
    try:
        _honest_commit(store, changes)
    except Conflict:
        if not any(isinstance(write.record, Row) and write.record.status in UNDER_WAY for write in changes):
            raise


if __name__ == "__main__":
    Store.commit = _commit  # type: ignore[method-assign,assignment]
    sys.exit(main())
