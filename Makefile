# Each target does its own set-up. It needs Rust and Python 3.11.

PYTHON ?= $(shell command -v python3.11 || echo python3)
VENV ?= .venv
DEMO_VENV ?= .venv-demo
SQLFLUFF_VENV ?= .venv-sqlfluff
MATRIX ?= .venv-matrix
WORKERS ?= 2
SEED ?= 0

PINS := tests/requirements.txt
WHEELS := target/test-wheel
# The tests leave an example of each statement that they send to the double here, for test-sql.
STATEMENTS ?= target/statements
RECORDING = rm -f $(STATEMENTS)/*.jsonl && BRONZEGUARD_STATEMENTS=$(abspath $(STATEMENTS))
PYTEST = $(VENV)/bin/python -m pytest
# A few tests are far longer than the rest, so an idle worker takes over the queue of a busy one.
IN_PARALLEL = -n $(WORKERS) --dist worksteal
SOAK = PYTHONPATH=tests:python $(VENV)/bin/python -m schedules.soak

# $(call venv,DIR) makes an environment that has uv in it, unless there is one.
venv = test -x $(1)/bin/uv || { $(PYTHON) -m venv $(1) && $(1)/bin/python -m pip install --quiet uv; }
# $(call install,DIR) installs into it. Without byte code, dbt starts several times more slowly.
install = $(1)/bin/uv pip install --quiet --compile-bytecode --python $(1)/bin/python

.PHONY: help bench compare demo test test-long test-snowflake test-sql test-live test-matrix test-dbt2 soak lint lock environment binary wheel

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 18

demo: ## Install from this checkout, and play the story on DuckDB in demo/
	@$(call venv,$(DEMO_VENV))
	MATURIN_PEP517_ARGS="--profile dev" $(call install,$(DEMO_VENV)) \
		--constraint $(PINS) --reinstall-package bronzeguard ".[duckdb]"
	. $(DEMO_VENV)/bin/activate && bronzeguard demo demo
	@echo "Before that, put bronzeguard and dbt on your PATH: . $(DEMO_VENV)/bin/activate"

test: environment wheel ## The Rust tests, then the behaviour tests on DuckDB and the main ones on the Snowflake double
	cargo test --locked
	$(RECORDING) BRONZEGUARD_WHEELS=$(WHEELS) $(PYTEST) $(IN_PARALLEL) -m "not long"

test-long: environment binary ## The behaviour tests that `make test` leaves out for their length. CI runs both
	BRONZEGUARD_STATEMENTS=$(abspath $(STATEMENTS)) $(PYTEST) $(IN_PARALLEL) -m long

test-snowflake: environment binary ## Every test that can run on the Snowflake double, which is more than `make test` runs there
	$(RECORDING) $(PYTEST) $(IN_PARALLEL) --engine snowflake

test-sql: ## Parse, with sqlfluff, each statement that the last `make test` or `make test-snowflake` sent to the double
	@ls $(STATEMENTS)/*.jsonl >/dev/null 2>&1 || $(MAKE) --no-print-directory test-snowflake
	@$(call venv,$(SQLFLUFF_VENV))
	$(call install,$(SQLFLUFF_VENV)) --requirement tests/grammar/requirements.txt
	$(SQLFLUFF_VENV)/bin/python tests/grammar/parse.py $(STATEMENTS)

test-live: environment binary ## The behaviour tests on a real account, named by BRONZEGUARD_LIVE_* variables
	$(PYTEST) --engine live tests/warehouse/test_snowflake_assumptions.py
	$(PYTEST) $(IN_PARALLEL) --engine live --ignore tests/warehouse/test_snowflake_assumptions.py

test-matrix: test-dbt2 $(MATRIX)/1.10 $(MATRIX)/1.12 ## The core scenarios on each dbt version; needs micromamba
	ADBC_DRIVER_PATH=$(abspath $(MATRIX))/driver \
		$(VENV)/bin/python tests/matrix/run.py $(VENV) $(MATRIX)/1.10 $(MATRIX)/1.12 $(MATRIX)/2.0
	for version in 1.10 1.12 2.0; do \
		NO_TEST_SHORTCUTS=1 $(MATRIX)/$$version/bin/python -m pytest -q tests/cli/test_environment.py || exit; \
	done

test-dbt2: environment binary $(MATRIX)/driver/adbc_driver_snowflake.toml ## dbt 2 through `bronzeguard dbt` on the double: faults, the eight cases, 50 schedules
	$(PYTEST) $(IN_PARALLEL) --engine snowflake --wrapped $(MATRIX)/2.0/bin/dbt \
		tests/wrapper tests/end_to_end/test_the_eight.py tests/matrix/random_schedules.py

$(MATRIX)/%: tests/matrix/dbt-%.txt | environment
	$(VENV)/bin/uv venv --quiet --clear --python $(VENV)/bin/python $@
	$(VENV)/bin/uv pip install --quiet --compile-bytecode --python $@/bin/python --requirement $< pytest pyyaml \
		|| { rm -r $@; false; }

# dbt 2 would download a DuckDB driver. This tells it of one that is installed.
$(MATRIX)/driver/duckdb.toml:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge libduckdb=1.5.1
	printf '%s\n' 'manifest_version = 1' 'name = "DuckDB"' '[Driver]' 'entrypoint = "duckdb_adbc_init"' \
		"shared = \"$$(ls $(abspath $(@D))/lib/libduckdb.so $(abspath $(@D))/lib/libduckdb.dylib 2>/dev/null)\"" > $@

# And of a Snowflake driver. It comes second, as micromamba wants an empty folder.
$(MATRIX)/driver/adbc_driver_snowflake.toml: $(MATRIX)/2.0 $(MATRIX)/driver/duckdb.toml
	printf '%s\n' 'manifest_version = 1' 'name = "Snowflake"' '[Driver]' 'entrypoint = "SnowflakeDriverInit"' \
		"shared = \"$$(ls $(abspath $<)/lib/*/site-packages/adbc_driver_snowflake/libadbc_driver_snowflake.*)\"" > $@

