"""The write transaction, the outbox and waking: the only place that knows which deployment this is."""
