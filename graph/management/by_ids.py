"""What the commands that change facts by their ids have in common."""

from argparse import ArgumentParser
from dataclasses import asdict, replace
from typing import Any

from django.core.management import CommandError

from graph.access import local_actor
from graph.kinds import calls
from graph.lib.checkout import Checkout
from graph.lib.git import chosen_folder, chosen_repo
from graph.lib.terminal import on_one_line, printable_json
from graph.management.base import SpaceCommand
from graph.writes.operation import Call


class ByIdsCommand(SpaceCommand):
    requires_system_checks = ()
    done: str  # the reply's key for the ids that it changed

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("ids", nargs="+", metavar="ID", help="from recall")
        super().add_arguments(parser)
        add("--repo", default="", metavar="auto|NAME", help="the repository that you work in; default: none")
        add("--reason", help="why, for the history")
        add("--json", action="store_true", help="print what the tool returns")

    def perform(self, call: Call[Any], *, repo: str, reason: str | None, json: bool, **_: Any) -> None:
        """It fails if an id was not found, after saying what became of the others."""
        reply = self._reply(call, repo, reason)
        changed, missing, inherited = reply[self.done], reply["not_found"], reply.get("inherited")
        if json:
            details = {"inherited": inherited} if inherited else {}
            shown = {self.done: changed, "not_found": missing, **details, "change": reply["change"]}
            self.stdout.write(printable_json(shown))
        elif changed:
            outcome = "Held for review" if reply["status"] == "pending" else self.done.capitalize()
            self.stdout.write(on_one_line(f"{outcome}: {', '.join(changed)}."))
            if inherited:
                self.stdout.write(f"The successor takes over: {', '.join(inherited)}.")
        if missing:
            raise CommandError(on_one_line(f"There is no memory {', '.join(missing)}."))

    def _reply(self, call: Call[Any], repo: str, reason: str | None) -> dict[str, Any]:
        """What REST answers."""
        if server := self.server:
            body = call.stored_arguments | ({"reason": reason} if reason else {})
            route = f"{server.space}/{call.operation.name}/"
            return server.call("POST", route, expect=self.done, repo=chosen_repo(repo), json=body)
        actor = local_actor(self.space, create=False, repo=chosen_repo(repo)).because(reason)
        outcome = calls.run(call, replace(actor, checkout=Checkout.around(chosen_folder(repo))))
        result = {
            self.done if name == "deleted" else name: ids for name, ids in asdict(outcome.result).items()
        }
        return result | {"status": outcome.status, "change": outcome.change and outcome.change.uid}
