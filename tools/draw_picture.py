"""Draw docs/picture.png, the graphs that the README's examples learn."""

from pathlib import Path

import matplotlib.pyplot as plt

import graphtutor as gt

figure, axes = plt.subplots(
    1, 3, figsize=(13, 4), width_ratios=[1, 1.15, 0.9], layout="constrained"
)

proteins = gt.load_sachs(observational=True).data
graph = gt.GraphicalLasso(nonparanormal=True).fit(proteins).graph_
graph.plot(title="Proteins: the graphical lasso", ax=axes[0])

pbmc = gt.load_pbmc()
cells = gt.GmGM(rank_by="positive").fit(pbmc.data).graphs_["rows"]
cells.plot(groups=pbmc.labels["cell_type"], title="Blood cells: GmGM", ax=axes[1])

patients = gt.load_network("asia").sample(5000)
gt.OrderSearch().fit(patients).graph_.plot(title="Symptoms: order search", ax=axes[2])

figure.savefig(Path(__file__).resolve().parent.parent / "docs" / "picture.png", dpi=100)
