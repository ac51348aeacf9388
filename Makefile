# Every target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS ?= $(filter-out __init__ report synthetic, \
	$(basename $(notdir $(wildcard tests/benchmarks/*.py))))

.PHONY: demo test lint bench reference install

demo: .venv/installed
	$(BIN)/conceptlearner demo

install: .venv/installed

# A process for each core, so one thread in each. A file's tests share their servers and workers.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# One at a time: make bench BENCHMARKS=sql_speed
bench: .venv/installed-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m tests.benchmarks.$$name || exit; done

# Rewrites the reference pages under docs/ from the commands' help and the comments in the code.
reference: .venv/installed-dev
	$(BIN)/python -m tests.reference

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@# spaCy's English model is not on PyPI. Without micromamba it comes from the hub at first use.
	if command -v micromamba >/dev/null && [ ! -d .venv/parser ]; then \
		micromamba create --quiet --yes --no-deps --prefix "$(CURDIR)/.venv/parser" \
			--channel conda-forge spacy-model-en_core_web_sm=3.8 \
		&& find .venv/parser -maxdepth 4 -name 'en_core_web_sm*' -not -path '*/conda-meta/*' -prune \
			-exec cp -R {} .venv/lib/python3*/site-packages/ ';' \
		|| echo "No parser model was installed."; \
	fi
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
