PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet --constraint constraints.txt
SOURCES := lanelint analysis frontend model rules runtime
HAS_DRIVER := $(BIN)/python -c "import pyopencl; assert any(p.get_devices() for p in pyopencl.get_platforms())"

.PHONY: install demo test lint docs benchmark

# Compiling ahead keeps start-up quick where Python is told to write no bytecode.
install: .venv/installed
	@$(BIN)/python -m compileall -q $(SOURCES)

# Some of the examples are faulty on purpose.
demo: install
	$(BIN)/lanelint check --exit-zero examples

test: .venv/installed-dev install
	$(BIN)/python -m pytest --numprocesses auto

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/lanelint rule --all > docs/rules.md
	$(BIN)/lanelint rule --assumptions > docs/assumptions.md

# run_speed.py needs pyopencl and a driver.
benchmark: .venv/installed-dev install
	$(BIN)/python benchmarks/replay_speed.py
	$(BIN)/python benchmarks/replay_scaling.py
	$(BIN)/python benchmarks/waitcnt_mutants.py
	$(BIN)/python benchmarks/fix_rate.py
	$(BIN)/python benchmarks/editor_latency.py
	$(BIN)/python benchmarks/run_speed.py
	$(BIN)/python benchmarks/projects.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	$(HAS_DRIVER) 2>/dev/null || $(PIP) pocl-binary-distribution
	@touch $@
