# Every target sets up .venv itself. Results go to results/runs, which git ignores.
PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
RUNS := results/runs
REFERENCE := results/reference
# --replace keeps the earlier outputs, and every cell that an edited spec still shares.
RUN := $(BIN)/auf-bench run --replace $(if $(JOBS),--jobs $(JOBS))

PAPER := table1 bank-case sensitivity consistency surrogate graphs nhanes-validation scalability
OURS := stress pitfalls calibration learning ablation objectives
SEQUENTIAL := stages rounds no-graph

.PHONY: help quick test test-lowest lint gate gate-reference reproduce tuning studies sequential publish speed speed-peer
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1	\2/p' Makefile | expand -t 16

.venv/has-base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/has-dev .venv/has-peer: .venv/has-%: .venv/has-base
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

run-%: .venv/has-base
	$(RUN) $*

quick: run-quick ## A first experiment, in under a minute

test: .venv/has-dev ## The test suite
	$(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 8

# uv reads the bounds from pyproject.toml. TESTS=tests/runner runs only those.
test-lowest: .venv/has-dev ## The test suite at the lowest declared versions
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[test]'
	$(LOWEST)/bin/python -m pytest --quiet $(or $(TESTS),--numprocesses auto --maxprocesses 8)

lint: .venv/has-dev ## ruff on all code, and strict mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gate: .venv/has-base ## Fail if a method does worse than in .ci/reference
	$(RUN) .ci/gate.yaml
	$(BIN)/auf-bench check $(RUNS)/gate --against .ci/reference

gate-reference: .venv/has-base ## Accept the gate's present results as its reference
	$(RUN) .ci/gate.yaml
	cp $(RUNS)/gate/results.csv .ci/reference/

reproduce: $(PAPER:%=run-%) ## The paper's table and studies; resumes if stopped

tuning: run-tuning ## The search behind tuned cme

studies: $(OURS:%=run-%) ## Our own studies of cme-chain

sequential: $(SEQUENTIAL:%=run-%) ## Stages, rounds and unknown graphs, against their papers

publish: ## Copy the tables and figures of finished runs to results/reference
	@set -e; for name in $(PAPER) tuning $(OURS) $(SEQUENTIAL); do \
	  from=$(RUNS)/$$name; to=$(REFERENCE)/$$name; \
	  if [ ! -f $$from/summary.md ]; then echo "$$name: not run, so left as it is"; continue; fi; \
	  rm -rf $$to; mkdir -p $$to/figures; \
	  for file in manifest.json results.csv summary.md summary.csv summary.tex published.md published.csv; do \
	    if [ -f $$from/$$file ]; then cp $$from/$$file $$to/; fi; \
	  done; \
	  cp $$from/figures/*.png $$to/figures/; \
	  echo "$$name: published"; \
	done

speed: .venv/has-peer ## Time every command and method, and the authors' package (needs 6 GB)
	$(BIN)/python -m auf_bench.speed

speed-peer: .venv/has-peer ## Only the comparison with the authors' package
	$(BIN)/python -m auf_bench.speed peer
