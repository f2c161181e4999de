"""What the model knows of `retry`, `needs`, `uses` and `done_by`."""

from bisect import bisect_right
from math import inf

DONE = ("succeeded", "resolved")
RETRY_AFTER = 5 * 60  # The default of `retry_after_minutes`.


def attempts_allowed(spec):
    """The least that a slot which keeps failing must get."""
    return spec.retry[0] if spec.retry else spec.replay["max_attempts"] if spec.replay else 1


def retry_time(spec, row):
    """When a slot whose last attempt failed is tried again by itself."""
    last = row.attempts[-1]
    if not spec.retry or len(row.attempts) >= spec.retry[0]:
        return (last.finished_at or last.started_at) + RETRY_AFTER
    _, wait, factor, most = spec.retry
    return (last.finished_at or last.started_at) + min(wait * factor ** (len(row.attempts) - 1), most)


def has_succeeded_by(account, slot):
    """Whether the task's latest slot at or before `slot` has succeeded. None where that is open to choice."""
    if account is None:
        return True
    certain, recorded, possible = [], [], []
    for each in account.family:
        coming = each.in_force.slots(each.must_from, slot) if each.in_force and each.must_from <= slot else []
        certain += _latest(each, (*each.due, *coming), slot)
        spans = [*each.earlier, (each.in_force, each.may_from, inf)] if each.in_force else each.earlier
        first = [at for rhythm, start, end in spans for at in rhythm.slots(start, min(slot, end, start + 59))]
        possible += [(at, each) for at in first if at not in each.rows]
        recorded += _latest(each, each.rows, slot)
    answers = set()
    for slots in (certain, certain + recorded, certain + recorded + possible):
        latest = max((at for at, _ in slots), default=-inf)
        answers |= {_outcome(each, at) for at, each in slots if at == latest} or {True}
    return answers.pop() if len(answers) == 1 else None


def _latest(account, slots, until):
    """The last of the slots by then that a move has not skipped, with its account, in a list of one or none."""
    ordered = sorted(slots)
    for at in reversed(ordered[: bisect_right(ordered, until)]):
        if account.is_live(at) or at not in account.rows:
            return [(at, account)]
    return []


def _outcome(account, slot):
    if slot in account.rows and account.rows[slot].status in DONE:
        return True
    # A rewind does not go back into pruned history, so a slot there may never get a row.
    may_have_no_row = account.periods_of(slot) or slot < max(account.pruned, default=0)
    return None if slot in account.pruned or (slot not in account.rows and may_have_no_row) else False
