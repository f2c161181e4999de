"""Hands jobs to Celery, RQ, Dramatiq and Django's tasks framework."""
