PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOCK_FILE = constraints.txt

.PHONY: demo test test-quick tools lint lint-python lint-javascript docs schema gpu lock

demo: $(VENV)/.installed
	$(BIN)/lls48 demo

test: $(VENV)/.installed-dev tools
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

test-quick: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m "not slow"

# Browser and video tests skip without these. Where that needs no password, they are installed.
tools:
	@missing=$$(for tool in chromium ffmpeg; do command -v $$tool >/dev/null || echo $$tool; done); \
	if [ -z "$$missing" ]; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && apt-get install -y -qq --no-install-recommends $$missing >/dev/null; \
	else echo "Some tests will skip until you install:" $$missing; fi

lint: lint-python lint-javascript

lint-python: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports

lint-javascript: node_modules
	npm run --silent lint

node_modules: package-lock.json
	npm ci --silent
	touch $@

docs: $(VENV)/.installed-dev
	$(BIN)/python -m scripts.generate_reference

gpu: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.speed.training_gpu $(PARTS)

schema: $(VENV)/.installed
	$(BIN)/python -m lls48.schema schema

# Pins the latest release of every dependency.
lock:
	rm -rf $(VENV)/lock
	$(PYTHON) -m venv $(VENV)/lock
	$(VENV)/lock/bin/python -m pip install --quiet --editable ".[dev]"
	$(VENV)/lock/bin/python -m pip freeze --exclude-editable > $(VENV)/lock/$(LOCK_FILE)
	mv $(VENV)/lock/$(LOCK_FILE) $(LOCK_FILE)
	rm -rf $(VENV)/lock

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

INSTALL = $(BIN)/python -m pip install --quiet $(PIP_OPTIONS) --constraint $(LOCK_FILE) --editable

$(VENV)/.installed: pyproject.toml $(LOCK_FILE) | $(BIN)/python
	$(INSTALL) ".[all]"
	touch $@

$(VENV)/.installed-dev: pyproject.toml $(LOCK_FILE) | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@ $(VENV)/.installed
