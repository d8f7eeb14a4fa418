"""The Celery worker. It claims jobs from the store and runs them a step at a time."""
