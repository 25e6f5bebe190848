"""The graphical lasso beside R's glassoFast and scikit-learn."""

import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.covariance

import graphtutor as gt
from benchmarks._timing import print_table, timed
from graphtutor.gaussian.lasso import optimality_residual

ACCURACY = 1e-4  # graphtutor's default tolerance; glassoFast is held to the same
R_HOME = Path(__file__).parent / ".r"
R_PROGRAM = """
args <- commandArgs(TRUE); p <- as.integer(args[2])
S <- matrix(readBin(args[1], "double", p * p), p)
rho <- matrix(as.numeric(args[3]), p, p); diag(rho) <- 0
times <- c()
while (length(times) <= as.integer(args[5]) && sum(times) < 3) {
  start <- Sys.time(); fit <- glassoFast::glassoFast(S, rho, thr = as.numeric(args[4]))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(as.vector(fit$wi), args[1]); cat(median(if (length(times) > 1) times[-1] else times))
"""


def find_r() -> str:
    """An Rscript that has glassoFast, installed from conda-forge if need be."""
    for program in (shutil.which("Rscript"), shutil.which(R_HOME / "bin" / "Rscript")):
        probe = [str(program), "-e", "library(glassoFast)"]
        if program and subprocess.run(probe, capture_output=True).returncode == 0:
            return str(program)
    if not (conda := shutil.which("micromamba") or shutil.which("conda")):
        sys.exit("This benchmark needs R with glassoFast, or micromamba or conda to install it.")
    create = ["create", "-y", "-q", "-p", str(R_HOME), "-c", "conda-forge", "r-glassofast"]
    subprocess.run([conda, *create], check=True, stdout=subprocess.DEVNULL)
    return str(R_HOME / "bin" / "Rscript")


def residual(S: np.ndarray, alpha: float, precision: np.ndarray) -> float:
    if not np.isfinite(precision).all() or np.linalg.eigvalsh(precision)[0] <= 0:
        return np.inf
    return optimality_residual(S, alpha, precision, np.linalg.inv(precision))


def glasso_fast(
    r: str, S: np.ndarray, alpha: float, thr: float, repeats: int
) -> tuple[float, float]:
    """Seconds, measured inside R, and the residual."""
    with tempfile.TemporaryDirectory() as folder:
        data, program = Path(folder, "matrix"), Path(folder, "fit.R")
        S.tofile(data)
        program.write_text(R_PROGRAM)
        command = [r, program, data, len(S), alpha, thr, repeats]
        seconds = float(subprocess.check_output([str(part) for part in command]))
        return seconds, residual(S, alpha, np.fromfile(data).reshape(S.shape))


def simulated(graph: gt.Graph, n: int) -> np.ndarray:
    precision = gt.graph_precision(graph, signs="mixed", random_state=11)
    return gt.sample_gaussian(precision, n, random_state=11)


def factors(n: int, p: int, k: int) -> np.ndarray:
    rng = np.random.default_rng(11)
    return rng.normal(size=(n, k)) @ rng.normal(size=(k, p)) + rng.normal(size=(n, p))


def problems() -> Iterator[tuple[str, np.ndarray, float]]:
    random = gt.erdos_renyi_graph(1000, degree=3, random_state=11)
    yield "Erdős–Rényi", simulated(random, 1000), 0.1
    yield "Erdős–Rényi", simulated(random, 500), 0.2
    yield "chain", simulated(gt.chain_graph(1000), 500), 0.15
    yield "Barabási–Albert", simulated(gt.barabasi_albert_graph(1000, random_state=11), 1000), 0.1
    yield "Erdős–Rényi", simulated(gt.erdos_renyi_graph(2000, degree=3, random_state=11), 1000), 0.1
    yield "Erdős–Rényi", simulated(gt.erdos_renyi_graph(100, degree=3, random_state=11), 200), 0.1
    yield "5 factors", factors(200, 300, 5), 0.1
    yield "10 factors", factors(500, 500, 10), 0.2
    pbmc = gt.load_pbmc().data.to_numpy()
    yield from (("PBMC", pbmc, alpha) for alpha in (0.3, 0.2, 0.1))


def against_r() -> Iterator[dict[str, Any]]:
    r = find_r()
    for name, X, alpha in problems():
        S = np.corrcoef(X, rowvar=False)
        for thr in 10 ** np.arange(-1.5, -9, -0.5):  # the loosest setting that is accurate enough
            if glasso_fast(r, S, alpha, thr, 0)[1] <= ACCURACY:
                break
        theirs, their_residual = glasso_fast(r, S, alpha, thr, 7)
        ours, fit = timed(partial(gt.graphical_lasso, S, alpha))
        yield {
            "data": name,
            "n × p": "{} × {}".format(*X.shape),
            "alpha": alpha,
            "ours (s)": ours,
            "residual": f"{residual(S, alpha, fit.precision):.0e}",
            "glassoFast (s)": theirs,
            "its residual": f"{their_residual:.0e}",
            "its thr": f"{thr:.0e}",
            "ratio": theirs / ours,
        }


def against_sklearn() -> Iterator[dict[str, Any]]:
    for name, X, alpha in problems():
        if X.shape in [(1000, 1000), (200, 100)] and name == "Erdős–Rényi":
            S = np.corrcoef(X, rowvar=False)
            ours, _ = timed(partial(gt.graphical_lasso, S, alpha))
            with warnings.catch_warnings(action="ignore"):
                theirs, (_, precision) = timed(
                    partial(sklearn.covariance.graphical_lasso, S, alpha)
                )
            yield {
                "n × p": "{} × {}".format(*X.shape),
                "ours (s)": ours,
                "scikit-learn (s)": theirs,
                "its residual": f"{residual(S, alpha, precision):.0e}",
                "ratio": theirs / ours,
            }


def first_calls() -> Iterator[dict[str, Any]]:
    program = (
        "import time; from graphtutor import graphical_lasso; start = time.perf_counter();"
        "graphical_lasso([[1, 0.5], [0.5, 1]], 0.1); print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        for call in ("first after installing", "first in a later process"):
            env = {**os.environ, "NUMBA_CACHE_DIR": cache}
            seconds = subprocess.check_output([sys.executable, "-c", program], env=env)
            yield {"call": call, "seconds": float(seconds)}


def main() -> None:
    print_table("Graphical lasso against glassoFast, at equal accuracy", against_r())
    print_table("Graphical lasso against scikit-learn, both at their defaults", against_sklearn())
    print_table("Compiling the graphical lasso", first_calls())
