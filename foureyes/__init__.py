"""Settings, URLs, ASGI, the Celery app and the command. Wiring, no rules."""
