"""Timing and reporting that all the benchmarks share."""

import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def timed(call: Callable[[], T], *, repeats: int = 7, budget: float = 5.0) -> tuple[float, T]:
    """The median seconds of a warm call, and its result.

    The first call only warms up, unless it alone uses the `budget` of seconds.
    """
    time.sleep(0.2)  # lets the previous contender's BLAS threads go to sleep
    times: list[float] = []
    while len(times) <= repeats and sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), result


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    if sys.platform == "linux":  # where ru_maxrss is inherited from the parent
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024e-9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def print_table(title: str, rows: Iterable[dict[str, Any]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n### {title}\n")
    for number, row in enumerate(rows):
        if number == 0:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print("| " + " | ".join(cells) + " |", flush=True)
