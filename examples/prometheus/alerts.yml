# Every server of an application reports its whole state, so the rules fold `instance` and `pod` away. They keep all
# other labels, and they take the worst value, so that a healthy application cannot hide a dead one.
groups:
  - name: schedtui
    rules:
      - alert: SchedtuiNotScraped
        expr: >
          absent(schedtui_store_up)
          or (max by (job, namespace) (max_over_time(schedtui_store_up[1d])) unless on (job, namespace) schedtui_store_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No schedtui metrics arrive, so the scheduler may be dead.

      - alert: SchedtuiServerDown
        expr: up == 0 and on (job, instance) max_over_time(schedtui_store_up[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} served schedtui's metrics, and no longer answers."

      - alert: SchedtuiStoreDown
        expr: schedtui_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the state store."

      - alert: SchedtuiNotTicking
        expr: time() - min without (instance, pod) (schedtui_last_tick_timestamp_seconds) > 180
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server has ticked for three minutes. Run `schedtui doctor`.

      - alert: SchedtuiSlotGivenUp
        expr: max without (instance, pod) (schedtui_task_given_up_slots) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.task }} is out of attempts. Use `schedtui retry` or `schedtui resolve`."

      - alert: SchedtuiTaskFailing
        expr: max without (instance, pod) (schedtui_task_failures) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} is failing. See `schedtui why`."

      - alert: SchedtuiBacklog
        expr: max without (instance, pod) (schedtui_task_owed_slots > 0 unless schedtui_task_paused == 1)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} has owed slots for an hour. See `schedtui dry-run`."

      - alert: SchedtuiLeftPaused
        expr: max without (instance, pod) (schedtui_paused == 1 or schedtui_maintenance == 1)
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: The schedule has been paused, or in maintenance mode, for four hours.

      # Write one of these for each task that must not go stale. This is for a daily one, with two hours of grace.
      - alert: SchedtuiBackupStale
        expr: time() - min without (instance, pod) (schedtui_task_last_success_timestamp_seconds{task="backup"}) > 26 * 3600
        labels: {severity: critical}
        annotations:
          summary: The backup has not succeeded for 26 hours.
