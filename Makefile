PYTHON ?= tests/faults tests/judging/queue $(addprefix tests/leaderboard/,project uploads api/test_flow.py api/test_tus.py \
	boards/test_boards.py challenges/test_challenge.py challenges/test_organisers.py curation/test_benchmark_privacy.py \
	curation/test_drafts_and_freezing.py curation/test_proposals.py entries/test_completing_baselines.py entries/test_entries.py \
	entries/test_storage_quota.py entries/test_visibility.py operations/test_backup.py operations/test_clean_up.py \
	operations/test_upgrade.py votes/test_voting.py)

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

# PEER="URL ..." compares with running llama.cpp servers instead of the plain baseline.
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
