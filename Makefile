# Each target sets up what it needs in .venv. Python 3.11 or later and make are all that must be installed.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PINNED := $(PIP) --only-binary :all: --constraint constraints.txt --editable
# Some pinned versions have no wheel for older systems, such as an Intel Mac. Those get the newest that has one.
# CI must test the pins, so there it is an error.
INSTALL = $(PINNED) $(1) $(if $(CI),,2> .venv/pinned.log || { \
	echo "The pinned versions do not install here (see .venv/pinned.log). Trying those that pyproject.toml allows."; \
	$(PIP) --prefer-binary --editable $(1); })
# Without cached bytecode, every test process and every command that a test starts compiles the source again.
unexport PYTHONDONTWRITEBYTECODE
# The test processes already fill the cores, and numpy's idle threads would spin on them.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -ra --numprocesses auto --maxprocesses 4 --dist worksteal
STRESS := STRESS=1 $(BIN)/pytest tests/faults --quiet -raP -p no:cacheprovider

.PHONY: serve demo test test-slow test-all stress lint bench

serve: .venv/runtime
	@$(BIN)/agent-memory serve $(if $(HOST),--host $(HOST)) $(if $(PORT),--port $(PORT))

demo: .venv/runtime
	@$(BIN)/agent-memory demo

# Every rule of the product, on SQLite.
test: .venv/dev
	$(PYTEST) -m "not slow" $(ARGS)

# The rest: PostgreSQL, the browser, the hosts, real processes and the faults.
test-slow: .venv/dev
	$(PYTEST) -m slow $(ARGS)

test-all: .venv/dev
	$(PYTEST) $(ARGS)

# The load and the kills take longest, so they run beside the rest.
stress: .venv/dev
	$(STRESS) -k "test_load or test_kills" --numprocesses 2 & longest=$$!; \
	$(STRESS) -k "not test_load and not test_kills"; rest=$$?; \
	wait $$longest && exit $$rest

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv"
	@$(call INSTALL,.)
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, with the development tools"
	@$(call INSTALL,'.[dev]')
	@touch $@ .venv/runtime
