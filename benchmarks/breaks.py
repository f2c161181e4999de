"""The deliberate breaks that `benchmarks.mutations` makes."""

from typing import NamedTuple

from benchmarks.runner_breaks import BREAKS


class Mutation(NamedTuple):
    name: str
    file: str
    old: str
    new: str
    test: str  # Part of the name of the one test that must fail.


def _in(file: str, *breaks: tuple[str, str, str, str]) -> list[Mutation]:
    return [Mutation(name, file, old, new, test) for name, old, new, test in breaks]


MUTATIONS = [
    *_in(
        "planning/waiting.py",
        ("a pass ignores a pause", "if row.is_by_hand or not (hold", "if True or not (hold", "paused_task_is_held"),
        ("a replay does not wait", "row.retry_at and row.retry_at > facts.now", "False", "retried_after_a_wait"),
        ("retry: it does not wait", "_not_this_pass, _before_retry)", "_not_this_pass)", "retry_waits_longer"),
        (
            "within drops what was left waiting",
            "not (is_current or row.request",
            "not (row.request",
            "within_spares_a_slot",
        ),
        (
            "within drops a backfill",
            "row.request or row.backfill or row.is_extra",
            "row.is_extra",
            "within_spares_a_backfill",
        ),
        ("a replay is early", "if row.slot > facts.now:", "if False:", "waits_for_its_time"),
        (
            "needs: the dry run ignores in_order",
            "(_needs, _in_order_of_the_pass, _turn,",
            "(_needs, _turn,",
            "lists_no_in_order_slot",
        ),
        (
            "needs: it is ignored",
            "(unmet := facts.unmet_needs(row, task))",
            "(unmet := [])",
            "failed_link_holds",
        ),
        ("needs: a retry ignores it", "(row.request and row.forced)", "row.request", "without_its_input_waits"),
        (
            "needs: a replayable slot is passed over",
            "not (task.replay or is_asked_for)",
            "not is_asked_for",
            "waiting_slot_is_passed_over",
        ),
        (
            "uses: one place too many",
            "(place)) >= place.limit:\n            first",
            "(place)) > place.limit:\n            first",
            "resource_has_so_many",
        ),
        (
            "backfill: one run too many",
            "len(facts.holders(place)) >= place.limit:\n        return",
            "len(facts.holders(place)) > place.limit:\n        return",
            "parallel_counts_across",
        ),
        (
            "a lock drops a replayable slot",
            "= transitions.is_replayable(row, task) or",
            "= False or",
            "held_lock_skips",
        ),
        ("a backfill's lock drops a live slot", " or reason.note or", " or", "meets_a_backfills_lock"),
    ),
    *_in(
        "planning/facts.py",
        (
            "two passes share a task",
            "each.owner or (each.request",
            "(each.request",
            "in_one_pass_at_a_time",
        ),
        ("latest_only drops the newest", "max((row.through for", "max((int(self.now) for", "latest_only_replays"),
        (
            "in_order passes a slot that was given up",
            "*draft.first_stored(Unsettled.GIVEN_UP, id)",
            "",
            "in_order_waits_until",
        ),
    ),
    *_in(
        "planning/needs.py",
        (
            "needs: a slot with no row has succeeded",
            "reached it.\n        return latest, False",
            "reached it.\n        return latest, True",
            "another_host_has_yet_to",
        ),
        (
            "needs: a task has no past before its first tick",
            "and not draft.timeline(other.id)",
            "and False",
            "may_have_a_past",
        ),
        (
            "needs: a predecessor does not count",
            "for ledger in other.ledgers)",
            "for ledger in other.ledgers[:1])",
            "under_an_earlier_name",
        ),
        (
            "needs: an older slot stands for a pruned one",
            "latest <= task.pruned_through for",
            "False for",
            "older_slot_for_a_pruned",
        ),
        (
            "needs: only the latest slot counts",
            "[0] if other.replay else latest",
            "[0] if False else latest",
            "waits_for_the_whole_day",
        ),
    ),
    *_in(
        "planning/parking.py",
        ("a row that ends wakes nothing", "draft.put(awaited, awaited_as=seen.standing)", "pass", "failed_link_holds"),
        ("a deploy wakes nothing", "is_stale = is_stale and", "is_stale = False and", "deploy_that_drops_needs"),
        (
            "a replay never goes first",
            "_GOES_FIRST_AFTER = 3600",
            "_GOES_FIRST_AFTER = 10**6",
            "gives_way_to_slots_on_time",
        ),
        (
            "a backfill goes first",
            "_GOES_FIRST_AFTER = 3600",
            "_GOES_FIRST_AFTER = -(10**6)",
            "before_the_rest_of_a_backfill",
        ),
    ),
    *_in(
        "planning/claims.py",
        ("replays are out of order", "(e), e.slot, order", "(e), -e.slot, order", "replays_run_oldest_first"),
        ("uses: two servers take one place", "draft.serialise([row.task_id])", "pass", "race_for_one_place"),
    ),
    *_in(
        "state/locks.py",
        ("recorder: a held lock is taken", "if held and is_alive else", "if False else", "held_lock_skips"),
        (
            "another's lock is released",
            "self._locks.get(lock.id) == lock",
            "lock.id in self._locks",
            "thawed_server_cannot",
        ),
    ),
    *_in(
        "state/recorder.py",
        ("in_order is ignored in a line", "if each.slot < row.slot)", "if False)", "in_order_starts_no_slot"),
        ("needs: it is ignored in a line", "if other.status not in DONE]", "if False]", "each_days_upload_follows"),
    ),
    *_in(
        "planning/recording.py",
        ("a slot starts early", "if due > draft.now and", "if due > draft.now + 60 and", "does_not_start_early_behind"),
        ("a late slot is missed", "draft.now - draft.settings.min_gap", "draft.now - 1", "is_late_not_missed"),
        ("jitter reorders slots", "max(due, task.start_of(slot))", "task.start_of(slot)", "jitter_longer_than"),
        (
            "older sub-minute slots vanish",
            "missed_until, late = late[-1], late[-1:]",
            "late = late[-1:]",
            "only_its_newest_late",
        ),
        ("catch-up passes young slots", "late and draft.intent.force and", "late and", "leaves_young_slots"),
        (
            "a stretch covers others' slots",
            "_taken(draft, timeline, stretch.slot, stretch.through)",
            "()",
            "resolved_before_a_correction",
        ),
        ("a slot in a stretch is claimed", "slot not in taken and ", "", "resolved_before_a_correction"),
        (
            "a stretch grows over a gap",
            "alike and follows and part.previous_slot == before.through",
            "alike",
            "does_not_grow_over",
        ),
        (
            "a timeline stands on its last slot",
            "recorded_to(stretch.through + 1)",
            "recorded_to(stretch.through)",
            "pause_skips_plain_slots",
        ),
        (
            "restore: slots since the backup are replayed",
            "restore.until), reason=reason",
            "restore.until), reason=_DOWNTIME",
            "one_step_settles_all",
        ),
        ("restore: a slot that is made up is not held", ", Cause.PERIOD_MADE_UP)", ")", "only_the_made_up_days"),
        (
            "done_by: no deadline is set",
            "(slot and task.start_of(slot), deadline)",
            "(slot and task.start_of(slot),)",
            "deadline_alerts_once",
        ),
    ),
    *_in(
        "planning/retiming.py",
        (
            "move: a new timing owes the past",
            "max(start, timeline.recorded_until,",
            "max(0, timeline.recorded_until or start,",
            "old_timing_is_in_force",
        ),
        (
            "move: a later slot runs too",
            "changed = _skip(changed, timing, start, resume,",
            "_skip(changed, timing, start, resume,",
            "moves_later_does_not",
        ),
        (
            "move: an earlier slot is not made up",
            "if slot >= timeline.recorded_until or timeline.first(slot) != slot:",
            "if False:",
            "moves_earlier_still",
        ),
        ("move: only days count", '("month", "week", "day")', '("day",)', "weekly_and_monthly_tasks_get"),
        (
            "move: one day in common is a pace",
            "once - {(False, False)} == {(True, True)}",
            "(True, True) in once",
            "becomes_daily_in_another",
        ),
        (
            "move: a run on a clock that was ahead is forgotten",
            "slots.append((next((each for each in timings if each.first(slot) == slot), old), slot))",
            "pass",
            "day_that_ran_on_a_clock",
        ),
        ("move: a zone update repeats a day", "if timing.count(start, stop) != 1:", "if True:", "when_its_zone_moves"),
    ),
    *_in(
        "planning/publish.py",
        ("a task begins in ticked time", "now = draft.horizon", "now = int(draft.now)", "arrive_on_a_clock_that_fell"),
        ("sources: a mass loss is taken at its word", " and not catalog.mass_loss", "", "mass_loss_is_announced"),
        (
            "sources: a one-off that came late is dropped",
            "if task.replay and answer and",
            "if False and answer and",
            "source_is_owed_if_it_came",
        ),
        (
            "schedules: the second takes a name",
            "if known and names[0] != name:",
            "if False:",
            "first_schedule_keeps_a_name",
        ),
        (
            "schedules: one removes another's task",
            "if others := draft.other_schedules(task):",
            "if others := []:",
            "task_stays_while_any_live_schedule",
        ),
    ),
    *_in(
        "planning/absence.py",
        (
            "away: a removal drops slots",
            "recording.advance(draft, task, timeline, starts=True, early=True)",
            "timeline",
            "records_the_outage_before_it",
        ),
        ("away: releases cannot take turns", " or draft.horizon < timeline.retires_at", "", "returns_soon_goes_on"),
        ("away: slots are replayed unasked", "piece.reason or away", "piece.reason", "long_time_away_are_held"),
        ("away: a removal is silent", "    if gone:", "    if False:", "task_that_disappears"),
    ),
    *_in(
        "planning/schedules.py",
        ("schedules: none is ever down", "draft.set_schedule(other, down=True)", "pass", "do_not_make_two_files"),
        ("schedules: nobody watches deadlines", "draft.watched[task.id] = task", "pass", "others_watch_the_deadlines"),
    ),
    *_in(
        "planning/sources.py",
        ("sources: an older answer counts", "(stored.at if stored else 0) <= at", "at", "newest_answer_decides"),
    ),
    *_in(
        "planning/rewind.py",
        ("clock: a correction waits", "if outage and outage.end", "if False and outage.end", "resumes_at_once_after"),
        (
            "clock: any step back rewinds",
            "outage and outage.end - draft.now",
            "(draft.last_tick or 0) - draft.now",
            "clock_set_back_repeats",
        ),
        (
            "clock: a rewind enters pruned history",
            "max(minute, task.pruned_through + 1)",
            "minute",
            "pruned_slots_stay_done",
        ),
        ("clock: a rewind forgets runs", "row.attempts or row.cause is", "row.cause is", "resumes_at_once_after"),
        ("clock: a rewind frees what a restore holds", " or row.cause is Cause.RESTORE", "", "rewind_keeps_what"),
        (
            "clock: a rewind forgets what was settled",
            " or row.cause in BY_OPERATOR",
            "",
            "resolved_before_a_correction",
        ),
        (
            "clock: an operator cannot rewind",
            "if (draft.last_tick or 0) > draft.now:",
            "if False:",
            "operator_can_rewind",
        ),
        (
            "done_by: a rewind forgets a deadline",
            "if task.done_by and timing:",
            "if False:",
            "outlasts_a_correction",
        ),
    ),
    *_in(
        "planning/successors.py",
        ("rename: renamed_from is ignored", "list(reversed(task.renamed_from))", "[]", "successor_takes_over"),
        ("rename: only the latest name counts", "if names:", "if False:", "renamed_twice_from"),
        ("rename: a rollback splits a ledger", "if len(unique) > 1", "if False", "rollback_of_a_late"),
        (
            "rename: an unnamed task starts anew",
            "if _is_unnamed_twin(draft, each, own)",
            "if False",
            "unnamed_task_keeps_its_ledger",
        ),
        (
            "rename: a likely rename is silent",
            "in likely_renames(added, removed)",
            "in ()",
            "missed_before_it_was_renamed",
        ),
    ),
    *_in(
        "planning/restore.py",
        (
            "restore: a new identity is ignored",
            "not is_same_database(control.identity, identity):",
            "False:",
            "new_host_notices_a_copy",
        ),
        ("restore: a lost tick is ignored", "if ticks < witness.ticks", "if False", "each_kind_of_loss"),
        (
            "restore: a lost run is ignored",
            "len(row.attempts if row else ()) < witness.attempts",
            "False",
            "each_kind_of_loss",
        ),
        (
            "restore: a lost pause is ignored",
            " or control.revision < known.revision",
            "",
            "each_kind_of_loss",
        ),
        (
            "restore: a lost pruning is ignored",
            "if control.deletion_count < known.deletion_count",
            "if False",
            "each_kind_of_loss",
        ),
        (
            "restore: an operator's word is ignored",
            '_begin(draft, "an operator said so", int(draft.now) + 1)',
            "pass",
            "operator_can_declare",
        ),
        (
            "restore: slots wait for a tick to be held",
            "in draft.stored(Task, behind).values():",
            "in ():",
            "declare_a_restore_that_nothing",
        ),
        ("restore: a pause is lifted", '"task_pauses", ', "", "emptied_store_lifts_no"),
        (
            "restore: waiting rows run again",
            "draft.put(transitions.held_after_restore(row, restore.reason))",
            "pass",
            "waited_in_line_when",
        ),
        (
            "restore: a second host holds it again",
            " or control.restores > witness.control.restores",
            "",
            "second_host_does_not_hold",
        ),
    ),
    *_in(
        "planning/later.py",
        (
            "restore: a repeated request runs again",
            "if row.slot < restore.until:",
            "if row.slot < restore.until and row.waiting_since <= restore.noticed_at:",
            "asked_for_again_for_a_time_before",
        ),
        (
            "restore: another schedule's runner holds a run that is not in doubt",
            "tasks.get(row.task_id)",
            "draft.deployment.defined.get(row.task_id)",
            "runner_of_another_schedule_takes_them_in",
        ),
    ),
    *_in(
        "state/witness.py",
        ("restore: no witness is written", "os.pwrite(", "print(", "restore_is_noticed_and_held"),
        ("witness: any tick trims it", "self._ticked < witness.ticked_at", "True", "witness_what_catch_up_ran"),
        ("witness: no rewind trims it", "self._ticked < witness.ticked_at", "False", "witness_forgets_the_slots"),
        ("restore: a live runner forgets", "if folder in _live:", "if False:", "runner_that_cannot_write"),
    ),
    *_in(
        "api/state_access.py",
        (
            "restore: no key is in doubt",
            "slot < restore.end_of_doubt(self._names, task)",
            "False",
            "run_stops_at_a_key",
        ),
    ),
    *_in(
        "planning/catch_up.py",
        ("a pass has no cap", "if len(taken) == cap:", "if False:", "pass_is_capped"),
        ("peeling loses a slot", "slot + 1, END_OF_TIME", "slot + 3601, END_OF_TIME", "pass_is_capped"),
        (
            "slots that are not ready starve others",
            "if policy.in_order or not _is_unready(row)",
            "if True",
            "never_become_ready",
        ),
    ),
    *_in(
        "planning/claims.py",
        (
            "a boot task runs only once",
            " and boot.startswith(known)",
            "",
            "boot_task_runs_once",
        ),
    ),
    *_in(
        "planning/deadlines.py",
        ("done_by: a breach is not kept", "if not is_settled(row):\n", "if False:\n", "deadline_alerts_once"),
        (
            "done_by: a skipped slot ends a breach",
            " and row.cause is not Cause.PERIOD_DONE",
            "",
            "does_not_make_up_for",
        ),
        ("done_by: a breach never ends", "all(map(is_settled, rows)) or ", "", "deadline_alerts_once"),
    ),
    *_in(
        "alerts/incidents.py",
        (
            "retry: every failure alerts",
            "is_news = not row.owed or",
            "is_news = True or",
            "which_attempts_are_announced",
        ),
    ),
    *_in(
        "planning/recovery.py",
        (
            "no reprieve after the store was away",
            "snapshot.shared and store_was_away and",
            "False and",
            "get_one_lease_to_report",
        ),
        ("a reprieve never ends", " and not lease.reprieved", "", "rare_ticks_do_not_reprieve"),
        ("a dead runner keeps its line", "draft.put(transitions.unclaimed(row))", "pass", "its_line_goes_on"),
        ("a dead runner keeps its lock", "lock.owner not in alive or ", "", "process_has_ended_loses"),
        ("a lost run succeeds", "status=Status.LOST,", "status=Status.SUCCEEDED,", "process_has_ended_loses"),
    ),
    *_in(
        "model/fleet.py",
        ("a lease never lapses", "store_now < lease.expires_at", "True", "dead_winner_is_retried"),
        (
            "a lease lapses early",
            "store_now < lease.expires_at",
            "store_now + 100 < lease.expires_at",
            "dead_winner_is_retried",
        ),
        (
            "a live process loses its lease on SQLite",
            "(process_runs is True and not shared) or ",
            "",
            "never_declared_dead",
        ),
        ("a dead process keeps its lease", "if process_runs is False:", "if False:", "process_has_ended_loses"),
    ),
    *_in(
        "model/transitions.py",
        (
            "a missed slot is not owed",
            "owed = task.replay is not None and",
            "owed = False and",
            "replays_run_oldest_first",
        ),
        ("a pause skips replayable slots", "if on_purpose and not owed", "if on_purpose", "pause_skips_plain_slots"),
        ("one attempt too many", "< row.attempt_limit", "<= row.attempt_limit", "retried_after_a_wait"),
        ("giving up is silent", "given_up=failed and", "given_up=False and", "retried_after_a_wait"),
        ("an interrupted run succeeds", "if row.told_to_stop and", "if False and", "told_to_stop_is_no_success"),
        (
            "a late result replaces a newer attempt",
            "len(stored.attempts) != len(running.attempts) or ",
            "",
            "late_success_does_not_stand",
        ),
        ("a late result undoes a resolve", " or stored.status is Status.RESOLVED:", ":", "leaves_a_resolved_slot"),
        ("retry: the wait does not grow", "wait_after(len(row.attempts) + 1)", "wait_after(1)", "retry_waits_longer"),
        (
            "move: a retried slot stays skipped",
            "Cause.AWAY, *UNWANTED)",
            "Cause.AWAY)",
            "skipped_slot_that_is_retried",
        ),
    ),
    *_in(
        "state/recorder.py",
        ("recorder: another's row starts", "row.owner != self._owner or ", "", "another_has_claimed_since"),
        (
            "recorder: a start does not renew the lease",
            "self._recorder.lease_holder.ensure(store)",
            "pass",
            "start_renews_a_lease",
        ),
        (
            "recorder: a pause does not stop a line",
            "self._recorder.control.pause_reason(task, self._now)",
            "None",
            "pause_during_a_pass",
        ),
        (
            "recorder: a start whose reply was lost is dropped",
            "self._unanswered.get(step.row.id)",
            "None",
            "start_whose_reply_was_lost",
        ),
        ("recorder: a pruned row comes back", "and self._was_pruned(running)", "and False", "was_done_and_pruned"),
    ),
    *_in(
        "state/lease.py",
        (
            "a lease is never renewed",
            "if self._until_renewal() <= 0:",
            "if self._renewed is None:",
            "start_renews_a_lease",
        ),
        ("a renewal keeps the reprieve", '"reprieved": False', '"reprieved": lease.reprieved', "after_one_reprieve"),
    ),
    *_in(
        "state/plans.py",
        (
            "a claim that lost is carried out",
            "            done = _joined(",
            "        done = _joined(",
            "race_for_one_place",
        ),
        ("a commit has no bound", "if len(batches[-1]) >= _WRITES_PER_COMMIT:", "if False:", "in_bounded_commits"),
    ),
    *_in(
        "store/contract.py",
        (
            "a lost reply is a conflict",
            "changes.in_doubt and self._holds(changes)",
            "False",
            "sent_again_after_a_lost_reply",
        ),
    ),
    *_in(
        "state/pruning.py",
        ("pruning takes what is owed", "if not row.unsettled and ", "if ", "given_up_stays_at_any_age"),
        (
            "pruning takes the last run",
            "if row.id != self._last_runs.get(row.task_id)",
            "",
            "yearly_task_keeps_its_last",
        ),
        ("pruning spares no rows", "min(spare, keep_runs)", "0", "last_400_rows"),
        (
            "pruning takes rows ahead of a timeline's mark",
            "ahead.get(row.task_id, END_OF_TIME)",
            "END_OF_TIME",
            "until_its_time_has_passed",
        ),
        ("pruning leaves retired tasks", "(task.retired_at or cutoff) < cutoff or ", "", "retired_task_goes_with_all"),
        (
            "pruning looks like a restore",
            "deletion_count=control.deletion_count + 1",
            "deletion_count=control.deletion_count",
            "host_that_pruning_forgot",
        ),
    ),
    *_in(
        "planning/plan.py",
        (
            "pruning trusts one tick's clock",
            "min(draft.now, draft.last_tick or draft.now)",
            "draft.now",
            "wrong_clock_prunes_nothing",
        ),
    ),
    *_in(
        "notify/outbox.py",
        ("outbox: no claim is made", "next_try=now + CLAIM_SECONDS", "next_try=0", "claim_keeps_others_away"),
        ("outbox: a failed delivery counts as done", "done=not error", "done=True", "asked_ever_less_often"),
        (
            "outbox: a give-up waits its turn",
            "key=lambda alert: ranks[alert.id]",
            "key=lambda alert: 0",
            "with_the_give_up_first",
        ),
        ("outbox: another server's alerts are deleted", "None if others_send else ()", "()", "with_no_url_alerts"),
    ),
    *_in(
        "text/masking.py",
        ("masking: patterns are ignored", "found = find_secrets(text)", "found = []", "looks_like_a_secret_is_masked"),
        (
            "masking: known values are ignored",
            "for value in self.values:",
            "for value in ():",
            "values_of_secret_variables",
        ),
        (
            "masking: a secret leaks between two reads",
            "max(shown.position(self._safe_end(shown.text, spans)), start)",
            "len(text)",
            "wherever_its_reads_end",
        ),
        ("masking: another user inherits secrets", " or is_secret(name, value)", "", "test_another_user_inherits_no"),
    ),
]
MUTATIONS += [mutation for file, breaks in BREAKS.items() for mutation in _in(file, *breaks)]
