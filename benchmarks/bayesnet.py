"""HillClimb and OrderSearch against pyAgrum, and PC against causal-learn.

Every time runs from a DataFrame to a graph. Both sides get the same frame, its columns in the
network file's order, and the same score or level: plain BIC, and a fixed alpha. pgmpy supplies the
network files, and nothing else.
"""

import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyagrum

import graphtutor as gt
from benchmarks._peers import causal_learn, greedy_arcs
from benchmarks._timing import print_table, timed

FILES = Path(find_spec("pgmpy").origin).parent / "utils" / "example_models"
SMALL = ["child", "insurance", "mildew", "alarm", "hailfinder", "hepar2", "win95pts"]
CASES = [
    *((name, n) for n in (1000, 20_000) for name in [*SMALL, "andes"]),
    ("child", 1_000_000),
    ("alarm", 1_000_000),
]


bic = partial(gt.score_dag, score="bic")


def sample(name: str, n_rows: int) -> tuple[pd.DataFrame, gt.Graph]:
    """Rows from a network, and its DAG, without the columns that came out constant."""
    network = gt.load_network(FILES / f"{name}.bif.gz")
    data = network.sample(n_rows)
    data = data.loc[:, data.nunique() > 1]
    return data, network.dag.subgraph(data.columns)


def measure(call: Callable[[], Any]) -> tuple[float, float, Any]:
    """Seconds on the clock, the least seconds of CPU (which other load barely moves), result."""
    used = []

    def counted() -> Any:
        start, result = time.process_time(), call()
        used.append(time.process_time() - start)
        return result

    seconds, result = timed(counted, budget=2)
    return seconds, min(used), result


@cache
def best_threads() -> int:
    """Whether pyAgrum is faster on one core or on all; on a busy machine its threads stall."""
    data, options = sample("alarm", 20_000)[0], (1, pyagrum.getNumberOfThreads())
    return min(options, key=lambda threads: measure(partial(greedy_arcs, data, threads))[0])


@cache
def pyagrum_greedy(name: str, n_rows: int) -> tuple[float, float, Any]:
    return measure(partial(greedy_arcs, sample(name, n_rows)[0], best_threads()))


def search_rows(method: Any, cases: list[tuple[str, int]]) -> Iterator[dict[str, Any]]:
    for name, n_rows in cases:
        data, truth = sample(name, n_rows)
        theirs, their_cpu, arcs = pyagrum_greedy(name, n_rows)
        their_dag = gt.Graph.from_edges(arcs, nodes=data.columns, directed=True)
        ours, cpu, fit = measure(partial(method.fit, data))
        distance = partial(gt.structural_hamming_distance, gt.cpdag(truth))
        yield {
            "Network": f"{name} ({data.shape[1]})",
            "Rows": f"{n_rows:,}",
            "Ours, s": ours,
            "pyAgrum, s": theirs,
            "Speed-up": theirs / ours,
            "By CPU": their_cpu / cpu,
            "BIC over pyAgrum": f"{fit.score_ - bic(their_dag, data):+z,.0f}",
            "BIC over truth": f"{fit.score_ - bic(truth, data):+z,.0f}",
            "SHD": distance(fit.graph_),
            "pyAgrum's SHD": distance(gt.cpdag(their_dag)),
        }


def pc_rows() -> Iterator[dict[str, Any]]:
    """100 Gaussian variables with 100 edges on average, weights ±(0.5 to 1), and 2,000 rows."""
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((100, 100)) < 2 / 99, 1) * rng.uniform(0.5, 1, (100, 100))
    weights *= rng.choice([-1, 1], (100, 100))
    data = pd.DataFrame(rng.standard_normal((2000, 100)) @ np.linalg.inv(np.eye(100) - weights))
    distance = partial(gt.structural_hamming_distance, gt.cpdag(gt.Graph(weights)))
    for alpha in (0.01, 0.05):
        ours, fit = timed(partial(gt.PC(alpha).fit, data), budget=2)
        peer = partial(causal_learn, "PC", data.to_numpy(), alpha=alpha)
        theirs, pattern = timed(peer, budget=2)
        their_graph = gt.Graph(pattern)
        yield {
            "alpha": alpha,
            "Ours, s": ours,
            "causal-learn, s": theirs,
            "Speed-up": theirs / ours,
            "SHD": distance(fit.graph_),
            "causal-learn's SHD": distance(their_graph),
            "Same skeleton": (fit.graph_.skeleton != their_graph.skeleton).nnz == 0,
        }


def main() -> None:
    gt.HillClimb("bic").fit(sample("child", 1000)[0])  # compiles
    print(f"\npyAgrum runs on {best_threads()} thread(s), its faster setting here.")
    print_table("HillClimb", search_rows(gt.HillClimb("bic"), CASES))
    print_table(
        "OrderSearch", search_rows(gt.OrderSearch("bic"), [(name, 20_000) for name in SMALL])
    )
    print_table("PC", pc_rows())
