PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000

.PHONY: install demo test test-slow test-all test-gpu lint format screenshot

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[all,dev]"
	touch $@

demo: install
	$(BIN)/hyperbundle demo --port $(PORT)

test: install
	$(BIN)/pytest -m "not slow"

test-slow: install
	$(BIN)/pytest -m slow

test-all: test test-slow

# Every GPU check and timing. DATA is a dataset folder in the research layout.
test-gpu: install
	@test -d "$(DATA)" || { echo "usage: make test-gpu DATA=FOLDER"; exit 2; }
	$(BIN)/python -c "from training.learning.devices import choose_device; choose_device('cuda')"
	$(BIN)/pytest -m gpu
	HYPERBUNDLE_DEVICE=cuda $(BIN)/python -m benchmarks.training "$(DATA)"
	HYPERBUNDLE_DEVICE=cpu $(BIN)/python -m benchmarks.training "$(DATA)" --seeds 1
	$(BIN)/python -m benchmarks.index "$(DATA)" --bundles 1000000 --device cuda

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# It needs chromium on the PATH.
screenshot: install
	$(BIN)/python -m tests.console.screenshot docs/console.png
