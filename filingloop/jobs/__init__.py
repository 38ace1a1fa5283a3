"""One file a job: plain functions that join the parts below, and know nothing of Celery."""
