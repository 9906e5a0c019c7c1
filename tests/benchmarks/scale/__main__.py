"""Every tool and admin page at 100,000 observations, and at a million with half of them in one space."""

import argparse
import random
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from tests.benchmarks import admin
from tests.benchmarks.harness import Client, print_table, start_django
from tests.benchmarks.scale.calls import one_round
from tests.processes import Installation

# The observations in the measured space, and the number of other spaces, which have 500 each.
SHAPES = {"small": (100_000, 0), "large": (500_000, 999)}
ROUNDS = 9


def time_tools(home):
    from graph.access import local_actor
    from graph.reads.snapshot import Snapshot

    services = Snapshot.of(local_actor()).entities().filter(entity_type="service")
    names, times = list(services.order_by("position").values_list("name", flat=True)), defaultdict(list)
    with Client.ours(home, "--profile", "all") as client:

        def call(tool, arguments, note=""):
            started = time.perf_counter()
            result = client.call(tool, **arguments)
            times[f"`{tool}`, {note}" if note else f"`{tool}`"].append((time.perf_counter() - started) * 1000)
            return result

        for seed in range(ROUNDS):
            one_round(call, names, random.Random(seed))
    return dict(times)


def size_on_disk():
    from graph import sql

    return sql.column("SELECT pg_size_pretty(pg_database_size(current_database()))")[0]


def measure(home, shape):
    is_new = not home.exists()
    start_django(home)
    from tests.benchmarks.scale.filling import fill

    if is_new:
        fill(*shape)
    tools = time_tools(home)
    with Installation(home) as installation:
        return tools | admin.measure(installation.serve().url, admin.pages()), size_on_disk()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the data is made, and kept for the next run")
    folder = parser.parse_args().folder.resolve()
    # Django serves one data folder in a process.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        (small, small_size), (large, large_size) = pool.map(
            measure, [folder / name for name in SHAPES], SHAPES.values()
        )
    medians = {name: (median(small[name]), median(large[name])) for name in small}
    print_table(
        ["Tool or page", f"At 100,000 ({small_size}), ms", f"At a million ({large_size}), ms", "Growth"],
        [[name, f"{a:.1f}", f"{b:.1f}", f"{b / a:.1f}"] for name, (a, b) in medians.items()],
    )


if __name__ == "__main__":
    main()
