"""Crontabs: read as cron reads them, into the calls that a `schedule.py` would make."""
