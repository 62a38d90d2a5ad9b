PYTHON ?= python3
FORMAT ?= png
STYLE ?= paper

# What a user types reaches the shell in variables, never as part of a command line.
TYPED := EXPERIMENT SET RUNS SEED WORKERS FORMAT STYLE ONLY
$(foreach name,$(TYPED),$(eval override $(name) := $$(value $(name))))
export $(TYPED)

# make would split such a name, or read a part of it as its own syntax.
MISNAMED := $(shell ls simulations | grep '[][ "$$%&*:;=?\|()\#'\''].*\.toml$$' | head -n 1)
$(if $(MISNAMED),$(error Rename "simulations/$(MISNAMED)" with only letters, digits, - and _))

BIN := .venv/bin
STUDIES := $(patsubst simulations/%.toml,%,$(wildcard simulations/*.toml))
SOURCES := $(shell find src -name '*.py' -o -name '*.mplstyle')
PAGE_SOURCES := $(wildcard src/selbias/lecture/interactive.*)
PAGES := figures/README.md $(if $(filter page-%,$(STUDIES)),figures/lecture.html)
SCRIPT := src/selbias/lecture/interactive.js
STAMPS := build/stamps/$(firstword $(filter png svg pdf,$(FORMAT)))-$(firstword $(filter paper slide,$(STYLE)))
OPTIONS := --format "$$FORMAT" --style "$$STYLE" $${WORKERS:+--workers "$$WORKERS"}

.PHONY: all slides help test test-floors test-page lint lint-page sweep bench clean always $(STUDIES)
.DELETE_ON_ERROR:
.NOTPARALLEL:  # One command uses every core already.

all: $(STAMPS)/all ## Set up .venv, run every study, draw figures/ (also FORMAT, STYLE, WORKERS)

slides: .venv/installed ## Write the lecture as a PDF deck and as single figures, into build/slides/ (also FORMAT)
	@grep -lE --null '^(lecture|advice) *=' simulations/*.toml | xargs -0 $(BIN)/selbias build --slides $(OPTIONS)

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile
	@printf '\nmake STUDY       Run just one of:\n'; printf '  %s\n' $(STUDIES)

test: .venv/group-test ## Run the tests
	$(BIN)/pytest -q -n auto

test-floors: build/floors/installed ## Run the tests that bear on libraries, at their oldest versions
	build/floors/bin/pytest -q -n auto $(AT_THE_FLOORS)

test-page: .venv/group-page ## Drive figures/lecture.html in a real browser (needs Chromium, or CHROMIUM=PATH)
	$(BIN)/pytest -q tests/page

lint: .venv/group-lint ## Check style, types and the directions of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-page: node_modules/installed ## Check the style and the types of the page's script (needs npm)
	node_modules/.bin/eslint $(SCRIPT)
	node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict --target es2022 --moduleDetection force $(SCRIPT)

sweep: .venv/installed ## Run EXPERIMENT=coin-flippers SET="n_models=2,20,200" (also RUNS, SEED, WORKERS, FORMAT)
	@set -f; $(BIN)/selbias run "$${EXPERIMENT:-coin-flippers}" $$SET $(OPTIONS) \
		$${RUNS:+--runs "$$RUNS"} $${SEED:+--seed "$$SEED"}

bench: .venv/group-bench ## Time selbias beside its peers (ONLY=coins runs one file of benchmarks/)
	@set -f; $(BIN)/python -m benchmarks $$ONLY

clean: ## Forget the studies' saved work, so that make starts from nothing; results/ stays
	rm -rf build figures/*/selbias-checkpoint.*

# make only marks the studies that are due. One command then runs them all, on one set of workers.
# It writes NAME.d, which makes a study due when its own code or data change or a figure is missing.
$(STAMPS)/%.due: simulations/%.toml $(SOURCES) .venv/installed
	@mkdir -p $(@D) && touch '$@'

-include $(wildcard $(STUDIES:%=$(STAMPS)/%.d))

DUE = $(patsubst $(STAMPS)/%.due,%,$(filter %.due,$?))
BUILD = $(BIN)/selbias build $(DUE:%='simulations/%.toml') --stamps $(STAMPS) $(OPTIONS)

DELETED := $(filter-out $(STUDIES:%=$(STAMPS)/%.due),$(wildcard $(STAMPS)/*.due))
MISSING := $(filter-out $(wildcard $(PAGES)),$(PAGES))

$(STAMPS)/all: $(STUDIES:%=$(STAMPS)/%.due) $(PAGE_SOURCES) $(if $(DELETED)$(MISSING),always)
	@$(BUILD) --gallery
	@rm -f $(DELETED:%='%')
	@touch $@ $(DUE:%='$(STAMPS)/%.done')

$(STUDIES): %: $(STAMPS)/%.done

$(STUDIES:%=$(STAMPS)/%.done): %.done: %.due
	@$(BUILD)
	@touch '$@'

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("selbias needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	@$(BIN)/python -m compileall -q src
	@touch $@

.venv/group-%: .venv/installed
	$(BIN)/pip install -q 'pip>=25.1'
	$(BIN)/pip install -q -c constraints.txt --group $*
	@touch $@

node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@

# Clusters, make and the manual rest on nothing that the other tests leave out.
AT_THE_FLOORS := --ignore tests/engine/test_cluster.py --ignore tests/test_make.py --ignore tests/test_docs.py

build/floors/installed: pyproject.toml floors.txt
	$(PYTHON) -m venv build/floors
	build/floors/bin/pip install -q 'pip>=25.1'
	build/floors/bin/pip install -q -c floors.txt -e . --group test
	@touch $@
