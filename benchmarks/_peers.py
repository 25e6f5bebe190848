"""How each peer is called. A function imports only its own peer, and nothing of graphtutor's."""

import random
import warnings
from typing import Any

import numpy as np


def gmgm(X: Any, edges_per_node: int | None, **options: Any) -> list[Any]:
    """The gmgm package's factor for each axis."""
    import GmGM as package

    axes = tuple("abcd"[: X.ndim])
    data = package.Dataset(dataset={"data": X.copy()}, structure={"data": axes})
    with warnings.catch_warnings(action="ignore"):
        fit = package.GmGM(data, to_keep=edges_per_node, threshold_method="rowwise", **options)
    return [fit.precision_matrices[axis] for axis in axes]


def greedy_arcs(data: Any, threads: int) -> list[tuple[str, str]]:
    """The arcs from pyAgrum's greedy search with BIC."""
    import pyagrum

    learner = pyagrum.BNLearner(data)
    learner.setNumberOfThreads(threads)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    return [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()]


def causal_learn(name: str, X: np.ndarray, **options: Any) -> np.ndarray:
    """causal-learn's PC, GES or BOSS, with its default test or score, as a boolean CPDAG."""
    if name == "PC":
        from causallearn.search.ConstraintBased.PC import pc

        marks = pc(X, show_progress=False, **options).G.graph
    elif name == "GES":
        from causallearn.search.ScoreBased.GES import ges

        marks = ges(X, **options)["G"].graph
    else:
        from causallearn.search.PermutationBased.BOSS import boss

        random.seed(0)  # BOSS shuffles with the standard library's generator
        marks = boss(X, verbose=False, **options).graph
    return (marks == -1) | (marks == 1) & (marks.T == 1)


def dagma(X: np.ndarray) -> np.ndarray:
    """The weights from DAGMA's linear model, at its defaults."""
    from dagma.linear import DagmaLinear

    with warnings.catch_warnings(action="ignore"):
        return DagmaLinear("l2").fit(X.copy())
