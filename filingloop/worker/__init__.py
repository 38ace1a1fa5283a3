"""Celery: the only code that imports it."""
