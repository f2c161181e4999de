"""The manual's rules beyond the promises, checked at every commit. Unlike `invariants.py`, this changes when they do.

It learns what happened from the stage, and what was recorded from the rows. A row's cause excuses nothing: it is a
claim, and this checks that it is true.
"""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from math import inf

from schedtui_engine.model.alert import Alert, Breach
from schedtui_engine.model.control import Audit, Control
from schedtui_engine.model.fleet import Lease, Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import digest
from schedtui_engine.model.schedules import Alias
from schedtui_engine.model.task import Task
from tests.promises.accounts import Account, Timeline, minute
from tests.promises.almanac import DAY, HOUR
from tests.promises.between import DONE, attempts_allowed, has_succeeded_by, retry_time
from tests.promises.invariants import RELEASES, is_unsettled, slots_of

FAILED = ("failed", "timed_out", "interrupted", "lost")
MOST_WAITING = 5  # The manual: slots of a task that runs more than once a minute.


@dataclass
class Stored:
    """What the state ought to know. A restore takes all of this back in time."""

    timeline: Timeline
    accounts: dict = field(default_factory=dict)  # By each of a task's names
    rows: dict = field(default_factory=dict)  # By id
    open: dict = field(default_factory=dict)  # Those of them that are unsettled
    account_of: dict = field(default_factory=dict)  # By (ledger id, slot)
    owner_of: dict = field(default_factory=dict)  # The account of each stored task, by its id
    asked: Counter = field(default_factory=Counter)  # Attempts that operators asked for
    waited: set = field(default_factory=set)  # Attempts after which the wait was over, but the retry was deferred
    ahead: dict = field(default_factory=dict)  # By attempt: how far past a rewind it ended. Its wait begins there.
    cleared: set = field(default_factory=set)  # Rows whose needs were met when they were claimed
    waiting_since: dict = field(default_factory=dict)  # By row id: when it first waited for a place
    outage_ends: dict = field(default_factory=dict)  # By id
    breaches: dict = field(default_factory=dict)
    paused_until: float = -inf
    in_maintenance: bool = False
    restore: object = None
    restored_until: float = -inf

    def copy(self):
        rows = [*self.rows.values(), *(row for each in self.every_account for row in each.rows.values())]
        return deepcopy(self, {id(row): row for row in rows})

    @property
    def every_account(self):
        return list(dict.fromkeys(each for account in self.accounts.values() for each in account.family))


