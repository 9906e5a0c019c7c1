import socket
import sys
from argparse import ArgumentParser
from ipaddress import ip_address
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from graph.access import local_owner
from memory_project import runtime, signin

MAX_OPEN_REQUESTS = 1000  # beyond these, the answer is 503
SHUTDOWN_SECONDS = 5  # subscriptions never end by themselves


class Command(BaseCommand):
    help = "Serves the admin, REST and /mcp. With no MEMORY_BROKER_URL, it runs the worker too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 picks a free one")
        parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")

    def handle(self, *, port: int, bind: str, **_: Any) -> None:
        listener = _listen(bind, port)
        config = uvicorn.Config(
            "memory_project.asgi:application",
            log_config=None,
            access_log=False,  # it would print query strings; memory_project.monitoring has ours
            server_header=False,
            ws="none",
            workers=1,
            forwarded_allow_ips="127.0.0.1",
            limit_concurrency=MAX_OPEN_REQUESTS,
            timeout_keep_alive=75,  # longer than a proxy's, which would otherwise reuse a closing connection
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        config.load()
        self._greet(_address(listener))
        runtime.start()
        uvicorn.Server(config).run(sockets=[listener])

    def _greet(self, address: str) -> None:
        owner = local_owner()
        connection.close()
        self.stdout.write(f"Commonplace is at {address}/admin/")
        if settings.MEMORY_DATABASE_URL and not sys.stdout.isatty():
            self.stdout.write(
                "For a sign-in link, run `commonplace signin`."
            )  # a server's log is no place for one
        elif not owner.has_usable_password():
            self.stdout.write(f"Sign in with this one-time link: {address}{signin.link_path(owner)}")
        self.stdout.flush()


def _listen(bind: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in bind else socket.AF_INET
        listener = socket.create_server((bind, port), family=family, backlog=MAX_OPEN_REQUESTS)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {bind}, port {port}: {error}. Try --port or --bind.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
