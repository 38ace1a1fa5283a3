"""The Celery app and its queues. A message only wakes a worker; the database says what there is to do."""

import os
import sqlite3
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from celery import Celery
from filelock import FileLock
from kombu import Queue
from kombu.transport.sqlalchemy import Transport

from filingloop.schemas.errors import BadInput, Unavailable
from filingloop.schemas.secrets import cause_of
from filingloop.store.database import BUSY_SECONDS
from filingloop.store.tables import QUEUE_NAMES, QUEUES, Stage

TICK = "filingloop.tick"
SHARED_BROKER = "broker.db"
_LONGEST_TASK = 7 * 24 * 3600  # seconds; a broker takes back a message that is held for longer
# Left to itself, kombu takes any server's certificate.
_CHECKED: dict[str, dict[str, object]] = {
    "rediss": {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True},
    "amqps": {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None},
}

Broker = Path | str  # a SQLite file, or the URL of Redis or RabbitMQ

Transport.polling_interval = 0.05  # it cannot be given as a transport option


def queue_key(queue: str) -> str:
    """A broker may serve other programs too."""
    return f"filingloop.{queue}"


def make_app(broker: Broker) -> Celery:
    url = f"sqla+sqlite:///{quote(os.fsencode(broker))}" if isinstance(broker, Path) else broker
    options: dict[str, object] = {"connect_args": {"timeout": BUSY_SECONDS}}
    if url.startswith("redis"):
        if not find_spec("redis"):
            raise BadInput("a Redis broker needs redis: install filingloop with its `cluster` extra")
        patience = {"socket_timeout": 30, "socket_connect_timeout": 5, "socket_keepalive": True}
        options = {"visibility_timeout": _LONGEST_TASK, "health_check_interval": 10, **patience}
    elif url.startswith("amqp"):
        options = {"read_timeout": 30, "write_timeout": 30}
    if not isinstance(broker, Path):
        options["max_retries"] = 0  # of a sender, which would otherwise wait for as long as a consumer does
    held = {"x-consumer-timeout": 1000 * _LONGEST_TASK}
    app = Celery("filingloop", set_as_current=False)
    app.conf.update(
        # These two, unlike `broker_url`, do not give way to a CELERY_BROKER_URL that is meant for something else.
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options=options,
        broker_use_ssl=dict(_CHECKED.get(url.partition(":")[0], {})) or False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_queues=[Queue(key, routing_key=key, queue_arguments=held) for key in map(queue_key, QUEUE_NAMES)],
        task_default_queue=queue_key(QUEUE_NAMES[0]),
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0, "interval_step": 0},
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,  # a lease, and not a message, holds the work
        worker_pool_start_method="spawn",  # neither a database's connections nor CUDA survive a fork
        worker_proc_alive_timeout=120,
        worker_lost_wait=1,
        worker_enable_remote_control=False,
    )
    return app


def create_broker(broker: Broker) -> None:
    """Left to kombu, two processes that start together would race to make a file's tables and queues."""
    if not isinstance(broker, Path):
        return
    with FileLock(f"{broker}.lock"):
        with closing(sqlite3.connect(broker, timeout=BUSY_SECONDS)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
        with make_app(broker) as app, app.connection_for_write() as connection:
            for queue in QUEUE_NAMES:
                connection.default_channel.queue_declare(queue_key(queue))


def wake(app: Celery, stage: Stage) -> None:
    with _outages():
        app.send_task(f"filingloop.{stage}", queue=queue_key(QUEUES[stage]))


def check(app: Celery) -> None:
    with _outages(), app.connection_for_write() as connection:
        connection.connect()


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each transport raises its own
        raise Unavailable(f"the broker cannot be used: {cause_of(error)}") from None


def prune(broker: Broker) -> None:
    """kombu keeps a file's consumed messages for ever."""
    if isinstance(broker, Path):
        with closing(sqlite3.connect(broker, timeout=BUSY_SECONDS)) as connection, connection:
            connection.execute("DELETE FROM kombu_message WHERE visible = 0")