class Policy:
    def __init__(self, setting):
        self.specs = {spec.name: spec for spec in setting.specs}
        self.rules, self.shared = setting.rules, setting.shared
        self.min_gap = self.rules["min_gap_minutes"] * 60
        self.stored = Stored(Timeline(self.rules["outage_after_minutes"] * 60))
        self.was_rewound = False  # A task may then have retired on the false clock, before its time.
        self.latest_run = -inf  # The furthest slot that has started.
        self.filtered = {}  # What the filters last said, by row id
        self.gone = set()  # The leases of runners that have ended
        self.lease_ends = {}
        self.furthest = setting.start  # The most that any clock has shown.
        self.unnoticed = False  # The state was restored, and no plan has recorded that.
        self.pauses_set = 0
        self.pauses_unsure = False  # A restore took some back, and any host that saw them may bring them back.
        self.alerts = []
        self.counts = Counter()

    # What the stage tells it

    def work_starts(self, act, row):
        self.latest_run = max(self.latest_run, row.slot)
        self.counts["runs"] += 1

    def backup(self):
        return self.stored.copy(), self.pauses_set

    def restored(self, stored, pauses_set):
        self.stored, self.unnoticed = stored.copy(), True
        self.pauses_unsure |= pauses_set != self.pauses_set

    def committed(self, act, changes):
        stored, records = self.stored, [write.record for write in changes]
        self.lease_ends |= {each.id: each.expires_at for each in records if isinstance(each, Lease)}
        self.furthest = max(self.furthest, act.latest)
        act.held_before = self._holders()
        act.was_waiting = {row.id for row in stored.open.values() if row.status == "waiting"}
        act.was_requested = {row.id for row in stored.open.values() if row.request}
        if any(isinstance(each, Audit) for each in records) and not act.planning:
            self._operator_acted(act)
            self.unnoticed &= act.name != "nothing was lost"
        for control in (each for each in records if isinstance(each, Control)):
            self._check_restore(act, control, records)
        self._check_clock(act, [write for write in changes if write.kind is Outage])
        act.published |= any(isinstance(each, Task) for each in records)
        published = {each.name for each in records if isinstance(each, Task) and each.renamed_from}
        linked = {each.id for each in records if isinstance(each, Alias)}
        published |= {each.name for each in act.release if digest(each.name) in linked}
        self._inherit([each for each in act.release if act.ticks or each.name in published], act.ticks)
        if act.ticks:
            self._ticked(act)
        elif act.planning and act.purpose == "FORGET":
            for account in (each for each in stored.every_account if each.spec.home in ("other", "both")):
                account.left_by_one = True
                if account.spec.home == "other":
                    account.ticked(None, act.planned_at, stored.timeline)
        elif act.planning and act.purpose == "HEARTBEAT":
            self._time_passed(act.planned_at)
        if act.planning:
            stored.timeline.planned = max(stored.timeline.planned, act.planned_at)
        self._check_rows(act, [write for write in changes if write.kind is Row])
        self._check_tasks(act, [write for write in changes if write.kind is Task])
        self._check_alerts(act, changes)
        if act.ticks:
            self._check_tick(act)
        if act.planning and act.purpose in ("TICK", "STEP") and not act.disturbed and not act.plan.more:
            self._check_nothing_idles(act)
        self.counts["commits"] += 1

    def account(self, name):
        return self.stored.accounts.setdefault(name, Account(self.specs[name[0]]))

    def is_held(self, account, now):
        until = max(self.stored.paused_until, *(each.paused_until for each in account.family))
        return now < until or self.stored.in_maintenance

    def needs_met(self, release, spec, slot):
        """None where that is open to choice."""
        names = [each.name for each in release if each.name[0] in spec.needs]
        answers = {has_succeeded_by(self.stored.accounts.get(name), slot) for name in names}
        return False if False in answers else None if None in answers else True

    # Operators, restores and the clock

    def _operator_acted(self, act):
        stored = self.stored
        if act.name in ("pause", "resume"):
            for each in self.account(act.task).family if act.task else [stored]:
                each.paused_until = act.until
        elif act.name == "maintenance":
            stored.in_maintenance = act.down
        self.pauses_set += act.name in ("pause", "resume", "maintenance")
        self.counts[f"operator: {act.name}"] += 1

    def _check_restore(self, act, control, records):
        stored, old = self.stored, self.stored.restore
        stored.restore = control.unsettled_restore
        if not act.notices_restore:
            assert old or not stored.restore, f"a restore appears from nowhere: {control}"
            self.counts["restores settled"] += bool(old and not stored.restore)
            return
        assert self.unnoticed or act.name == "restored", f"there was no restore: {control.restore}"
        assert any(isinstance(each, Alert) and each.topic == "restore" for each in records), (
            "a restore is not announced"
        )
        self.unnoticed = False
        stored.restored_until = max(act.planned_at, stored.timeline.planned, self.latest_run)
        self.counts["restores noticed"] += 1

    def _check_clock(self, act, writes):
        stored, timeline, now = self.stored, self.stored.timeline, act.planned_at
        for write in (each for each in writes if not each.record and not act.planning):  # That history is pruned.
            timeline.outages = [each for each in timeline.outages if each[1] != stored.outage_ends[write.id]]
        stored.outage_ends |= {each.id: each.record and each.record.end for each in writes}
        if act.rewinds:
            outages = [*timeline.outages, (timeline.ticked, timeline.planned)]  # A catch-up may be first to see one.
            assert any(start <= now <= end for start, end in outages) or act.name == "rewind", (
                f"rewound to {now}, which was ticked: {timeline}"
            )
            timeline.rewind(now)
            for account in stored.every_account:
                account.rewound(now)
            for row in (row for row in stored.open.values() if row.last and row.last.finished_at):
                attempt = row.id, len(row.attempts)
                stored.ahead[attempt] = max(stored.ahead.get(attempt, 0), row.last.finished_at - now)
            act.rewound_to, self.was_rewound = now, True
            self.counts["rewinds by hand" if act.name == "rewind" else "corrections"] += 1
        elif act.ticks and timeline.ticked > now:
            start, end = timeline.outages[-1] if timeline.outages else (0, 0)
            lost = any(slot > now for each in stored.every_account for slot in each.pruned)
            # Two servers' clocks may each be `min_gap` off, so a smaller step back is no sign of a correction.
            plain = start < now < end - 2 * self.min_gap and not lost and stored.restored_until < start
            assert not plain or act.disturbed, (
                f"the clock was corrected to {now}, and the schedule does not resume: {timeline}"
            )
            self.counts["ticks in time already ticked"] += 1

    # Deploys

    def _inherit(self, definitions, merges):
        accounts = self.stored.accounts
        for definition in definitions:
            for name in reversed(definition.renamed_from):
                old, new = accounts.get(name), accounts.get(definition.name)
                if old is None or old is new or (new and not merges):
                    continue
                heir, other = (new, old) if new and new.last_seen >= old.last_seen else (old, new)
                if other:
                    heir.absorbed, other.absorbed = heir.absorbed + other.family, []
                accounts |= {each: heir for each, account in accounts.items() if account is other}
                accounts[definition.name] = heir
                self.counts["renames, a deploy late" if other else "renames"] += 1

    def _time_passed(self, now):
        timeline = self.stored.timeline
        self.counts["outages"] += timeline.gap_until(now) >= timeline.outage_after
        timeline.note(now)

    def _ticked(self, act):
        before = deepcopy(self.stored.timeline)
        self._time_passed(act.planned_at)
        rhythms = {self.account(each.name): each.rhythm for each in act.says.values() if each}
        for account in self.stored.every_account:
            old, new, away = account.in_force, rhythms.get(account), account.removal
            is_ahead_of_others = act.disturbed and not act.published  # It found its own release in force.
            # Whether a task that two schedules share has left depends on which of them are live.
            if account.spec.name not in act.says or is_ahead_of_others or (account.spec.home == "both" and not new):
                account.left_by_one |= account.spec.name in act.says and not new
                continue
            account.ticked(new, act.planned_at, before, is_invalid=account.spec.name in act.invalid)
            if account.in_force:
                account.ticked(new, act.planned_at, before)  # The new timing's slots of this minute fall due.
            if old != new and (old or away):
                kind = "returns" if away else "removals" if not new else "re-timings"
                self.counts[kind] += 1
                self.counts["re-timings of an unnamed task"] += kind == "re-timings" and not account.spec.named
                self.counts["changes of zone"] += kind == "re-timings" and old.zone != new.zone
        self.counts["ticks"] += 1

    def _check_tick(self, act):
        """The period of a change has its run, and a rewind forgets what was missed in the false future."""
        now = act.planned_at
        assert not (self.unnoticed and act.can_tell), "the restore goes unnoticed"
        for account in (each for each in self.stored.every_account if act.says.get(each.spec.name)):
            horizon = max(account.pruned, default=-inf)
            account.awaited -= {slot for slot in account.awaited if slot + account.spec.jitter <= now}
            for key, period in account.periods.items():
                slots = period.slots(*key)
                if period.at_least_one and account.in_force and not slots & account.awaited:
                    if any(map(account.is_live, slots)) or max(slots, default=inf) <= horizon:
                        period.at_least_one = False
                        self.counts[f"{key[0]}s of a change with one run"] += 1
                    else:
                        # On a clock that has fallen back, the old timing keeps its slots in the time already ticked.
                        kept = (slot for slot in slots if now < slot <= self.stored.timeline.ticked)
                        coming = max([account.rhythm.only_slot_in(*key) or 0, *kept])
                        assert coming + account.spec.jitter > now, f"{account.spec.name} has no run in {key}: {period}"
            if act.rewound_to is not None and not act.disturbed:
                for row in (row for slot, row in account.rows.items() if slot > max(now, horizon)):
                    may_have_run = row.attempts or row.cause == "restore"
                    assert may_have_run or row.status != "missed", f"missed in a future that is undone: {row}"

    def _check_tasks(self, act, writes):
        """Pruning forgets a task that was removed long ago. If it returns, it is a new one."""
        stored = self.stored
        for write in writes:
            if write.record:
                stored.owner_of.setdefault(write.id, self.account(write.record.name))
                continue
            account = stored.owner_of.pop(write.id)
            if account not in stored.owner_of.values():
                since = account.last_seen - self.min_gap
                is_old = since < act.latest - self.rules["prune_after_days"] * DAY
                assert is_old or account.left_by_one, f"forgotten early: {account.removal}"
                stored.accounts = {name: each for name, each in stored.accounts.items() if each is not account}
                stored.account_of = {key: each for key, each in stored.account_of.items() if each is not account}
                for heir in stored.accounts.values():
                    heir.absorbed = [each for each in heir.absorbed if each is not account]
                self.counts["tasks forgotten"] += 1

    # Rows

    def _check_rows(self, act, writes):
        stored = self.stored
        old = {write.id: stored.rows.pop(write.id) for write in writes if write.id in stored.rows}
        new = [write.record for write in writes if write.record]
        before, after = {}, {}
        for row in old.values():
            stored.open.pop(row.id, None)
            for slot in () if row.is_extra else slots_of(row):
                account = stored.account_of[row.task_id, slot]
                before[account, slot] = account.rows.pop(slot)
        for row in new:
            stored.rows[row.id] = row
            if is_unsettled(row):
                stored.open[row.id] = row
            for slot in () if row.is_extra else slots_of(row):
                account = self._account_for(act, row, slot)
                assert slot not in account.rows or slot in account.pruned, (
                    f"slot {slot} is accounted for twice: {row} and {account.rows[slot]}"
                )
                if (account, slot) not in before:
                    self._check_arrival(act, account, slot, row)
                account.rows[slot] = after[account, slot] = row
        for (account, slot), row in before.items():
            if (account, slot) not in after:
                self._check_removal(act, account, slot, row)
        for (account, slot), row in after.items():
            self._check_change(act, account, slot, before.get((account, slot)), row)
        for row in new:
            self._check_attempts(act, row, old.get(row.id))
            by_hand, spec = act.planning and act.purpose == "CATCH_UP", self.specs[row.task[0]]
            if row.status == "deferred" and row.attempts and (by_hand or act.latest >= int(retry_time(spec, row))):
                stored.waited.add((row.id, len(row.attempts)))
            # A replay that has to wait for another task has still had its place in the pass.
            waits = row.trigger == "catchup" and row.cause in ("needs", "resource", "order")
            act.taken_up[row.task_id] += waits and (row.id not in old or old[row.id].cause != row.cause)
            if row.owner and (row.id not in old or old[row.id].owner != row.owner):
                self._check_claim(act, row)
                self._check_turn(act, row)
            if row.cause in ("resource", "lock") and act.planning:
                stored.waiting_since[row.id] = min(stored.waiting_since.get(row.id, inf), act.planned_at)

    def _account_for(self, act, row, slot):
        if account := self.stored.account_of.get((row.task_id, slot)):
            return account
        family = self.account(row.task).family
        account = max(family, key=lambda e: (slot not in e.rows and e.allows(slot), row.task_id in e.ledger_ids))
        account.ledger_ids.add(row.task_id)
        self.stored.account_of[row.task_id, slot] = account
        return account

    def _check_arrival(self, act, account, slot, row):
        self.counts["slots"] += 1
        assert slot not in account.pruned or not is_unsettled(row), (
            f"slot {slot} was pruned, and is to run again: {row}"
        )
        account.pruned.discard(slot)
        # A made-up slot can come before one that has its row. A restore may hold it, which then is its cause.
        recorded = (at for (_, at), each in self.stored.account_of.items() if each is account)
        account.is_irregular |= act.name == "backfill" or bool(account.periods_of(slot) and slot < max(recorded))
        if act.name == "backfill":
            return
        assert account.allows(slot), f"{slot} is no slot of the timing that was in force: {row}"

    def _check_removal(self, act, account, slot, row):
        if act.rewound_to is not None and slot >= minute(act.rewound_to) and not row.attempts:
            account.awaited |= {slot} & account.due
            del self.stored.account_of[row.task_id, slot]
            return
        account.rows[slot] = row
        account.pruned.add(slot)
        self.counts["pruned"] += 1

    def _check_change(self, act, account, slot, old, row):
        """The ledger's word is true."""
        spec, stored = account.spec, self.stored
        asked = act.covers(spec.name, slot) and act.name in ("retry", "backfill")
        stored.asked[row.id] += act.name in RELEASES
        if row.status in (*DONE, "cancelled") or (asked and old and old.cause == "period_done"):
            account.settled.add(slot)
        account.is_irregular |= bool(old and old.cause == "period_done" and row.cause != old.cause)
        if asked and row.request:
            stored.asked[row.id] += 1
        for period, slots in account.periods_of(slot):
            period.at_most_one &= not (asked or row.status == "resolved")
            live = [each for each in slots if account.is_live(each) and account.rows[each].cause != "left_out"]
            assert len(live) < 2 or not period.at_most_one, f"{spec.name} has two runs in one period: {live}, {row}"
        fate = row.status, row.cause, len(row.attempts)
        if old and fate == (old.status, old.cause, len(old.attempts)) and is_unsettled(old) <= is_unsettled(row):
            return
        idle = row.status in ("missed", "skipped", "deferred", "cancelled", "resolved")
        if idle or (row.status == "waiting" and row.cause == "resource" and not row.owner):
            told = old and old.cause == row.cause
            assert told or act.disturbed or self._is_true(act, account, slot, old, row), f"untrue of {slot}: {row}"
            self.counts[f"cause: {row.cause}"] += 1
        self.counts["given up"] += row.given_up
        if row.status in ("failed", "timed_out") and old and old.status == "running" and not is_unsettled(row):
            assert old.cancelling or len(row.attempts) >= attempts_allowed(spec), f"slot {slot} is not retried: {row}"

    def _is_true(self, act, account, slot, old, row):
        spec, stored, now = account.spec, self.stored, act.planned_at if act.planning else act.latest
        replay, heir = spec.replay or {}, self.account(row.task)
        family = heir.family
        if act.name in RELEASES and old and old.cause == "restore" and row.cause != "released":
            return row.reason == old.reason.earlier or (row.cause == "downtime" and not row.owed)
        match row.cause:
            case "downtime":
                frequent = any(each.repeat_seconds for each in spec.rhythms)
                overtaken = frequent and (max(account.rows) > slot or any(e.slots(slot + 1, now) for e in spec.rhythms))
                return now - slot >= self.min_gap or overtaken or act.forced
            case "pause" | "maintenance":
                return self.is_held(heir, min(now, slot)) or self.pauses_unsure
            case "lock":
                return spec.lock and any(e.task[0] == spec.name for e in (*act.held_before, *self._holders()))
            case "filter" | "not_ready":
                return self.filtered.get(row.id) == row.cause
            case "order":
                return replay.get("in_order") and self._has_unsettled_before(spec, slot)
            case "needs":
                lacks = self._lacks_earlier_input(spec, row) or (row.backfill and self._waits_for_its_backfill(row))
                return lacks or (spec.needs and not (act.ticks and self.needs_met(act.release, spec, slot)))
            case "resource":
                asked_ahead = [each for each in stored.open.values() if each.request]
                return spec.uses and self._is_full(spec, [*act.held_before, *asked_ahead * (act.name == "replay")])
            case "overload":
                waiting = sum(id.startswith(row.task_id) for id in act.was_waiting)
                return waiting >= MOST_WAITING and any(each.repeat_seconds for each in spec.rhythms)
            case "superseded":
                later = any(at > slot for each in family for at in each.rows)
                return spec.needs and not replay and (later or account.rhythm.slots(slot + 1, now))
            case "within":
                return slot < now - replay.get("within_seconds", inf)
            case "latest_only":
                return replay.get("latest_only") and any(at > slot and e.is_live(at) for e in family for at in e.rows)
            case "period_done":
                return replay and account.had_its_slot(row.reason.note, row.reason.at, slot)
            case "period_made_up":
                return bool(account.periods_of(slot))
            case "removed":
                return heir.removal or heir.left_by_one or self.was_rewound
            case "away" | "left_out":
                is_by_source = spec.home == "source" or row.cause == "away" or row.task_id in self._merged(heir)
                return is_by_source and (
                    account.was_away_at(slot) or account.left_by_one or heir.removal or self.was_rewound
                )
            case "restore" if old and is_unsettled(old):  # The backup had it open.
                return stored.restore is not None and row.reason.earlier in (old.reason, None)
            case "restore":
                # A slot that is made up stands for its period, whose run the state may have forgotten.
                periods = (key for key, each in account.periods.items() if slot in each.slots(*key))
                return min([slot, *(account.rhythm.start_of(period) for _, period in periods)]) <= stored.restored_until
            case "released":
                return old.cause == "restore" and act.name in RELEASES and act.covers(spec.name, slot)
            case "cancelled" | "resolved" | "discarded":
                return act.covers(spec.name, slot) or (old and old.cancelling)
        return False

    def _merged(self, heir):
        return {id for each in heir.family for id in each.ledger_ids} if heir.absorbed else ()

    def _holders(self):
        return [row for row in self.stored.open.values() if row.owner]

    def _is_full(self, spec, also=()):
        holders = {row.follows or row.id for row in (*also, *self._holders()) if self.specs[row.task[0]].uses}
        return len(holders) >= spec.uses

    def _has_unsettled_before(self, spec, slot):
        return any(e.task[0] == spec.name and e.slot < slot and not e.is_extra for e in self.stored.open.values())

    def _check_claim(self, act, row):
        spec, now = self.specs[row.task[0]], act.planned_at
        if not row.is_extra and self.needs_met(act.release, spec, row.slot) is not False:
            self.stored.cleared.add(row.id)
        self.counts["followers"] += bool(row.follows)
        if not (row.is_extra or row.trigger == "backfill" or row.attempts):
            self._check_previous_slot(row)
        if spec.home == "source" and (removal := self.account(row.task).removal) and not act.disturbed:
            assert (act.runner.answered_at or 0) >= removal.at, f"it has left, and no later answer has it: {row}"
        if row.request or row.is_extra or act.disturbed:
            return
        failed = row.attempts and row.attempts[-1].status in ("failed", "timed_out")
        if failed and spec.retry and len(row.attempts) < spec.retry[0] and act.purpose != "CATCH_UP":
            attempt = row.id, len(row.attempts)
            asked = self.stored.asked[row.id] or row.id in act.was_waiting or attempt in self.stored.waited
            due = retry_time(spec, row) - self.stored.ahead.get(attempt, 0)
            assert asked or now >= int(due), f"retried early, at {now}: {row}"
            self.counts["retries"] += 1

    def _check_turn(self, act, row):
        """Slots that are on time get a place oldest first, and before a replay that has not waited an hour."""
        stored, now = self.stored, act.planned_at
        if not self.specs[row.task[0]].uses or act.only or act.disturbed or act.purpose in ("CATCH_UP", "REQUEST"):
            return
        if row.follows or row.is_extra or stored.asked[row.id]:
            return
        due = stored.waiting_since.get(row.id, now) + HOUR if row.is_replay else row.slot
        for other in stored.open.values():
            waits = other.cause == "resource" and other.status == "waiting" and not other.owner
            is_on_time = other.trigger == "scheduled" and not (other.request or other.is_extra)
            if waits and is_on_time and other.slot < due - 1 and other.task in [e.name for e in self._linked(act)]:
                assert self.is_held(self.account(other.task), now), f"{row} takes the place of {other}"
        self.counts["places given"] += 1

    def _check_previous_slot(self, row):
        """The spans between slots leave no gap and do not overlap."""
        account = self.stored.account_of[row.task_id, row.slot]
        before = max((at for at in account.rows if at < row.slot and account.is_live(at)), default=None)
        if before and not (account.is_irregular or self.account(row.task).absorbed):
            assert row.previous_slot == before, f"the slot before was {before}: {row}"
            self.counts["previous slots"] += 1

    def _linked(self, act):
        """The release's tasks that its plan is sure to know. Only a tick links a re-timed task that has no name."""
        unsure = () if act.ticks else (each for each in act.release if not self.specs[each.name[0]].named)
        new = [each for each in unsure if each.rhythm != self.account(each.name).rhythm]
        return [each for each in act.release if each not in new]

    def _check_attempts(self, act, row, old):
        if len(row.attempts) > len(old.attempts if old else ()):
            self._check_start(act, row, old)
        if old and old.status == "running" and row.status != "running" and act.lease != old.owner:
            lapsed = self.shared and act.store_time >= self.lease_ends[old.owner]
            assert old.owner in self.gone or lapsed or row.cause == "restore", f"taken from a live runner: {row}"
            self.counts["lost runs"] += 1

    def _check_start(self, act, row, old):
        spec, stored = self.specs[row.task[0]], self.stored
        assert (old.status, old.owner) == ("waiting", act.lease), f"started without a claim: {old}"
        running = [each for each in stored.open.values() if each.status == "running"]
        if spec.uses:
            users = [each for each in running if self.specs[each.task[0]].uses]
            assert len(users) <= spec.uses, f"too many at once: {users}"
            self.counts["runs that used a resource"] += 1
        if spec.lock:
            lasts = DAY - 2 * self.min_gap  # By the store's clock, from which each server's may differ.
            recent = [e for e in running if e.task_id == row.task_id and act.latest - e.last.started_at < lasts]
            assert len(recent) <= 1, f"it overlaps: {recent}"
        if row.is_extra:
            return
        overruled = stored.asked[row.id] or row.request or act.disturbed or self.pauses_unsure
        assert overruled or not self.is_held(self.account(row.task), self.furthest), f"it starts in a pause: {row}"
        if spec.needs:
            met = row.id in stored.cleared or self.needs_met(act.release, spec, row.slot) is not False
            assert met, f"starts before what it needs has succeeded: {row}"
            self.counts["runs that needed another"] += 1

    # What must happen

    def _check_nothing_idles(self, act):
        """Each task with a slot that nothing holds back has a run under way. A step looks only at retries."""
        stored, now = self.stored, act.planned_at
        if now < stored.timeline.planned or self.pauses_unsure:
            return
        for definition in self._linked(act):
            account, spec = stored.accounts.get(definition.name), self.specs[definition.name[0]]
            rows = [row for row in stored.open.values() if stored.accounts.get(row.task) is account]
            if not account or not account.in_force or self.is_held(account, now):
                continue
            for row in rows if act.ticks and not spec.replay else ():
                waits = row.cause == "needs" and row.status == "deferred" and not stored.asked[row.id]
                later = account.rhythm.slots(max(row.through + 1, account.may_from), now - spec.jitter)
                assert not (waits and later), f"its next slot has come, and it is not passed over: {row}"
            # What an operator asked for has the task's turn in this plan, even if it must then wait.
            if any(row.owner or row.id in act.was_requested for row in rows) or (spec.uses and self._is_full(spec)):
                continue
            for row in rows:
                assert self._may_idle(act, account, row), f"nothing holds it back at {now}: {row}"

    def _may_idle(self, act, account, row):
        spec, now = account.spec, act.planned_at
        retrying = spec.retry and row.status in ("failed", "timed_out") and len(row.attempts) < spec.retry[0]
        if not row.owed or row.slot + spec.jitter > now or not (act.ticks or retrying):
            return True
        if row.cause in ("restore", "away"):
            return True
        if row.status in FAILED and now < retry_time(spec, row) + 1:
            return True
        if row.is_extra:
            return False
        if spec.replay and act.taken_up[row.task_id] >= spec.replay["max_occurrences"]:
            return True
        by_itself = retrying or row.status == "waiting" or (row.cause == "needs" and row.trigger == "scheduled")
        return (
            not (self.rules["auto_catch_up"] or by_itself)
            or (spec.replay and spec.replay["in_order"] and self._has_unsettled_before(spec, row.slot))
            or not self.needs_met(act.release, spec, row.slot)
            or self._lacks_earlier_input(spec, row)
            or (row.backfill and self._waits_for_its_backfill(row))
        )

    def _lacks_earlier_input(self, spec, row):
        """A replayable task that it needs has an unsettled slot since its own previous one."""
        since = row.previous_slot or -inf
        needed = [name for name in spec.needs if self.specs[name].replay]
        rows = (each for each in self.stored.open.values() if each.task[0] in needed and not each.is_extra)
        return any(each.slot <= row.through and each.through > since for each in rows)

    def _waits_for_its_backfill(self, row):
        """Another of its rows has the turn, or an earlier slot of an `in_order` task has not succeeded."""
        rows = [e for e in self.stored.rows.values() if e.backfill and e.backfill.id == row.backfill.id]
        others = [each for each in rows if each.id != row.id]
        in_order = (self.specs[row.task[0]].replay or {}).get("in_order")
        return any(each.owner or each.cause in ("resource", "lock") for each in others) or (
            in_order and any(each.slot < row.slot and each.status not in DONE for each in others)
        )

    def _check_alerts(self, act, changes):
        stored = self.stored
        alerts = [write.record for write in changes if write.kind is Alert and write.record and not write.expected]
        self.alerts += alerts
        stored.breaches |= {write.id: write.record for write in changes if write.kind is Breach}
        for alert in alerts:
            spec, row = self.specs.get(alert.task[:1]), stored.rows.get(alert.run_id)
            if alert.topic == "failure" and row and row.status == "failed" and spec.retry and not row.is_extra:
                assert len(row.attempts) >= spec.retry[0] or not row.owed, (
                    f"a failure that is not the last alerts: {row}"
                )
            if alert.topic == "deadline" and row:
                account, slot = self.account(alert.task), row.through if row.count == 1 else row.slot
                assert slot + spec.done_by <= act.latest, f"its deadline has not come: {alert}"
                in_time = row.status == "succeeded" and row.last.finished_at <= slot + spec.done_by
                assert act.disturbed or not in_time, f"it was done in time: {row}"
                assert slot not in account.breaches or row.count > 1, f"its deadline is announced twice: {row}"
                account.breaches.append(slot)
                self.counts["deadlines announced"] += 1
        if act.ticks and not act.disturbed and act.planned_at >= stored.timeline.planned:
            for definition in filter(None, act.says.values()):
                self._check_deadline(self.account(definition.name), act.planned_at)

    def _check_deadline(self, account, now):
        if not account.spec.done_by or account.left_by_one:
            return
        slot = max((at for at in account.due if at + account.spec.done_by <= now), default=None)
        if not account.is_live(slot) or slot < account.began or slot in account.pruned:
            return
        # A deadline that is shorter than the jitter is checked once the jitter has passed.
        if slot not in account.awaited and slot > max(account.settled, default=0):
            told = any(self.stored.breaches.get(id) for id in account.ledger_ids)
            assert told, f"not done, and nobody is told: {account.rows[slot]}"
