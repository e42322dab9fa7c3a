# Needs Python 3.15 and a C compiler. Bakeoff is installed into .venv on first use.
# Looked up before .venv joins the path, since that may hold an older Python.
PYTHON := $(or $(PYTHON),$(shell command -v python3),python3)
VENV_PYTHON := .venv/bin/python
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint docs benchmarks

run: .venv/.with-slurm
	@$(VENV_PYTHON) -m bakeoff run $(ARGS)

test: .venv/.with-test
	$(VENV_PYTHON) -m pytest --numprocesses auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.with-lint
	ruff check .
	ruff format --check .
	snakefmt --check Snakefile workflow/rules docs/examples/Snakefile
	mypy
	lint-imports

docs: .venv/.with-slurm
	$(VENV_PYTHON) docs/make_reference.py

benchmarks: .venv/.with-test
	$(VENV_PYTHON) benchmarks/run.py $(ARGS)

# Made afresh for a new Python. An attempt that failed or was interrupted doesn't count as done.
.venv/.made: .python-version
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Bakeoff needs Python 3.15 or later. Try: make PYTHON=python3.15")'
	@command -v $(CC) >/dev/null || { echo "Bakeoff needs a C compiler to install Snakemake, and there is no $(CC). On Debian: apt install build-essential" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	@touch $@

.venv/.with-%: pyproject.toml envs/constraints.txt .venv/.made
	@echo "Installing Bakeoff and its libraries into .venv. This takes a few minutes, once."
	@$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check \
		--constraint envs/constraints.txt --editable '.[$*]'
	@$(VENV_PYTHON) -m compileall -q workflow/bakeoff
	@touch $@
