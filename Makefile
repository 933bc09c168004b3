# Each target sets up what it needs, in .venv. Pass options with ARGS: make run ARGS="--model off"

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$p -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed
INSTALLERS := .venv/installers

.PHONY: run test test-quick lint format install installers test-model test-agents bench wheel-check client-check constraints

run: $(INSTALLED)
	@$(BIN)/decisis serve $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest -n auto $(ARGS)

# Only the tests that need no real daemon, client, model or browser.
test-quick: $(INSTALLED)
	$(BIN)/python -m pytest -n auto --quick $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

install: $(INSTALLED)

# Downloads SmolLM2-135M (260 MB) for the tests that drive a real Ollama. Needs `ollama` on PATH.
test-model: $(INSTALLED)
	$(BIN)/python -m tests.support.real_ollama

# Installs the agents' real clients (1.4 GB) for the tests that drive them. Needs `npm`; those tests need `tmux`.
test-agents: $(INSTALLED)
	$(BIN)/python -m tests.support.agent_clients

# Times the daemon against its targets; see docs/measuring.md. For one part: make bench ARGS=latency
bench: $(INSTALLED) installers
	PATH="$(CURDIR)/$(INSTALLERS)/bin:$$PATH" $(BIN)/python -m tests.benchmarks.daemon_speed $(ARGS)

# Builds the wheel, installs it and a git URL with pipx and uv in a temporary folder, and uses each. ARGS="--help"
wheel-check: $(INSTALLED) installers
	PATH="$(CURDIR)/$(INSTALLERS)/bin:$$PATH" $(BIN)/python -m tests.shipping.wheel_check $(ARGS)

# Installs the client in a temporary folder, and runs the README's lines for an agent of your own.
client-check: $(INSTALLED) installers
	PATH="$(CURDIR)/$(INSTALLERS)/bin:$$PATH" $(BIN)/python -m tests.shipping.client_check

installers: $(INSTALLERS)/bin/pipx

$(INSTALLERS)/bin/pipx: | $(INSTALLED)
	$(BIN)/python -m venv $(INSTALLERS)
	$(INSTALLERS)/bin/python -m pip install --quiet --disable-pip-version-check pipx uv

# Pins what is installed now. Run it after changing the dependencies.
constraints: $(INSTALLED)
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(INSTALLED): pyproject.toml client/pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "Decisis needs Python 3.11 or later. Name one: make PYTHON=/path/to/python"; exit 1; }
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing Decisis and its dependencies into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]' -e ./client
	@touch $@
