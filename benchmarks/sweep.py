"""Every public estimator at its defaults, small and large, cold and warm, beside its fastest peer.

"Cold" runs from the start of a process to its first result, imports included, with compiled code
already cached. "Warm" is a later call. python -m benchmarks.sweep [ESTIMATOR ...]
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import graphtutor as gt
from benchmarks import _peers
from benchmarks._timing import print_table, timed

LIMIT = 120  # seconds for one process
SEED = 2027
CHILD = "import sys; from benchmarks.sweep import time_calls; time_calls(*sys.argv[1:])"


def gaussian(n: int, p: int) -> np.ndarray:
    graph = gt.barabasi_albert_graph(p, links=2, random_state=SEED)
    return gt.sample_gaussian(gt.graph_precision(graph), n, random_state=SEED)


def correlations(n: int, p: int) -> np.ndarray:
    return np.corrcoef(gaussian(n, p), rowvar=False)


def kronecker(*shape: int) -> np.ndarray:
    graphs = [gt.erdos_renyi_graph(size, random_state=SEED + size) for size in shape]
    return gt.sample_kronecker_sum([*map(gt.graph_precision, graphs)], random_state=SEED)


def categories(n: int, p: int) -> Any:
    """A linear DAG's variables, each cut into two to four labels."""
    import pandas as pd

    columns = enumerate(linear(n, p).T)
    return pd.DataFrame(
        {f"x{j}": pd.qcut(x, 2 + j % 3, [*"abcd"][: 2 + j % 3]) for j, x in columns}
    )


def dag_table(mechanism: str, n: int, p: int) -> np.ndarray:
    return gt.simulate_mechanism(p, n, mechanism, degree=2.5, random_state=SEED).X


linear, curved = partial(dag_table, "gaussian"), partial(dag_table, "sine")


def directions(n: int, p: int) -> np.ndarray:
    return gt.VonMisesFisher(np.eye(p)[0], 3.0 * p).sample(n, random_state=SEED)


def reports(n: int, p: int) -> np.ndarray:
    """Rankings of p items, each a noisy copy of one order."""
    noise = np.random.default_rng(SEED).normal(size=(n, p))
    return np.argsort(np.argsort(np.arange(p) + noise, axis=1), axis=1)


