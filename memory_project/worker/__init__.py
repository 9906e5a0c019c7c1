"""Celery: its configuration, its broker in Postgres, and the worker that runs inside a serving process."""
