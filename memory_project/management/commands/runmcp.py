import logging
import os
import threading
import time
from argparse import ArgumentParser
from ipaddress import ip_address
from typing import Any

import anyio
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from graph import embeddings, spool
from graph.access import check_slug, repo_label
from graph.lib import readiness
from graph.lib.checkout import Checkout
from graph.lib.git import chosen_folder, chosen_repo
from graph.models import DEFAULT_SPACE
from mcp_server.profiles import PROFILES
from mcp_server.tools.context import Caller, LocalOwner
from mcp_server.tools.old_memory import OldMemory
from mcp_server.transports import stdio
from memory_project import __version__, runtime
from memory_project.database.base import allow_long_jobs
from memory_project.hook import listener as hook_listener

PAUSE_SECONDS = 1
REPO_HELP = "label new facts with this repository, and read only its and the team's; auto finds it by git"
logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Serves MCP over stdio, or over HTTP with --stream."
    needs_database = False  # The MCP handshake must not wait for Postgres to start.
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--space", default=DEFAULT_SPACE, help="created if missing; default: %(default)s")
        add(
            "--profile", default="default", choices=PROFILES, help="which tools to list; default: %(default)s"
        )
        add("--repo", default="", metavar="auto|NAME", help=REPO_HELP)
        add("-s", "--stream", action="store_true", help="serve HTTP at /mcp; on loopback it needs no token")
        add("-p", "--port", type=int, default=8000, help="with --stream; default: %(default)s")
        add(
            "-b", "--bind", default="127.0.0.1", metavar="ADDRESS", help="with --stream; default: %(default)s"
        )
        add("-l", "--log", nargs="?", const="commonplace.log", metavar="FILE", help="default FILE: %(const)s")
        add("--db-path", metavar="FILE", help="an earlier server's file, to import once; it is never written")
        add("-V", action="version", version=__version__, help="print the version")

    def handle(self, *, space: str, profile: str, stream: bool, log: str | None, **options: Any) -> None:
        check_slug(space)
        _configure_logging(log or settings.MEMORY_MCP_LOG_FILE, settings.MEMORY_MCP_LOG_LEVEL)
        old_file = options["db_path"] or settings.MEMORY_FILE_PATH
        if profile == "notes":
            old_file = old_file or os.environ.get("SQLITE_PATH")
        repo = repo_label(chosen_repo(options["repo"]))
        owner = LocalOwner(space, old_memory=OldMemory(old_file) if old_file else None, repo=repo)
        if repo or not stream:  # Over HTTP, this process's folder says nothing of a client's.
            owner.checkout = Checkout.around(chosen_folder(options["repo"]))
        if stream:
            self._serve_http(owner, profile, options["bind"], options["port"])
            return
        source, sink = stdio.claim_standard_streams()
        caller = Caller(owner, PROFILES[profile])
        _start_background(owner)
        anyio.run(stdio.serve_stdio, caller, source, sink)

    def _serve_http(self, owner: LocalOwner, profile: str, bind: str, port: int) -> None:
        # Imported here, since stdio runs without the web's apps.
        from memory_project import asgi
        from memory_project.web import webserver

        listener = webserver.listen(bind, port)
        # With a public address, a proxy on this machine may bring anyone to the loopback port.
        is_local = ip_address(listener.getsockname()[0]).is_loopback and not settings.MEMORY_PUBLIC_URL
        app = asgi.build_application(profile=profile, owner=owner if is_local else None)
        access = "" if is_local else ", to clients with a token (see `commonplace token create`)"
        self.stderr.write(f"Serving MCP at {webserver.address(listener)}/mcp{access}", self.style.SUCCESS)
        _start_background(owner)
        webserver.serve(app, listener)


def _start_background(owner: LocalOwner) -> None:
    runtime.start()
    hook_listener.start()
    threading.Thread(target=_keep_caught_up, args=[owner], name="mcp-background", daemon=True).start()


def _keep_caught_up(owner: LocalOwner) -> None:
    """Load the model, import the old memory and replay the spool, without waiting for a call."""
    allow_long_jobs()
    time.sleep(PAUSE_SECONDS)  # Loading the model now would delay the handshake.
    embeddings.warm_up()
    while True:
        try:
            if spool.has_files() or (owner.old_memory and owner.old_memory.is_waiting):
                readiness.wait_until_ready(PAUSE_SECONDS)
                owner.catch_up()
        except Exception as error:  # noqa: BLE001  (the next tool call catches up too, and reports the error)
            logger.debug("Catching up will be repeated: %s", error)
        finally:
            connection.close()
        time.sleep(PAUSE_SECONDS)


def _configure_logging(file: str, level: str) -> None:
    """Only our loggers get the level, since libraries' debug lines would quote memory text."""
    root = logging.getLogger()
    try:
        if file:
            handler = logging.FileHandler(file, encoding="utf-8")
            handler.setFormatter(root.handlers[0].formatter)
            root.handlers = [handler]
        for name in ("graph", "mcp_server", "memory_project"):
            logging.getLogger(name).setLevel(level.upper() or ("INFO" if file else "WARNING"))
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot set up the log: {error}") from error
