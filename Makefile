PYTHON ?= python3
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
CONDA := $(shell command -v micromamba || command -v conda || echo micromamba)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: lab install torch test lint export outputs bench site

lab: .venv/.course  ## Make the workbooks and open them in JupyterLab
	$(BIN)/graphtutor lab $(ARGS)

install: .venv/.course

torch: .venv/.torch

test: lint  ## Everything that CI checks
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python tools/export.py --check

export: .venv/.dev  ## Format the notebooks and write the package from them
	$(BIN)/ruff format .
	$(BIN)/python tools/export.py

outputs: export  ## Run notebooks and store their outputs: make outputs [NB=nbs/...ipynb]
	$(BIN)/python tools/outputs.py $(NB)

bench: .venv/.bench  ## Time the library beside its peers: make bench [ONLY=gmgm]
	$(BIN)/python -m benchmarks $(ONLY)

site: .venv/.dev .venv/quarto/bin/quarto  ## Build the website into _docs/
	$(CONDA) run --prefix "$(CURDIR)/.venv/quarto" $(BIN)/python tools/build_site.py

.venv/quarto/bin/quarto: | $(BIN)/python
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.venv/quarto" --override-channels --channel conda-forge quarto

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "graphtutor needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# On Linux, PyPI's torch brings several gigabytes of CUDA, so look for the CPU build first.
.venv/.torch: constraints.txt | $(BIN)/python
	@echo "Installing graphtutor into .venv; the first time takes a few minutes."
	$(PIP) $(if $(TORCH_INDEX),--retries 1 --extra-index-url $(TORCH_INDEX)) torch
	touch $@

.venv/.course: pyproject.toml .venv/.torch
	$(PIP) --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.course
	$(PIP) --editable '.[$*]'
	touch $@
