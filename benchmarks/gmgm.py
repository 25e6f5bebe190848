"""GmGM beside the gmgm package and plain correlation, and the edges that the data choose."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import graphtutor as gt
from benchmarks._peers import gmgm as peer
from benchmarks._timing import print_table, timed

Shape = tuple[int, ...]
GRAPHS: dict[str, Callable[..., gt.Graph]] = {
    "Erdős–Rényi": gt.erdos_renyi_graph,
    "Barabási–Albert": gt.barabasi_albert_graph,
    "chain": lambda d, random_state: gt.chain_graph(d),
}


def simulate(shape: Shape, kind: str, seed: int) -> tuple[list[gt.Graph], np.ndarray]:
    rng = np.random.default_rng(100 + seed)
    graphs = [GRAPHS[kind](d, random_state=rng) for d in shape]
    factors = [gt.graph_precision(graph, random_state=rng) for graph in graphs]
    return graphs, gt.sample_kronecker_sum(factors, random_state=rng)


def speed() -> Iterator[dict[str, Any]]:
    shapes = [(60, 40), (200, 80), (40, 300), (500, 500), (2000, 2000), (100, 100, 100)]
    tables = [("simulated", simulate(shape, "Erdős–Rényi", 0)[1]) for shape in shapes]
    for name, X in [*tables, ("PBMC", gt.load_pbmc().data.to_numpy())]:
        peer(X[:20, :20], 3)  # compiles
        theirs, _ = timed(partial(peer, X, 3), repeats=15)
        ours, _ = timed(partial(gt.GmGM(3).fit, X), repeats=15)
        chosen, _ = timed(partial(gt.GmGM().fit, X), repeats=3)
        yield {
            "data": name,
            "shape": " × ".join(map(str, X.shape)),
            "ours (s)": ours,
            "gmgm (s)": theirs,
            "ratio": theirs / ours,
            "ours, edges tested (s)": chosen,
        }


def mean_precision(graphs: list[gt.Graph], matrices: list[Any]) -> float:
    pairs = zip(graphs, map(np.asarray, matrices), strict=True)
    return float(np.mean([gt.average_precision(graph, m + m.T) for graph, m in pairs]))


def recovery() -> Iterator[dict[str, Any]]:
    shapes = {(100, 100): 10, (500, 500): 2, (200, 80): 10, (40, 300): 10, (30, 30, 30): 5}
    cases = [(shape, kind, n) for kind in GRAPHS for shape, n in shapes.items()]
    for shape, kind, n_seeds in [((2000, 2000), "Erdős–Rényi", 1), *cases]:
        scores = []
        for seed in range(n_seeds):
            graphs, X = simulate(shape, kind, seed)
            models = [gt.GmGM(0, remove_mean=remove).fit(X) for remove in (True, False)]
            fits = [[model.scores(axis) for axis in model.graphs_] for model in models]
            entries = [models[0].precision(axis) for axis in models[0].graphs_]
            plain = [np.corrcoef(np.moveaxis(X, k, 0).reshape(d, -1)) for k, d in enumerate(shape)]
            rankings = (*fits, entries, plain, peer(X, None))
            scores.append([mean_precision(graphs, fit) for fit in rankings])
        mine, zero_mean, unscaled, correlation, theirs = np.mean(scores, axis=0)
        yield {
            "graphs": kind,
            "shape": " × ".join(map(str, shape)),
            "seeds": n_seeds,
            "ours": f"{mine:.3f}",
            "gmgm": f"{theirs:.3f}",
            "ratio": f"{mine / theirs:.2f}",
            "ours, mean known to be 0": f"{zero_mean:.3f}",
            "ours, factor's entries": f"{unscaled:.3f}",
            "correlation": f"{correlation:.3f}",
        }


def chosen_edges() -> Iterator[dict[str, Any]]:
    shapes = {(100, 100): 10, (200, 80): 10, (350, 350): 3, (30, 30, 30): 3}
    for kind in GRAPHS:
        for shape, n_seeds in shapes.items():
            counts = np.zeros(3)
            for seed in range(n_seeds):
                graphs, X = simulate(shape, kind, seed)
                for truth, found in zip(graphs, gt.GmGM().fit(X).graphs_.values(), strict=True):
                    hits = truth.skeleton.multiply(found.skeleton).nnz // 2
                    counts += hits, found.n_edges, truth.n_edges
            hits, drawn, real = counts
            yield {
                "graphs": kind,
                "shape": " × ".join(map(str, shape)),
                "seeds": n_seeds,
                "false share": f"{1 - hits / drawn:.3f}",
                "recall": f"{hits / real:.2f}",
            }


def main() -> None:
    print_table("GmGM against the gmgm package, three edges per row", speed())
    print_table("Edge average precision, mean over axes", recovery())
    print_table("The edges that the data choose, over all axes", chosen_edges())
