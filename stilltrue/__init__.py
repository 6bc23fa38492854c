"""Wiring only: settings, URLs, the Celery app, the server and the command line."""
