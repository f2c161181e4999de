# Every server reports the whole state, so each rule takes the maximum across them.
groups:
  - name: schedtui
    rules:
      - alert: SchedtuiNotScraped
        expr: absent(schedtui_store_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No schedtui metrics arrive, so the scheduler may be dead.

      - alert: SchedtuiStoreDown
        expr: schedtui_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the state store."

      - alert: SchedtuiNotTicking
        expr: time() - max(schedtui_last_tick_timestamp_seconds) > 180
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server has ticked for three minutes. Run `schedtui doctor`.

      - alert: SchedtuiSlotGivenUp
        expr: max by (task) (schedtui_task_given_up_slots) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.task }} is out of attempts. Use `schedtui retry` or `schedtui resolve`."

      - alert: SchedtuiTaskFailing
        expr: max by (task) (schedtui_task_failures) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} is failing. See `schedtui why`."

      - alert: SchedtuiBacklog
        expr: max by (task) (schedtui_task_owed_slots) > 0 unless max by (task) (schedtui_task_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} has owed slots for an hour. See `schedtui dry-run`."

      - alert: SchedtuiLeftPaused
        expr: max(schedtui_paused) == 1 or max(schedtui_maintenance) == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: The schedule has been paused, or in maintenance mode, for four hours.

      # One of these for each task that must not go stale: here, a daily one with two hours of grace.
      - alert: SchedtuiBackupStale
        expr: time() - max(schedtui_task_last_success_timestamp_seconds{task="backup"}) > 26 * 3600
        labels: {severity: critical}
        annotations:
          summary: The backup has not succeeded for 26 hours.
