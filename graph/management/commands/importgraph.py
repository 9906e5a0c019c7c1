import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand
from django.db import transaction

from graph.access import local_actor
from graph.models import DEFAULT_SPACE
from graph.transfer.importing import import_path
from graph.transfer.terminal import watching


class Command(BaseCommand):
    help = "Imports another memory system's data, as one change. The format is told by content."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--space", default=DEFAULT_SPACE, help="created if missing; default: %(default)s")
        parser.add_argument("--dry-run", action="store_true", help="say what would be imported")

    def handle(self, *, path: Path, space: str, dry_run: bool, **_: Any) -> None:
        with watching() as watcher, transaction.atomic():
            report = import_path(local_actor(space), path, dry_run=dry_run, watcher=watcher)
            transaction.set_rollback(dry_run)
        for warning in report.warnings:
            self.stderr.write(warning)
        self.stdout.write(report.summary)
        if report.left_out:
            sys.exit(1)
