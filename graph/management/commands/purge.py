import sys
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management import BaseCommand, CommandError

from graph import curation
from graph.access import local_actor
from graph.models import DEFAULT_SPACE
from graph.reads.history import entity_id_for


class Command(BaseCommand):
    help = "Erases a fact, an entity or a whole space's memory for good, with its history."

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--observation", metavar="ID", help="a fact, even a deleted or pending one")
        what.add_argument("--entity", metavar="NAME_OR_ID", help="with its facts and relations")
        what.add_argument(
            "--everything", action="store_true", help="all but the space's settings and members"
        )
        parser.add_argument("--space", default=DEFAULT_SPACE, help="default: %(default)s")
        parser.add_argument("--dry-run", action="store_true", help="only say what would be erased")
        parser.add_argument("--yes", action="store_true", help="do not ask first")

    def handle(self, *, space: str, observation: str | None, entity: str | None, **options: Any) -> None:
        actor = local_actor(space, create=False)
        entity = entity and entity_id_for(actor, name=entity)
        purge = partial(
            curation.purge, actor, observation=observation, entity=entity, space=options["everything"]
        )
        if options["dry_run"] or not options["yes"]:
            self._report("This would erase", purge(preview=True))
            if options["dry_run"]:
                return
            if not sys.stdin.isatty():
                raise CommandError("Nothing was erased. A purge cannot be undone, so confirm it with --yes.")
            if input(f"This cannot be undone. Type the space's name, {space}, to go on: ") != space:
                raise CommandError("Nothing was erased.")
        self._report("Erased", purge())

    def _report(self, verb: str, purged: curation.Purged) -> None:
        counts = ", ".join(f"{noun}: {count:,}" for noun, count in purged.counts.items() if count)
        self.stdout.write(f"{verb} {counts or 'no records'}.")
        if purged.dumps:
            self.stdout.write("These backups may still hold the text:\n  " + "\n  ".join(purged.dumps))
