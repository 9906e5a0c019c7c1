"""Times `importgraph` against a bare COPY of the same rows, and weighs its memory at two sizes.

python -m tests.benchmarks.importing [OBSERVATIONS]
"""

import subprocess
import sys

from tests.benchmarks.graphs import write_graph
from tests.benchmarks.harness import environment, print_table, scratch_folder, start_django, timed
from tests.processes import COMMONPLACE

# Every table that an import fills, in an order that their keys allow.
TABLES = [
    f"graph_{name}"
    for name in (
        *("change", "entity", "entityversion", "livename", "observation", "observationversion"),
        *("relation", "relationversion", "passage", "embeddingjob"),
    )
]
# A process inherits its parent's peak memory, so a small one stands between us and the command.
WEIGH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - started, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def import_file(home, path):
    """The whole command's seconds, and its peak memory in MiB."""
    command = [sys.executable, "-c", WEIGH, *COMMONPLACE, "importgraph", path]
    done = subprocess.run(command, env=environment(home), stdout=subprocess.PIPE, check=True)
    return tuple(map(float, done.stdout.split()))


def empty(cursor):
    cursor.execute(f"TRUNCATE {', '.join(TABLES)} CASCADE")
    cursor.execute("CHECKPOINT")


def bare_copy(cursor):
    """Seconds to COPY what the tables now hold back into them, with their indexes and keys, and commit."""
    rows = {}
    for table in TABLES:
        with cursor.copy(f"COPY {table} TO STDOUT") as copy:
            rows[table] = b"".join(map(bytes, copy))
    empty(cursor)

    def load():
        cursor.execute("BEGIN")
        for table in TABLES:
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                copy.write(rows[table])
        cursor.execute("COMMIT")

    return timed(load) / 1000


def main(size=100_000):
    start_django()
    from django.conf import settings
    from django.db import connection

    from graph import search
    from graph.access import local_actor

    results = []
    with scratch_folder() as folder, connection.cursor() as cursor:
        for observations in (size // 10, size):
            write_graph(path := folder / "memory.jsonl", observations)
            empty(cursor)
            search.erase(local_actor().space)
            seconds, memory = import_file(settings.MEMORY_HOME, path)
            again, _ = import_file(settings.MEMORY_HOME, path)
            copy = bare_copy(cursor)
            figures = (seconds, copy, seconds / copy, again, memory)
            results.append([f"{observations:,}", *(f"{figure:.1f}" for figure in figures)])
    header = ["Observations", "Import, s", "Bare COPY, s", "Ratio", "Second import, s", "Peak memory, MiB"]
    print_table(header, results)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
