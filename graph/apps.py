from typing import TYPE_CHECKING, Any

from django.apps import AppConfig

from graph.signals import purged

if TYPE_CHECKING:
    from graph.models import Space


class GraphConfig(AppConfig):
    name = "graph"
    verbose_name = "Memory"

    def ready(self) -> None:
        purged.connect(_erase_from_mirrors)


def _erase_from_mirrors(*, space: "Space", whole: bool, **erased: Any) -> None:
    # Imported here, since the MCP handshake waits for all that `ready` loads.
    from graph.curation.traces import Traces
    from graph.vault import mirror

    mirror.erase(space, Traces(erased["texts"], erased["names"], erased["ids"]), whole=whole)
