"""Celery carries wake-ups and nothing else. Leases, retries and due times are in the database."""

from celery import Celery

from approvals.runtime import workers

app = Celery("foureyes")
app.set_default()
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
)
app.task(name=workers.WORK_TASK)(workers.work)
