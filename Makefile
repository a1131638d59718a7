PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench catalogue clean

demo: $(VENV)/.installed
	$(BIN)/tracesift analyze samples/loader-hang.log

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -rs -n auto

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-dev
	status=0; $(BIN)/python benchmarks/dense.py $(if $(REAL_LOGS),--real $(REAL_LOGS)) || status=1; \
	for name in scan patterns untangle hangs web triage; do $(BIN)/python benchmarks/$$name.py || status=1; done; exit $$status

catalogue: $(VENV)/.installed
	$(BIN)/tracesift signatures list --format markdown > docs/signatures.md

clean:
	rm -rf $(VENV) build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/.installed
