"""What `runmcp` does unprompted: it loads the model, imports the old memory and replays the spool."""

import logging
import threading
import time

from django.db import connection

from graph import embeddings, spool
from mcp_server.callers import LocalOwner
from memory_project import runtime
from memory_project.database.base import allow_long_jobs

PAUSE_SECONDS = 1
logger = logging.getLogger(__name__)


def start(owner: LocalOwner) -> None:
    runtime.start()
    threading.Thread(target=_keep_caught_up, args=[owner], name="mcp-background", daemon=True).start()


def _keep_caught_up(owner: LocalOwner) -> None:
    allow_long_jobs()
    time.sleep(PAUSE_SECONDS)  # The handshake comes first.
    embeddings.warm_up()
    while True:
        try:
            if spool.has_files() or (owner.old_memory and owner.old_memory.is_waiting):
                runtime.wait_until_ready(PAUSE_SECONDS)
                owner.catch_up()
        except Exception as error:  # noqa: BLE001  (the next call tries too, and tells its caller)
            logger.debug("Catching up will be repeated: %s", error)
        finally:
            connection.close()
        time.sleep(PAUSE_SECONDS)
