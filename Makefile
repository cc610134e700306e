PYTHON ?= python3
PORT ?= 8000
DATA ?= ../shared/data
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: install run test test-slow test-services test-authors test-floors test-full-size test-gpu format lint lock bench bench-lite bench-load lite

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --requirement requirements-dev.txt
	touch $@

run: install
	exec $(BIN)/editrank serve --port $(PORT)

test: .venv/installed-dev
	$(PYTEST) -m "not slow and not weights and not authors" $(ARGS)

test-slow: .venv/installed-dev
	$(PYTEST) -m "slow or weights" $(ARGS)

# It needs GitHub, or AUTHORS_PROMPTS=FOLDER with copies named gedit.py, unicbench.py and ineditbench.py.
test-authors: .venv/installed-dev
	$(BIN)/pytest -m authors $(ARGS)

# The quick tests, with the lowest version of each dependency that pyproject.toml allows. It installs a second torch.
test-floors: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --resolution lowest-direct pyproject.toml --output-file .venv/floors.txt
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/floors
	$(BIN)/uv pip install --quiet --python .venv/floors --constraint .venv/floors.txt --editable . --group dev
	.venv/floors/bin/pytest --numprocesses 2 --dist worksteal -m "not slow and not weights and not authors" $(ARGS)

# Qwen3-VL-4B with an adapter, through the browser. It takes 10 GB of disk and 12 GB of memory, and is not part of CI.
test-full-size: .venv/installed-dev
	$(BIN)/python -m tests.full_size $(ARGS)

# PostgreSQL comes from the system. As root its server runs as `nobody`, who may not reach this folder.
.services/installed:
	micromamba create --yes --quiet --prefix $(CURDIR)/.services --channel conda-forge redis-server seaweedfs docker-compose caddy
	touch $@

# ON=tests runs every test that touches the database.
ON ?= tests/faults tests/judging/queue $(addprefix tests/leaderboard/,project uploads api/test_flow.py api/test_tus.py \
	boards/test_boards.py challenges/test_challenge.py challenges/test_organisers.py curation/test_benchmark_privacy.py \
	curation/test_drafts_and_freezing.py curation/test_proposals.py entries/test_completing_baselines.py entries/test_entries.py \
	entries/test_storage_quota.py entries/test_visibility.py operations/test_backup.py operations/test_clean_up.py \
	operations/test_upgrade.py votes/test_voting.py api/test_workers.py challenges/test_voiding.py \
	boards/test_second_judges.py entries/test_overlaps.py)

test-services: .venv/installed-dev .services/installed
	TEST_SERVICES=1 $(PYTEST) -m "not weights and not authors" $(ON) $(ARGS)

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIN)/djlint templates --reformat --quiet || $(BIN)/djlint templates --check  # it exits with 1 when it changes a file

# The checks load the settings, so they get a data folder of their own.
lint: export EDITRANK_DATA := $(CURDIR)/.venv/lint-data
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint templates --check --lint
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/editrank makemigrations --check --dry-run

lock: .venv/installed-dev
	$(LOCK) pyproject.toml --output-file requirements.txt
	$(LOCK) pyproject.toml --constraint requirements.txt --excludes docker/web-excludes.txt --output-file requirements-web.txt
	$(LOCK) --group dev --constraint requirements.txt --output-file requirements-dev.txt

# These two also run on a GPU machine that has only a Python with torch: they install nothing if .venv is absent.
ANY_PYTHON := $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))

test-gpu:
	$(ANY_PYTHON) -m pytest tests/engine -m "not weights" $(ARGS)

# PEER="URL ..." compares with running servers instead: vLLM, whose address ends in /v1, or llama.cpp.
bench:
	$(ANY_PYTHON) -m $(if $(PEER),tests.perf.peer_speed $(PEER),tests.perf.judge_speed) $(ARGS)

bench-lite: .venv/installed-dev
	$(BIN)/python -m tests.perf.score_speed $(ARGS)

bench-load: .venv/installed-dev
	$(BIN)/python -m tests.perf.load $(ARGS)

# Rebuilds the head that ships with lite, and its report card. People's ratings are only measured against.
lite: install
	$(BIN)/editrank distill lite $(DATA)/picabench/model-labelled.csv $(DATA)/magicbrush/model-labelled.csv \
		--measure $(DATA)/magicbrush/ratings.csv --held-out 16 --name lite --out editrank/judges/lite/shipped