bench: ## Measure speed and memory beside the alternatives; ONLY="read load" picks some
	@$(call venv,.venv-bench)
	$(call install,.venv-bench) --requirement $(PINS) dlt==1.31.0
	cargo build --locked --release
	PYTHONPATH=benches:tests .venv-bench/bin/python -m speed $(ONLY)

compare: environment binary ## Eight cases of lost or late data in dbt, SQLMesh and bronzeguard
	@$(call venv,.venv-sqlmesh)
	$(call install,.venv-sqlmesh) --requirement benches/compare/requirements.txt
	SQLMESH=$(abspath .venv-sqlmesh/bin/sqlmesh) PYTHONPATH=benches:tests:python $(VENV)/bin/python -m compare

soak: environment binary ## Thousands of random schedules of loads, runs and crashes; SEED picks the first
	$(MAKE) --no-print-directory --keep-going --jobs $(WORKERS) $(SOAK_SLICES)

# Each slice is a process of its own, so that the workers share them out.
SOAK_SLICES = $(foreach engine,duckdb snowflake,soak-deaths-$(engine) $(addprefix soak-$(engine)-,0 1 2 3 4))
soak-deaths-%:
	$(SOAK) $* --deaths
soak-duckdb-%:
	$(SOAK) duckdb --count 1000 --first-seed $$(($(SEED) + $* * 1000))
soak-snowflake-%:
	$(SOAK) snowflake --count 100 --first-seed $$(($(SEED) + $* * 100))

lint: environment ## Formatting, lints and types
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

lock: ## Pin the test environment again, from tests/requirements.in
	@$(call venv,$(VENV))
	$(VENV)/bin/uv pip compile --quiet --no-header --no-annotate --python-version 3.11 \
		tests/requirements.in --output-file $(PINS)
	$(VENV)/bin/uv pip compile --quiet --no-header --no-annotate --python-version 3.11 \
		benches/compare/requirements.in --output-file benches/compare/requirements.txt

environment:
	@$(call venv,$(VENV))
	@cmp -s $(PINS) $(VENV)/installed.txt || { echo "Installing $(PINS) in $(VENV)" \
		&& $(call install,$(VENV)) --requirement $(PINS) && cp $(PINS) $(VENV)/installed.txt; }

binary:
	cargo build --locked

wheel: environment binary
	rm -rf $(WHEELS)
	$(VENV)/bin/maturin build --quiet --locked --profile dev --out $(WHEELS)