def labelled(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    X = curved(n, p)
    return X, np.abs(X[:, 0]) + X[:, 1] > 0.8


def fit(name: str) -> Callable[[Any], Any]:
    return lambda X: getattr(gt, name)().fit(X)


def lasso_by_cross_validation(X: np.ndarray) -> Any:
    from sklearn.covariance import GraphicalLassoCV

    return GraphicalLassoCV().fit(X / X.std(axis=0))


def greedy_search(data: Any) -> Any:
    """pyAgrum, whose further threads pay only on larger tables."""
    return _peers.greedy_arcs(data, threads=1 if len(data) < 2000 else os.cpu_count() or 1)


def our_distribution(X: np.ndarray) -> Any:
    fitted = gt.VonMisesFisher.fit(X)
    return fitted.logpdf(X), fitted.sample(len(X))


def scipy_distribution(X: np.ndarray) -> Any:
    from scipy.stats import vonmises_fisher

    fitted = vonmises_fisher(*vonmises_fisher.fit(X))
    return fitted.logpdf(X), fitted.rvs(len(X))


def track(rows: np.ndarray) -> Any:
    belief = gt.PermutationFilter(rows.shape[1])
    return [belief.update(row).estimate() for row in rows]


def perceptron(data: tuple[np.ndarray, np.ndarray]) -> Any:
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier(random_state=0).fit(*data)


def add_rule(X: np.ndarray) -> Any:
    return gt.RuleFeatures(lambda table: table.iloc[:, 0].abs()).fit_transform(X)


class Case(NamedTuple):
    make: Callable[..., Any]
    shapes: list[tuple[int, int]]
    ours: Callable[[Any], Any] | None = None  # by default, `fit`
    peer_name: str = ""
    peer: Callable[[Any], Any] | None = None


GREEDY = "pyAgrum", greedy_search
THEIR_PC = "causal-learn PC", partial(_peers.causal_learn, "PC", alpha=0.01)
THEIR_BOSS = "causal-learn BOSS", partial(_peers.causal_learn, "BOSS")
TABLES, MATRICES = [(600, 12), (4000, 60)], [(70, 50), (700, 400)]
CASES = {
    "graphical_lasso": Case(
        correlations, [(300, 60), (900, 800)], lambda S: gt.graphical_lasso(S, 0.1), "glassoFast"
    ),
    "GraphicalLasso": Case(
        gaussian, [(300, 20), (1500, 150)], None, "scikit-learn CV", lasso_by_cross_validation
    ),
    "GmGM": Case(kronecker, MATRICES, None, "gmgm", partial(_peers.gmgm, edges_per_node=3)),
    "KroneckerLasso": Case(kronecker, MATRICES),
    "Noncentral": Case(kronecker, MATRICES),
    "StrongProduct": Case(kronecker, MATRICES),
    "HillClimb": Case(categories, TABLES, None, *GREEDY),
    "ProxySearch": Case(categories, TABLES, None, *GREEDY),
    "OrderSearch": Case(linear, TABLES, None, *THEIR_BOSS),
    "PC": Case(linear, TABLES, None, *THEIR_PC),
    "Notears": Case(linear, TABLES, None, "DAGMA", _peers.dagma),
    "Sugar": Case(curved, TABLES, lambda X: gt.Sugar().fit(X).test_all()),
    "BAM": Case(curved, TABLES, None, *THEIR_PC),
    "VonMisesFisher": Case(
        directions, [(200, 5), (40_000, 50)], our_distribution, "SciPy", scipy_distribution
    ),
    "PermutationFilter": Case(reports, [(50, 12), (50, 400)], track),
    "consensus_ranking": Case(reports, [(20, 12), (500, 120)], lambda X: gt.consensus_ranking(X)),
    "DeepBeliefClassifier": Case(
        labelled,
        [(400, 8), (20_000, 40)],
        lambda data: gt.DeepBeliefClassifier().fit(*data),
        "scikit-learn MLP",
        perceptron,
    ),
    "RuleFeatures": Case(curved, [(400, 8), (200_000, 40)], add_rule),
    "edge_stability": Case(
        gaussian, [(300, 20), (1500, 150)], lambda X: gt.edge_stability(gt.GraphicalLasso(), X)
    ),
}


def time_calls(name: str, side: str, path: str) -> None:
    """In a process of its own: print when the first call ended, and the seconds of a warm one."""
    call = partial(getattr(CASES[name], side) or fit(name), pickle.loads(Path(path).read_bytes()))
    call()
    print("\n", time.time(), flush=True)
    print(timed(call, repeats=9, budget=1)[0])


def cold_and_warm(name: str, side: str, data: Any) -> tuple[float, float]:
    """Seconds, which are infinite if the process ran past the limit."""
    if side == "peer" and CASES[name].peer is None:
        from benchmarks.glasso import find_r, glasso_fast

        run = partial(glasso_fast, find_r(), data, 0.1, 1e-4)
        return timed(partial(run, 0), repeats=1)[0], run(7)[0]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "data")).write_bytes(pickle.dumps(data))
        command, start = [sys.executable, "-c", CHILD, name, side, path], time.time()
        try:
            done = subprocess.run(command, capture_output=True, timeout=LIMIT, text=True)
        except subprocess.TimeoutExpired:
            return np.inf, np.inf
    if done.returncode:
        sys.exit(done.stderr)
    first, warm = map(float, done.stdout.split()[-2:])
    return first - start, warm


def rows(names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name in names:
        case = CASES[name]
        sides = ["ours", "peer"] if case.peer_name else ["ours"]
        cold_and_warm(name, "ours", case.make(*case.shapes[0]))  # fills the cache of compiled code
        for shape in case.shapes:
            (cold, warm), *theirs = (cold_and_warm(name, side, case.make(*shape)) for side in sides)
            yield {
                "Estimator": f"`{name}`",
                "Rows × columns": "{:,} × {:,}".format(*shape),
                "Cold, s": cold,
                "Warm, s": warm,
                "Peer": case.peer_name,
                "Ratio, cold": theirs[0][0] / cold if theirs else "",
                "Ratio, warm": theirs[0][1] / warm if theirs else "",
            }


def main(names: Sequence[str] = ()) -> None:
    if unknown := set(names) - set(CASES):
        sys.exit(f"No case is called {', '.join(sorted(unknown))}; try {', '.join(CASES)}.")
    print_table("Every estimator", rows(names or list(CASES)))


if __name__ == "__main__":
    main(sys.argv[1:])
