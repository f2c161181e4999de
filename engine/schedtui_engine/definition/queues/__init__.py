"""Hands jobs to Celery, RQ and Dramatiq."""
