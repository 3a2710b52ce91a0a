PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP_INSTALL := $(BIN)/python -m pip install --quiet
TORCH := torch==2.13.0

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(BIN)/reid demo --out demo

test: $(VENV)/.installed
	$(BIN)/python scripts/make_client_envs.py
	$(BIN)/python -m pytest -q

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Linux's default torch brings 5 GB of CUDA. Without a GPU, take the CPU build: pip's own if it knows one, else PyTorch's.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
ifeq ($(shell uname)$(shell command -v nvidia-smi),Linux)
	$(PIP_INSTALL) $(TORCH)+cpu 2>/dev/null || $(PIP_INSTALL) $(TORCH) --index-url https://download.pytorch.org/whl/cpu
endif
	$(PIP_INSTALL) --editable ".[reid,fast,fog,cluster,dev]"
	touch $@
