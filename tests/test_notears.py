"""The acyclicity measure, and Notears."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import graphtutor as gt
from graphtutor.causal.notears import cycle_gradient, cycle_measure, linear_example
from graphtutor.causal.notears_estimator import _networks, acyclic_part


def is_dag(weights):
    return nx.is_directed_acyclic_graph(nx.DiGraph(weights != 0))


@given(st.integers(0, 999))
def test_measure_gradient_and_pruning(seed):
    rng = np.random.default_rng(seed)
    W = (rng.random((5, 5)) < 0.3) * rng.uniform(0.6, 1.2, (5, 5)) * rng.choice([-1, 1], (5, 5))
    np.fill_diagonal(W, 0)
    assert (cycle_measure(W) < 1e-9) == is_dag(W)
    step = 1e-6 * rng.standard_normal((5, 5))
    change = (cycle_measure(W + step) - cycle_measure(W - step)) / 2
    assert np.sum(cycle_gradient(W) * step) == pytest.approx(change, abs=1e-11)
    kept = acyclic_part(W)
    assert is_dag(kept)
    for k, j in np.argwhere(kept != W):  # nothing was dropped without need
        assert nx.has_path(nx.DiGraph(np.abs(kept) >= abs(W[k, j])), j, k)


def test_network_gradients_match_autograd():
    rng = np.random.default_rng(0)
    X, first = torch.tensor(rng.normal(size=(30, 4))), torch.tensor(rng.normal(size=(4, 4, 3)))
    parameters, gradients = _networks(X, first, rng, 0.1)
    w, bias, v = (p.clone().requires_grad_() for p in parameters)
    error = ((torch.einsum("nk,kju->nju", X, w) + bias).sigmoid() * v).sum(2) - X
    (error.var(0, correction=0).sum() / 2 + 0.05 * (w.square().sum() + v.square().sum())).backward()
    for ours, theirs in zip(gradients(), (w, bias, v), strict=True):
        assert torch.allclose(ours, theirs.grad)


def test_equal_noise_in_raw_units_gives_the_true_weights():
    X, truth = linear_example(5, random_state=1)
    fit = gt.Notears(standardize=False, alpha=0.01, threshold=0.3).fit(X)
    assert fit.dag_.adjacency.toarray() == pytest.approx(truth.adjacency.toarray(), abs=0.2)


def test_a_line_has_no_arrow_and_an_arch_has_one():
    x, noise = np.random.default_rng(0).standard_normal((2, 400))
    line = gt.Notears().fit(np.c_[x, noise - x]).graph_.edges
    assert line[["directed"]].values.tolist() == [[False]] and line["weight"][0] < -0.5
    arch = gt.Notears("mlp").fit(np.c_[x**2 + noise / 2, x]).graph_.edges
    assert arch[["source", "target", "directed"]].values.tolist() == [[1, 0, True]]


def test_stopping_early_warns_and_still_gives_a_dag():
    with pytest.warns(ConvergenceWarning, match="residual"):
        fit = gt.Notears(max_iter=1, threshold=0).fit(linear_example(8)[0])
    assert not fit.converged_ and is_dag(fit.dag_.adjacency.toarray())


@pytest.mark.parametrize("option", [{"model": "tree"}, {"alpha": -1}, {"hidden": 0}])
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        gt.Notears(**option).fit(linear_example(4)[0])


def test_networks_find_the_edges_of_a_larger_model():
    model = gt.wave_model(30, density=0.08)
    fit = gt.Notears("mlp", progress=False).fit(model.sample(1, 600, memory=0)[0])
    assert fit.converged_ and gt.precision_recall(model.dag, fit.dag_).f1 > 0.5
