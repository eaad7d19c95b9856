PYTHON ?= python3
BIN := .venv/bin
# Where PyTorch keeps its CPU builds. Left empty, torch comes from pip's usual index.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
PIP := $(BIN)/python -m pip install

.PHONY: run test quick lint install browser openssh llama makers benchmark demos schemas docs constraints

run: install
	$(BIN)/decision-explorer serve $(ARGS)

test: lint browser openssh llama makers
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# For use between commits: without the browser, servers, models and builds.
quick: lint
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m 'not slow' $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -z '$(TORCH_INDEX)' \
	|| $(PIP) --constraint constraints.txt --no-deps --retries 0 --timeout 10 --index-url '$(TORCH_INDEX)' torch \
	|| echo "PyTorch's CPU build is not to be had. On Linux, the usual one brings several GB of GPU libraries."
	$(PIP) --constraint constraints.txt --editable '.[dev]' \
	|| { echo 'The tested versions cannot be installed here, so pip picks others.'; $(PIP) --editable '.[dev]'; }
	touch $@

# The browser tests use Chromium from the PATH, from Debian, or else Playwright's own build.
browser: install
	@command -v "$${EXPLORER_BROWSER:-chromium}" || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium fonts-dejavu-core; } \
	|| $(BIN)/playwright install chromium

# Reports are signed by ssh-keygen.
openssh:
	@command -v ssh-keygen || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq openssh-client; }

# One test and one benchmark use a real llama.cpp server. They are skipped where it is not to be had.
llama: install
	@command -v llama-server || test -x .venv/llama/bin/llama-server \
	|| { command -v micromamba && micromamba create -q -y -p '$(CURDIR)/.venv/llama' -c conda-forge llama.cpp; } \
	|| echo 'Neither llama-server nor micromamba is at hand, so the test on llama.cpp is skipped.'

# The packages that write real logs for the tests. Their pins clash with ours, so they are kept apart.
makers: .venv/makers/installed .venv/makers/agents/installed

.venv/makers/installed: tests/makers/requirements.txt | install
	$(PYTHON) -m venv .venv/makers
	.venv/makers/bin/python -m pip install --quiet --requirement $< && touch $@ \
	|| echo 'These packages cannot be installed here, so the tests on their logs are skipped.'

# Codex, Claude Code and axe-core come from npm, and npm from conda-forge where the machine has none.
.venv/makers/agents/installed: tests/makers/package.json | install
	mkdir -p $(@D) && cp $< $(@D)
	@command -v npm || test -x .venv/node/bin/npm \
	|| { command -v micromamba && micromamba create -q -y -p '$(CURDIR)/.venv/node' -c conda-forge nodejs; } || true
	PATH="$$PATH:$(CURDIR)/.venv/node/bin" npm install --prefix $(@D) --silent --no-audit --no-fund && touch $@ \
	|| echo 'Codex and Claude Code cannot be installed here, so the tests that run them are skipped.'

benchmark: browser llama
	$(BIN)/python -m benchmarks $(ARGS)

demos: install
	$(BIN)/python data/make_demos.py
	$(BIN)/python data/make_table_demo.py
	$(BIN)/python data/make_coding_demo.py

schemas: install
	$(BIN)/python schemas/generate.py

docs: install
	$(BIN)/python docs/limits_tables.py

# Pins what .venv now holds. A local build tag such as +cpu is dropped, so that the pin installs anywhere.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+[a-z0-9]*$$//' > constraints.txt
