"""Telling the outside world: alerts, pings and mail."""
