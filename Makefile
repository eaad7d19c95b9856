PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint install browser benchmark demos schemas constraints

run: install
	$(BIN)/decision-explorer serve $(ARGS)

test: lint browser
	$(BIN)/python -m pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# The browser tests use Chromium from the PATH, from Debian, or else Playwright's own build.
browser: install
	@command -v "$${EXPLORER_BROWSER:-chromium}" || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium fonts-dejavu-core; } \
	|| $(BIN)/playwright install chromium

benchmark: browser
	$(BIN)/python -m benchmarks $(ARGS)

demos: install
	$(BIN)/python data/make_demos.py

schemas: install
	$(BIN)/python -m explorer.schemas

# Pins what .venv now holds. A local build tag such as +cpu is dropped, so that the pin installs anywhere.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+[a-z0-9]*$$//' > constraints.txt
