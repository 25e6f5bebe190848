"""DeepBeliefClassifier against scikit-learn, and the relevance effect with default training.

Run one part with `python -m benchmarks.relevance timing`, `accuracy`, `noise` or `studies`.
Times are seconds of CPU on one thread.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch  # noqa: F401  (loaded now, so that its threads are limited too)
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neural_network import BernoulliRBM, MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import graphtutor as gt
from benchmarks._timing import print_table, timed
from graphtutor.relevance import tasks
from graphtutor.relevance.study import compare_rules, paired_changes

# rows, columns, classes, hidden layers, batch, passes of pre-training and of fine-tuning, networks
CASES = [
    (640, 7, 2, (16, 16), 64, 15, 60, 1),
    (640, 7, 2, (16, 16), 64, 15, 60, 20),
    (1920, 64, 10, (32, 32), 64, 5, 40, 1),
    (256_000, 30, 3, (32, 32), 64, 1, 1, 1),
    (10_240, 200, 5, (128, 64), 128, 2, 5, 1),
    (10_240, 784, 10, (256, 256), 256, 2, 5, 1),
]


def cpu_seconds(call: Callable[[], Any]) -> float:
    """The least CPU time of a few calls, which other load on the machine barely moves."""
    spent = []

    def counted() -> None:
        start = time.process_time()
        call()
        spent.append(time.process_time() - start)

    timed(counted, repeats=3)
    return min(spent)


def time_case(
    n: int, p: int, classes: int, hidden: tuple[int, ...], batch: int, pre: int, tune: int, k: int
) -> dict[str, Any]:
    """The same layers, batches and numbers of steps on both sides, in float32."""
    X, y = datasets.make_classification(n, p, n_informative=5, n_classes=classes, random_state=0)
    X, steps = X.astype(np.float32), n // batch
    unit = (X - X.min()) / np.ptp(X)

    def ours(pretrain_steps: int) -> None:
        options = {"pretrain_steps": pretrain_steps, "max_iter": tune * steps, "batch_size": batch}
        gt.DeepBeliefClassifier(hidden, tol=None, **options).fit_together([(X, y)] * k, range(k))

    def machines() -> None:
        for seed in range(k):
            layers = [
                BernoulliRBM(h, batch_size=batch, n_iter=pre, random_state=seed) for h in hidden
            ]
            make_pipeline(*layers).fit(unit)

    def perceptron() -> None:
        for seed in range(k):
            options = {"batch_size": batch, "max_iter": tune, "n_iter_no_change": tune}
            MLPClassifier(hidden, "logistic", random_state=seed, **options).fit(X, y)

    whole, tuning = cpu_seconds(partial(ours, pre * steps)), cpu_seconds(partial(ours, 0))
    rbm, mlp = cpu_seconds(machines), cpu_seconds(perceptron)
    return {
        "table": f"{n:,} × {p}",
        "hidden": ", ".join(map(str, hidden)),
        "networks": k,
        "ours, s": whole,
        "BernoulliRBM + MLPClassifier, s": rbm + mlp,
        "ratio": (rbm + mlp) / whole,
        "ratio, fine-tuning alone": mlp / tuning,
    }


def timing() -> None:
    """Speed at equal work."""
    print_table("Training a deep belief network", (time_case(*case) for case in CASES))


def default_errors() -> Iterator[dict[str, Any]]:
    """Five-fold error and time with default options."""
    problems = {
        "wine": datasets.load_wine(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
        "circles": datasets.make_circles(300, noise=0.1, factor=0.6, random_state=0),
        "Hastie": datasets.make_hastie_10_2(5000, random_state=0),
        "hidden switch": tasks.switch_task(5000)[:2],
    }
    models = {
        "ours": gt.DeepBeliefClassifier(),
        "MLPClassifier": make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    }
    for name, (X, y) in problems.items():
        row: dict[str, Any] = {"data": name, "rows": len(X)}
        for label, model in models.items():
            start, folds = time.process_time(), StratifiedKFold(shuffle=True, random_state=0)
            scores = cross_validate(model, X, y, cv=folds)["test_score"]
            row[f"{label}, error %"] = 100 * (1 - scores.mean())
            row[f"{label}, s"] = (time.process_time() - start) / 5
        yield row


def accuracy() -> None:
    """Whether the defaults are sound."""
    print_table("Default options", default_errors())


def noise_rows() -> Iterator[dict[str, Any]]:
    """Log loss on new rows, as a mean over ten tables whose labels are noise."""
    rng = np.random.default_rng(21)
    for share in (0.5, 0.05):
        X, y = rng.normal(size=(11, 20_000, 10)), rng.random((11, 20_000)) < share
        y[:, :2] = False, True
        row = {"share of ones": share, "best possible": log_loss(y[0], np.full(20_000, share))}
        for n in (20, 100, 499, 500, 5000):
            tables = zip(X[1:, :n], y[1:, :n], strict=True)
            models = gt.DeepBeliefClassifier().fit_together(tables, range(10))
            row[f"{n:,} rows"] = np.mean([log_loss(y[0], m.predict_proba(X[0])) for m in models])
        yield row


def noise() -> None:
    """Whether the probabilities are sane when there is nothing to learn."""
    print_table("Labels that are noise", noise_rows())


def study_rows() -> Iterator[dict[str, Any]]:
    """The simulated tasks, with networks that train until they stop improving."""
    for name, task, sizes in [
        ("Student", tasks.student_task, [30, 2000]),
        ("Chain, γ = 0", tasks.chain_task, [30, 2000]),
        ("Chain, γ = 0.1", partial(tasks.chain_task, gamma=0.1), [30, 2000]),
        ("Hidden switch", tasks.switch_task, [30, 200, 2000, 20_000]),
    ]:
        errors = compare_rules(task, gt.DeepBeliefClassifier((16, 16)), sizes)
        changes = paired_changes(errors)
        for size, mean in errors.groupby("rows").mean().iterrows():
            cells = {
                contender: f"{change:+.2f} ± {high - change:.2f}"
                for contender, (change, _, high) in changes.xs(size, level="rows").iterrows()
            }
            levels = {f"{column}, %": mean[column] for column in ("Bayes", "no rule")}
            yield {"task": name, "rows": f"{size:,}", **levels, **cells}


def studies() -> None:
    """Paired changes in error over 20 seeds."""
    print_table("The relevance effect, with 95% intervals", study_rows())


PARTS = {"timing": timing, "accuracy": accuracy, "noise": noise, "studies": studies}


def main(*parts: str) -> None:
    """Run the named parts, or all."""
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"No part is called {', '.join(sorted(unknown))}; try {', '.join(PARTS)}.")
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural")
        for part in parts or PARTS:
            PARTS[part]()


if __name__ == "__main__":
    main(*sys.argv[1:])
