"""GmGM(rank=50) on sparse simulated cells: beside the gmgm package, and up to a million rows."""

import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import graphtutor as gt
from benchmarks._peers import gmgm
from benchmarks._timing import peak_gigabytes, print_table, timed

RANK, PARTNERS = 50, 3
peer = partial(gmgm, calculate_explained_variance=False)


def agreement() -> Iterator[dict[str, Any]]:
    X = gt.load_pbmc().data.to_numpy()
    X, pairs = X - X.mean(), np.triu_indices(len(X), 1)

    def entries(rank: int | None) -> list[np.ndarray]:
        theirs = peer(X, None, n_comps=rank)[0]
        theirs = theirs.toarray() if sparse.issparse(theirs) else np.asarray(theirs)
        return [gt.GmGM(0, rank=rank).fit(X).precision("rows")[pairs], (theirs + theirs.T)[pairs]]

    full = entries(None)
    for rank in (10, 50, 200):
        ours, theirs = (np.corrcoef(a, b)[0, 1] for a, b in zip(entries(rank), full, strict=True))
        yield {"rank": rank, "ours": f"{ours:.2f}", "gmgm": f"{theirs:.2f}"}


def speed() -> Iterator[dict[str, Any]]:
    X = gt.simulate_cells(20_000)[0].astype(float).log1p()
    peer(X[:500], PARTNERS, n_comps=5)  # compiles
    theirs, _ = timed(partial(peer, X, PARTNERS, n_comps=RANK), repeats=3, budget=20)
    ours, _ = timed(
        partial(gt.GmGM(PARTNERS, rank=RANK, progress=False).fit, X), repeats=5, budget=20
    )
    yield {"ours (s)": ours, "gmgm (s)": theirs, "ratio": theirs / ours, "load": os.getloadavg()[0]}


def sampled_recall(model: Any, n_cells: int) -> float:
    """The share of 500 cells' exact partners, in double precision, that are in the graph."""
    skeleton, found = model.graphs_["rows"].skeleton, []
    for cells in np.random.default_rng(1).choice(n_cells, (25, 20), replace=False):
        merit = np.abs(model.precision_rows("rows", cells))
        merit[np.arange(len(cells)), cells] = 0
        best = np.argpartition(merit, -PARTNERS, axis=1)[:, -PARTNERS:]
        found.append(skeleton[np.repeat(cells, PARTNERS), best.ravel()])
    return float(np.mean(found))


def one_size(n_cells: int) -> dict[str, Any]:
    model = gt.GmGM(PARTNERS, rank=RANK, transform="log", search="approximate")
    model.fit(gt.simulate_cells(3000, 200)[0])  # compiles
    counts, types = gt.simulate_cells(n_cells)
    wall, cpu = time.perf_counter(), time.process_time()
    model.set_params(search="auto").fit(counts)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {
        "cells": f"{n_cells:,}",
        "density": f"{counts.nnz / np.prod(counts.shape):.3f}",
        "wall (s)": wall,
        "CPU (s)": cpu,
        "peak (GB)": peak_gigabytes(),
        "recall": sampled_recall(model, n_cells),
        "`recall_`": model.recall_["rows"],
        "assortativity": gt.assortativity(model.graphs_["rows"], types),
        "load": os.getloadavg()[0],
    }


def growth() -> Iterator[dict[str, Any]]:
    fresh = multiprocessing.get_context("spawn")  # each size has its own peak memory
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        yield from pool.map(one_size, [100_000, 1_000_000])


def main() -> None:
    print_table("Simulated cells × 2,000 genes, rank 50, three edges per row", growth())
    print_table("20,000 × 2,000, rank 50, against the gmgm package", speed())
    print_table("Correlation of each low-rank cell factor with its own full fit, PBMC", agreement())
