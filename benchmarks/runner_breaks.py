"""The deliberate breaks of `runner` and `processes`. Tests with real processes catch them."""

# For each file: a name, the text that is replaced, its replacement, and part of the name of the test that must fail.
BREAKS = {
    "runner/attempt.py": [
        (
            "a slot starts during a shutdown",
            "if self._dispatcher.stopping:\n                return",
            "if False:\n                return",
            "filter_answers_during_a_shutdown",
        ),
        ("a filter is ignored", "if verdict.reason:", "if False:", "filters_skip_defer"),
        (
            "a failed hook is ignored",
            "if self.worker and result.status in DONE:",
            "if self.worker:",
            "filters_skip_defer",
        ),
        (
            "an error is stored unmasked",
            "shortened(mask(result.error),",
            "shortened(result.error,",
            "stored_without_its",
        ),
        ("a hook's error is stored", "result.summary and not self.task.stores_output", "False", "stored_without_its"),
        ("nothing is guarded", "return self._services.store.shared and", "return False and", "frozen_server_has_its"),
        ("a signalled run succeeds", "signalled_at >= self._began", "signalled_at is None", "signal_to_every"),
        (
            "a missing task costs an attempt",
            "pool.refuse_if_lacking(self.worker, self.task)",
            "",
            "no_longer_makes_its",
        ),
    ],
    "runner/line.py": [
        ("a slot stays behind a hung run", "and now >= self.next_start(row)", "and False", "leaves_its_line_when"),
        (
            "a retry is not woken",
            "heapq.heappush(dispatcher.retries, row.retry_at or 0)",
            "pass",
            "retry_starts_on_its",
        ),
        ("a success unblocks nothing", "dispatcher.unblocked |= recorded.waits or", "_ =", "followers_of_a_slow_run"),
    ],
    "runner/timeouts.py": [
        ("a stopped run keeps its result", "status=verdict.status, ", "", "sigterm_starts_nothing"),
        (
            "a cancellation reaches a retry",
            "(running.id, len(running.attempts)) in cancelled",
            "running.id in dict(cancelled)",
            "cancellation_does_not_reach",
        ),
        ("a time-out is ignored", "elapsed >= timeout.stop_after", "False", "function_past_its_time_out"),
    ],
    "runner/places.py": [("hung tasks take every worker", "if self._free <= 0:", "if False:", "hang_each_minute")],
    "runner/planner.py": [
        ("an unanswered claim is forgotten", "if self._unconfirmed and (", "if False and (", "reply_is_lost_runs_alth"),
        (
            "a server claims past its room",
            "services.store.shared and bool(plan.peers)",
            "False",
            "servers_share_a_crowd",
        ),
    ],
    "processes/supervisor.py": [
        ("a stop spares stubborn children", "if now >= kill_at:", "if False:", "ends_the_whole_group"),
        ("the fence is not enforced", "while self._guarded and time", "while False and time", "frozen_server_has_its"),
        ("a command starts past its fence", "if fence is not None and time", "if False and time", "thaw_just_after"),
        ("children outlive a killed parent", "kill_on_exit.arm(pid)", "", "all_its_children_are_killed"),
    ],
    "processes/children.py": [
        ("an unreported command lives on", "if len(groups) < len(children):", "if False:", "supervisor_dies_as_it")
    ],
    "processes/pool.py": [
        ("workers are shared across env", "True, None, env, (", "True, None, (), (", "never_shared_across"),
        (
            "a failed exit is a success",
            "(result.status in DONE and ending.status not in DONE)",
            "False",
            "waits_for_its_thread_is_no",
        ),
    ],
    "processes/worker.py": [
        ("a function starts past its fence", "if script.has_passed(job.fence):", "if False:", "thaw_just_after"),
        ("a run ends before its process", "return reuse and result", "return result", "worker_exits_in_good_order"),
        ("a worker outlives a failure", "reuse and result.status in DONE and", "reuse and", "never_shared_across"),
        ("coroutines reach the next run", "            cancel_pending_tasks()\n", "", "its_own_context"),
        ("a context reaches the next run", "tidy)\n        self._context = copy_context()", "tidy)", "its_own_context"),
    ],
}
