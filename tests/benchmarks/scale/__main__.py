"""Every tool and admin page at 100,000 observations, and at a million with half of them in one space."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from tests.benchmarks.harness import print_table
from tests.benchmarks.scale.measuring import measure

# The observations in the measured space, and the number of other spaces, which have 500 each.
SHAPES = {"small": (100_000, 0), "large": (500_000, 999)}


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
