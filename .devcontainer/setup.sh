#!/usr/bin/env bash
# The dev container's steps. A Codespaces prebuild covers the first two.
set -euo pipefail
cd "$(dirname "$0")/.."

case "$1" in
  torch)
    make torch
    ;;
  course)
    make install
    # Compile now, so that the learner does not wait for it.
    .venv/bin/python -c "import graphtutor as gt; gt.GraphicalLasso().fit(gt.load_sachs().data)"
    ;;
  workbooks)
    .venv/bin/graphtutor start
    # Codespaces starts JupyterLab from a shell that reads no profile.
    $(command -v sudo || true) ln -sf "$PWD"/.venv/bin/{jupyter,jupyter-lab,graphtutor} /usr/local/bin/
    ;;
  open)
    if command -v code >/dev/null; then
      code work/practical/1_synthetic_data.ipynb || true
    fi
    ;;
esac
