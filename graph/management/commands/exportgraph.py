import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from graph.access import local_actor
from graph.models import DEFAULT_SPACE
from graph.transfer.exporting import FORMATS, export, whole_file


class Command(BaseCommand):
    help = "Exports a space."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--space", default=DEFAULT_SPACE, help="default: %(default)s")
        parser.add_argument("--format", dest="file_format", choices=FORMATS, default="jsonl")
        parser.add_argument("--output", type=Path, help="default: stdout")

    def handle(self, *, space: str, file_format: str, output: Path | None, **_: Any) -> None:
        actor = local_actor(space, create=space == DEFAULT_SPACE)
        if output:
            with whole_file(output) as file:
                export(actor, file_format, file)
        else:
            export(actor, file_format, sys.stdout.buffer)
