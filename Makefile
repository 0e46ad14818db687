ifeq ($(OS),Windows_NT)
$(error psychlab does not run on Windows itself. Run it in WSL (wsl --install), or with Docker)
endif

BIN := .venv/bin
NPM := npm --prefix frontend --silent
INSTALL := PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --only-binary :all: \
	--constraint constraints.txt --editable
PORT ?= 8000
# Some tests wait, so one process more than there are cores keeps them all busy.
IN_PARALLEL := --numprocesses=$(shell expr $$(getconf _NPROCESSORS_ONLN) + 1) --maxprocesses=8
ON_POSTGRESQL := tests/experiments tests/jobs \
	$(addprefix tests/deployment/test_,faults.py running_site.py bursts.py)

# The tests start Python hundreds of times, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE
# Huge pages for malloc. Page faults are slow in a virtual machine.
test test-fast: export GLIBC_TUNABLES := glibc.malloc.hugetlb=1

.PHONY: demo test test-fast test-in-process test-sqlite test-postgresql
.PHONY: setup setup-checks check bundle constraints

demo: setup
	@$(BIN)/python manage.py demo --port $(PORT)

test: setup-checks
	@$(MAKE) --no-print-directory --jobs=2 --output-sync test-sqlite check test-postgresql

# The checks, and every test that needs no browser, Blender or service.
test-fast: setup-checks
	@$(MAKE) --no-print-directory --jobs=2 --output-sync test-in-process check

test-in-process: setup-checks
	+$(BIN)/pytest $(IN_PARALLEL) -m "not slow" --ignore=tests/browser --ignore=tests/deployment

# The + lets its progress show. The others, which run beside it, are printed when they end.
test-sqlite: setup-checks
	+$(BIN)/pytest $(IN_PARALLEL)

test-postgresql: setup-checks
	TEST_DATABASE=postgresql $(BIN)/pytest $(ON_POSTGRESQL)

# Whatever this computer may lack comes before the long download. That is left to another make,
# since this one would not notice that .venv had been replaced.
setup:
	@scripts/create-venv
	@scripts/install-renderer $(BIN)/python
	@$(MAKE) --silent .venv/installed

setup-checks: setup frontend/node_modules/.package-lock.json
	@$(MAKE) --silent .venv/installed-dev
	@scripts/install-system-packages checks
	@scripts/install-test-programs

# Everything but pytest. The checks get a home of their own, so they never touch your data.
check: export PSYCHLAB_HOME := $(CURDIR)/build/home
check: setup-checks
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run
	$(NPM) run typecheck
	$(NPM) run lint
	$(NPM) test
	$(NPM) run build -- --outDir ../build/page --logLevel warn
	$(NPM) run build -- --outDir ../build/upload --logLevel warn --mode upload
	$(NPM) run build -- --outDir ../build/estimate --logLevel warn --mode estimate
	$(NPM) run build -- --outDir ../build/theme --logLevel warn --mode theme
	@diff -rq build/page experiments/static/experiments/page \
		&& diff -rq build/upload stimuli/static/stimuli/upload \
		&& diff -rq build/estimate experiments/static/experiments/estimate \
		&& diff -rq build/theme psychlab/static/psychlab/theme \
		|| { echo "The committed bundle is out of date: run make bundle."; exit 1; }

bundle: frontend/node_modules/.package-lock.json
	$(NPM) run build
	$(NPM) run build -- --mode upload
	$(NPM) run build -- --mode estimate
	$(NPM) run build -- --mode theme

# Records the versions now in .venv as the tested ones, except those that depend on the computer.
constraints: setup-checks
	@mkdir -p build
	grep '[#;]' constraints.txt > build/constraints.txt
	$(BIN)/pip list --format=freeze --exclude psychlab --exclude pip --exclude setuptools \
		$$(sed -n 's/^\(.*\)==[0-9.]*;.*/--exclude \1/p' constraints.txt) >> build/constraints.txt
	mv build/constraints.txt constraints.txt

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing psychlab's Python packages into .venv. They take up to 7 GB."
	$(INSTALL) '.[render,ml]'
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[render,ml,dev]'
	@touch $@

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	@command -v npm >/dev/null || scripts/install-system-packages node
	$(NPM) ci
