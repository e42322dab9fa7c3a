# Needs Python 3.11 or later. Bakeoff and its libraries are installed into .venv on first use.
PYTHON ?= python3
VENV_PYTHON := .venv/bin/python
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint docs benchmarks

run: .venv/.with-slurm
	@$(VENV_PYTHON) -m bakeoff run $(ARGS)

test: .venv/.with-test
	$(VENV_PYTHON) -m pytest --numprocesses auto --dist loadfile $(ARGS)

lint: .venv/.with-lint
	ruff check .
	ruff format --check .
	snakefmt --check Snakefile workflow/rules
	mypy
	lint-imports

docs: .venv/.with-slurm
	$(VENV_PYTHON) docs/make_reference.py

benchmarks: .venv/.with-test
	$(VENV_PYTHON) benchmarks/run.py $(ARGS)

# pip comes last, so an attempt that failed or was interrupted doesn't count as done.
.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Bakeoff needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.with-%: pyproject.toml envs/constraints.txt | .venv/bin/pip
	@echo "Installing Bakeoff and its libraries into .venv. This takes a few minutes, once."
	@$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check \
		--constraint envs/constraints.txt --editable '.[$*]'
	@$(VENV_PYTHON) -m compileall -q workflow/bakeoff
	@touch $@
