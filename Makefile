PYTHON ?= python3
BIN := .venv/bin
# Each process takes whole files, since the tests of a file share a browser or a server. Many
# tests wait for those, so three processes suit even two cores.
PARALLEL ?= --numprocesses 3 --dist loadfile --no-loadscope-reorder
# Containers often set this, and each process that a test starts would compile all the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-postgres lint messages

demo: .venv/installed
	$(BIN)/python manage.py demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(PARALLEL) $(PYTEST_ARGS)

# The tests that depend on the database's engine, on a PostgreSQL of their own.
ON_POSTGRES := tests/analysis/test_studies.py \
	$(patsubst %,tests/surveys/test_%.py,assignment breaker chat_rows chat_socket chat_thread \
		earlier_reading effects model_costs outages pairs sitting steps_and_marks storable_text \
		stored_steps tally tasks transcripts waiting_room wizard) \
	$(patsubst %,tests/surveys/recruiting/test_%.py,books by_hand erasure many_payments posting \
		stopping waves) \
	$(patsubst %,tests/evalsite/test_%.py,background backup console_data console_privacy \
		console_recruiting console_report console_steps old_data rehearse roles rush security)

test-postgres: .venv/installed-dev
	$(BIN)/python -m tests.on_postgres -p no:cacheprovider -k 'not 125_fed' $(PYTEST_ARGS) $(ON_POSTGRES)

# Run it after changing a text that workers read, and again after translating that text.
messages: .venv/installed-dev
	$(BIN)/python -m tests.catalogues

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	EVALSITE_HOME=$$(mktemp -d) $(BIN)/python manage.py makemigrations --check --dry-run

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	touch $@

# Most modules of the extras are never imported, so compiling them all would waste a minute.
.venv/installed-dev: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --requirement requirements.txt --editable .
	touch $@ .venv/installed
