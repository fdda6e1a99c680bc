# Every target sets up what it needs in .venv. Pass options with ARGS: make run ARGS="--preset hills"
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint site benchmarks docs

run: .venv/app.stamp
	$(BIN)/python -m workbench $(ARGS)

# With worksteal each worker starts on its own folders, so few kernels are compiled twice.
test: .venv/dev.stamp
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/dev.stamp site
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Open site/index.html. A broken link or anchor fails the build.
site: .venv/dev.stamp
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

benchmarks: .venv/dev.stamp
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/app.stamp
	$(BIN)/python -m viz.knob_reference --force
	$(BIN)/python -m viz.generator_figures --force
	$(BIN)/python -m viz.like_figure --force
	$(BIN)/python -m viz.race_figure --force
	$(BIN)/python -m viz.ground_figure --force
	$(BIN)/python -m viz.look_figures --force
	$(BIN)/python -m viz.target_figure --force
	$(BIN)/python -m viz.body_figure --force
	$(BIN)/python -m viz.render_utility_assets --force

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/app.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check -q -e '.[video]'
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check -q -e '.[dev]'
	touch $@ .venv/app.stamp
