PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
LOWEST_TESTS := tests/cli/test_writing.py tests/cli/test_reading.py tests/cli/test_erasing.py \
	tests/daemon/embedding/test_model_files.py tests/daemon/embedding/test_onnx.py \
	tests/agents/test_mcp.py tests/agents/test_setup.py tests/agents/test_doctor.py tests/tui/test_browsing.py
# An editable install has no bytecode, and where Python may not write any, every command would compile it anew.
COMPILE := $(BIN)/python -m compileall -q shared daemon tui

.PHONY: run test test-lowest test-hosts test-hub soak soak-load soak-faults bench bench-hub lint docs

run: .venv/.installed
	@$(BIN)/tallboy

test: .venv/.installed-dev
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 8

# The command, the model, the MCP server and the dashboard, at the lowest versions that pyproject.toml allows.
test-lowest: .venv/.installed-dev
	$(BIN)/python -m uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/python -m uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
		--editable . --requirements pyproject.toml --extra dev
	$(LOWEST)/bin/pytest -q $(LOWEST_TESTS)

# `make -j2 soak` runs the two at once, in about half an hour on two cores.
soak: soak-load soak-faults

soak-load: .venv/.installed-dev
	$(BIN)/pytest -q -s -m soak tests/faults/test_load.py

soak-faults: .venv/.installed-dev
	$(BIN)/pytest -q -m soak --numprocesses auto --dist worksteal --ignore tests/faults/test_load.py

# About 25 minutes, on Linux. LOGS may name a copy of a home folder with real logs.
bench: .venv/.installed-dev
	$(BIN)/python -m tests.benchmarks.recording $(LOGS)
	$(BIN)/python -m tests.benchmarks.scale
	$(BIN)/python -m tests.benchmarks.erasure 10000 100000 1000000
	$(BIN)/python -m tests.benchmarks.exchange
	$(BIN)/python -m tests.benchmarks.auto_tunnel

HOSTS := claude codex gemini openclaw ollama qwen kimi continue opencode copilot hermes vibe openssh

# Needs Linux and micromamba. The hosts run with no network, so everything is fetched first.
test-hosts: .venv/.installed-dev $(HOSTS:%=.hosts/%/.installed)
	$(BIN)/python -c 'from tallboy_daemon.embedding import model_files; model_files.obtain(None, lambda _: None)'
	$(BIN)/python -m tests.hosts.isolation $(BIN)/pytest -q -m hosts tests/hosts

test-hub: .venv/.installed-dev .hosts/postgres/.installed
	$(BIN)/pytest -q -m hub --numprocesses 2 tests/hub

# At 100,000 drawers and at a million.
bench-hub: .venv/.installed-dev .hosts/postgres/.installed
	$(BIN)/python -m tests.benchmarks.hub 100000 1000000

docs: .venv/.installed-dev
	$(BIN)/python -m tallboy.reference docs/api.md
	$(BIN)/python -m tallboy_cli.reference > docs/commands.md

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@$(COMPILE)
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@$(COMPILE)
	@touch $@ .venv/.installed

.hosts/node/.installed:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge nodejs=24
	@touch $@

.hosts/openssh/.installed:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge 'openssh>=9.8'
	@touch $@

.hosts/postgres/.installed: | .venv/.installed-dev
	@command -v micromamba >/dev/null || { echo "The hub's tests install PostgreSQL and pgvector with micromamba," \
		"which is missing. Install it: https://mamba.readthedocs.io" >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$$($(BIN)/python -m tests.support.postgres)" \
		--channel conda-forge postgresql=18 'pgvector>=0.8'
	@touch $@

.hosts/ollama/.installed: | .venv/.installed-dev
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge 'ollama=0.24=cpu*'
	$(BIN)/python -m tests.hosts.ollama_model .hosts/ollama-model
	@touch $@

PACKAGE_openclaw := openclaw@2026.9.6
PACKAGE_claude := @anthropic-ai/claude-code@2.1.358
PACKAGE_codex := @openai/codex@0.177.3
PACKAGE_gemini := @google/gemini-cli@0.72.0
PACKAGE_qwen := @qwen-code/qwen-code@0.24.4
PACKAGE_kimi := @moonshot-ai/kimi-code@2.1.0
PACKAGE_continue := @continuedev/cli@1.5.47
PACKAGE_opencode := opencode-ai@1.19.5
PACKAGE_copilot := @github/copilot@1.0.102
PACKAGE_hermes := hermes-agent[mcp]==0.19.0
PACKAGE_vibe := mistral-vibe==3.0.2

.hosts/hermes/.installed .hosts/vibe/.installed: | .venv/.installed-dev
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.12
	$(BIN)/python -m uv pip install --quiet --python $(@D) '$(PACKAGE_$(notdir $(@D)))'
	@touch $@

.hosts/%/.installed: | .hosts/node/.installed
	PATH="$(CURDIR)/.hosts/node/bin:$$PATH" npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund $(PACKAGE_$*)
	@touch $@
