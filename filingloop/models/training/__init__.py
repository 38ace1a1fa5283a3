"""One training loop, and the objectives that plug into it. Nothing here needs Celery, the database or a filing."""
