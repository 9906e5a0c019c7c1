import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.db.models import Q
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from graph import embeddings
from graph.embeddings import backlog
from graph.embeddings.spec import ModelUnavailable, Spec
from graph.search import vocabulary

THREADS = min(os.cpu_count() or 1, 4)


class Command(BaseCommand):
    help = "Embeds all that is waiting, and returns when none is left. It can be stopped and run again."

    def handle(self, **_: Any) -> None:
        for space_id in vocabulary.uncounted_spaces():
            vocabulary.count_terms(space_id)
        if (spec := Spec.configured()) is None:
            self.stdout.write("Embeddings are turned off, so search runs on words alone.")
            return
        try:
            backlog.target(spec)
            embedded = self._embed()
        except ModelUnavailable as error:
            raise CommandError(str(error)) from error
        status = embeddings.status()
        self.stdout.write(f"Embedded {embedded:,} passages with {status.switching_to or status.model}.")
        if status.failed:
            raise CommandError(f"{status.failed:,} could not be embedded. {' '.join(status.errors)}")

    def _embed(self) -> int:
        backlog.make_due(Q())
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            status = embeddings.status()
            bar = progress.add_task("Embedding", total=status.waiting + status.failed)
            _on_all_cores(lambda count: progress.advance(bar, count))
            backlog.make_due(Q(refusals=0))
            progress.update(bar, description="Indexing")
            return int(progress.tasks[0].completed) + sum(backlog.work())


def _on_all_cores(report: Callable[[int], None]) -> None:
    stopping = threading.Event()

    def work() -> None:
        try:
            for count in backlog.work(settling=False):
                report(count)
                if stopping.is_set():
                    return
        finally:
            connection.close()

    with ThreadPoolExecutor(THREADS) as pool:
        try:
            for future in [pool.submit(work) for _ in range(THREADS)]:
                future.result()
        finally:
            stopping.set()
