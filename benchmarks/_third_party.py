"""Other people's tables, from the folder that GRAPHTUTOR_THIRD_PARTY names.

It has a subfolder for each data set, with `data.csv.gz` and, where the graph is known,
`truth.csv` (columns `source` and `target`). docs/defaults.md says where each set comes from.
"""

import os
from pathlib import Path

import pandas as pd

import graphtutor as gt

FAMILIES = {
    "DREAM4": ["dream4_*"],
    "SynTReN": ["syntren_*"],
    "NetSim": ["netsim_*"],
    "feedback": ["feedback_*"],
    "Gaussian": ["ecoli70", "magic-niab"],
    "Sachs": ["sachs_pooled"],
}


def folders(*patterns):
    """The data sets whose names match, or none if the variable is not set."""
    root = os.environ.get("GRAPHTUTOR_THIRD_PARTY")
    found = (path for pattern in patterns for path in Path(root).glob(pattern)) if root else ()
    return sorted(path for path in found if (path / "data.csv.gz").exists())


def read_table(folder):
    return pd.read_csv(folder / "data.csv.gz", keep_default_na=False, na_values=["", "NA", "*"])


def read_truth(folder, nodes):
    arcs = pd.read_csv(folder / "truth.csv", dtype=str)[["source", "target"]]
    matrix = pd.DataFrame(0.0, nodes, nodes)
    for source, target in arcs.itertuples(index=False):
        matrix.loc[source, target] = float(source != target)
    return gt.Graph(matrix.to_numpy(), list(nodes))
