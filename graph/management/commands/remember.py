import sys
from argparse import ArgumentParser
from dataclasses import replace
from os.path import lexists
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from graph import writes
from graph.access import local_actor
from graph.inputs import NewMemory
from graph.kinds import calls
from graph.lib.checkout import Checkout
from graph.lib.files import decode
from graph.lib.git import chosen_folder, chosen_repo
from graph.lib.terminal import on_one_line, printable_json
from graph.limits import CALL_BYTES
from graph.management.base import SpaceCommand
from graph.replies.memories import advice, memory_receipts, unfollowed
from graph.writes import cites
from graph.writes.operation import Call

FIELDS = ("entity", "entity_type", "tags", "source", "observed_at", "replaces", "pinned", "scope")
DETAILS = {"tags", "source", "pinned", "cites"}
SENTENCES = {
    "stored": "Stored on {entity} as {id}.",
    "duplicate": "{entity} already has this, as {id}.",
    "pending": "Held for review. It will go on {entity} as {id}.",
}


class Command(SpaceCommand):
    help = "Stores one fact."
    requires_system_checks = ()
    creates_space = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("text", nargs="+", help="the fact, or - to read it from stdin")
        super().add_arguments(parser)
        add("--repo", default="", metavar="auto|NAME", help="the repository that it is about; default: none")
        add("--scope", choices=["team", "repo"], help="team stores it for every repository")
        add("--entity", help="who or what it is about; created if missing; default: notes")
        add("--entity-type", help="for a new entity, such as person or service")
        add("--tag", dest="tags", action="append", metavar="TAG", help="repeatable")
        add("--source", help="where it came from")
        add("--observed-at", metavar="TIME", help="when it was true, in ISO 8601; default: now")
        add("--replaces", metavar="ID", help="the memory that this one makes stale")
        add("--cite", dest="paths", action="append", metavar="FILE", help="a file it describes; repeatable")
        add("--pin", dest="pinned", action="store_true", help="put it first in every briefing")
        add("--json", action="store_true", help="print what the remember tool returns")

    def handle(self, *, text: list[str], json: bool, **options: Any) -> None:
        memory: Any = {name: options[name] for name in FIELDS if options[name]}
        memory["text"] = _from_stdin() if text == ["-"] else " ".join(text)
        checkout = Checkout.around(chosen_folder(options["repo"]))
        if paths := options["paths"]:  # In a terminal, the working folder comes first.
            paths = [str(Path(each).absolute()) if checkout and lexists(each) else each for each in paths]
            memory["cites"] = cites.seen(checkout, paths)
        call = writes.remember.prepare(memories=[memory])
        repo = chosen_repo(options["repo"])
        if server := self.server:
            route, arguments = f"{server.space}/remember/", call.stored_arguments
            reply = server.call("POST", route, expect="memories", repo=repo, json=arguments)
        else:
            reply = self._store(call, repo, checkout)
        if warning := unfollowed([NewMemory(**memory)]):
            self.stderr.write(on_one_line(warning), self.style.WARNING)
        result: Any = {name: value for name, value in reply["memories"][0].items() if value != []}
        if json:
            self.stdout.write(
                printable_json({"memories": [result], **advice([result]), "change": reply["change"]})
            )
            return
        self.stdout.write(on_one_line(SENTENCES[result["status"]].format(**result)))
        if home := result.get("space"):
            self.stdout.write(f"It is in the space {home}, like the one that it replaces.")
        if inherited := result.get("inherited"):
            self.stdout.write(f"It takes over from the one that it replaces: {', '.join(inherited)}.")
        if result["status"] == "duplicate" and reply["status"] == "applied" and memory.keys() & DETAILS:
            self.stdout.write("It has the details that you gave.")
        if similar := result.get("similar"):
            self.stdout.write(f"If it replaces one of these, run `forget ID --replaced-by {result['id']}`:")
            for each in similar:
                self.stdout.write("    " + on_one_line("{id}  {entity}: {text}".format(**each)))

    def _store(self, call: Call[Any], repo: str, checkout: Checkout | None) -> dict[str, Any]:
        """Returns what REST would."""
        with transaction.atomic():  # so that a refusal makes no space either
            actor = local_actor(self.space, repo=repo)
            outcome = calls.run(call, replace(actor, checkout=checkout))
        # Similar facts are found by their words, since loading the model takes longer than all the rest.
        receipts = memory_receipts(actor, outcome.result, outcome.status, use_model=False)
        return {
            "memories": receipts,
            "status": outcome.status,
            "change": outcome.change and outcome.change.uid,
        }


def _from_stdin() -> str:
    data = sys.stdin.buffer.read(CALL_BYTES + 1)
    if len(data) > CALL_BYTES:
        raise CommandError("The text on stdin is larger than the limit of 1 MiB.")
    try:
        return decode(data).replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError:
        raise CommandError("The text on stdin is not UTF-8.") from None
