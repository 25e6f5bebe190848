"""Tables whose graph is known, in the forms that ordinary data take.

A case is a structure, which gives Gaussian columns, passed through a form. Every structure is a
tree, so its skeleton is the right answer for directed and undirected methods alike.
"""

import numpy as np
import pandas as pd
from scipy import signal, stats

import graphtutor as gt

# For each structure, the parent of column j and their correlation.
STRUCTURES = {
    "noise": lambda j, rng: (0, 0.0),
    "chain": lambda j, rng: (j - 1, 0.5),
    "tight chain": lambda j, rng: (j - 1, 0.9),
    "hub": lambda j, rng: (0, 0.89),
    "tree": lambda j, rng: (rng.integers(j), rng.uniform(0.3, 0.8) * rng.choice([-1, 1])),
}


def _autoregressive(X, memory):
    return signal.lfilter([1], [1, -memory], X, axis=0)


def _likert(X, points=5):
    return np.digitize(X, np.linspace(-1.3, 1.3, points - 1)) + 1


def _mostly_zero(X, rng):
    zeros = rng.uniform(0.8, 0.98, X.shape[1])
    floor = np.quantile(X, np.minimum(zeros, 1 - 3 / len(X)), axis=0).diagonal()
    return np.where(floor < X, np.exp(X), 0)


def _one_wild_row(X, rng):
    return np.where(np.arange(len(X))[:, None] == rng.integers(len(X)), 30.0, X)


def _mixed(X, rng):
    forms = ["Gaussian", "Likert", "log-normal", "yes/no", "counts"]
    parts = [FORMS[forms[j % 5]](X[:, [j]], rng)[:, 0] for j in range(X.shape[1])]
    return pd.DataFrame(dict(enumerate(parts)))


FORMS = {
    "Gaussian": lambda X, rng: X,
    "log-normal": lambda X, rng: np.exp(X),
    "heavy tails": lambda X, rng: stats.t.ppf(stats.norm.cdf(X), 2),
    "Likert": lambda X, rng: _likert(X),
    "counts": lambda X, rng: stats.poisson.ppf(stats.norm.cdf(X), 2).astype(int),
    "yes/no": lambda X, rng: np.where(rng.uniform(-0.5, 0.5, X.shape[1]) < X, "yes", "no"),
    "mostly zero": _mostly_zero,
    "mixed": _mixed,
    "one wild row": _one_wild_row,
    "sorted": lambda X, rng: X[X[:, 1].argsort()],
    "AR(1)": lambda X, rng: _autoregressive(X, 0.9),
    "random walks": lambda X, rng: _autoregressive(X, 1.0),
}


def awkward_table(structure, form, n, p, seed):
    """An (n, p) DataFrame, and its true skeleton."""
    rng = np.random.default_rng([seed, n, p])
    X, edges = rng.standard_normal((n, p)), []
    for j in range(1, p):
        parent, r = STRUCTURES[structure](j, rng)
        X[:, j] = r * X[:, parent] + np.sqrt(1 - r * r) * X[:, j]
        edges += [(int(parent), j)] * bool(r)
    return pd.DataFrame(FORMS[form](X, rng)), gt.Graph.from_edges(edges, nodes=range(p))


def count_edges(truth, graph):
    """How many of a graph's edges are true, and how many false, whatever their direction."""
    true = int(truth.skeleton.multiply(graph.subgraph(truth.nodes).skeleton).sum()) // 2
    return true, graph.n_edges - true
