"""Reads a crontab as cron does, and turns it into the calls that a `schedule.py` would make."""
