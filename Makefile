PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test test-slow check translations

demo: .venv/.installed
	$(BIN)/signoff demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto -m 'not slow' $(TESTS)

test-slow: .venv/.installed-dev
	$(BIN)/pytest -q -n auto -m slow $(TESTS)

check: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy hatch_build.py
	$(BIN)/lint-imports

translations: .venv/.installed-dev
	$(BIN)/pybabel -q extract -k plural:1,2 --no-location -o .venv/messages.pot bot flows
	$(BIN)/pybabel -q update -l pl --no-wrap --no-fuzzy-matching --ignore-obsolete --ignore-pot-creation-date \
		-i .venv/messages.pot -o bot/locales/pl.po

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml hatch_build.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/.installed-dev: pyproject.toml hatch_build.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev,postgres]'
	touch $@ .venv/.installed
