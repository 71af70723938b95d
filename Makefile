# docs/contributing/development.md describes these targets and variables.
BUILD_TYPE ?= Release
JOBS ?= $(shell nproc)
FILES ?=
ARGS ?=
FUZZ_SECONDS ?= 600

BUILD_DIR := build/$(shell echo $(BUILD_TYPE) | tr A-Z a-z)
VENV := build/venv
PYTEST := SKBUILD_CMAKE_BUILD_TYPE=$(BUILD_TYPE) $(VENV)/bin/pytest

# $(call compile,with unit tests?,programs). All build types link into build/bin, and Ninja
# would take another type's program for its own, so the programs are linked every time.
define compile
cmake -B $(BUILD_DIR) -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) \
  -DLAKANA_PREFIX="$(CURDIR)/build" -DLAKANA_TESTS=$(1)
@rm -f $(addprefix build/bin/,$(2))
ninja -C $(BUILD_DIR) -j $(JOBS) $(2)
endef

# $(call compile_with,sanitizer,programs), into build/SANITIZER/bin.
define compile_with
@scripts/setup.sh build test sanitize
cmake -B build/$(1) -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_COMPILER=clang++-19 -DLAKANA_SANITIZE=$(1)
ninja -C build/$(1) -j $(JOBS) $(2)
endef

.PHONY: build test test-fast test-spark test-rest-kit soak soak-refresh sanitize fuzz snapshots freeze
.PHONY: dist test-dist lint format demo bench venv clean
.NOTPARALLEL:

build:
	@scripts/setup.sh build
	$(call compile,OFF,lakana)

test: venv
	@scripts/setup.sh build test
	$(call compile,ON,lakana unit_tests)
	build/bin/unit_tests --gtest_brief=1
	$(PYTEST) -n $(JOBS) $(ARGS)

test-fast: venv
	@scripts/setup.sh build test
	$(call compile,ON,lakana unit_tests)
	build/bin/unit_tests --gtest_brief=1
	$(PYTEST) -n $(JOBS) tests/test_cases.py::test_case $(ARGS)

# In one process, so that all share one cluster.
test-spark: build venv
	@scripts/setup.sh test spark
	$(PYTEST) tests/spark $(ARGS)

test-rest-kit: build venv
	@scripts/setup.sh spark
	$(PYTEST) tests/rest_kit/kit.py $(ARGS)

dist:
	@scripts/setup.sh build
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) python3 scripts/dist.py

test-dist: dist venv
	@scripts/setup.sh test dist
	$(PYTEST) tests/dist $(ARGS)

soak: build venv
	@scripts/setup.sh test
	$(PYTEST) tests/faults/test_soak.py --capture=no --soak-faults=500 $(ARGS)

soak-refresh: build venv
	$(PYTEST) tests/refresh/test_equals_rebuild.py --capture=no --refreshes=100000 $(ARGS)

sanitize:
	$(call compile_with,address,unit_tests)
	scripts/sanitize.sh build/address build/address/bin/unit_tests --gtest_brief=1
	$(call compile_with,thread,unit_tests)
	scripts/sanitize.sh build/thread build/thread/bin/unit_tests --gtest_brief=1

fuzz:
	$(call compile_with,address,fuzz)
	JOBS=$(JOBS) scripts/sanitize.sh build/address scripts/fuzz.sh $(FUZZ_SECONDS) $(ARGS)

snapshots: build venv
	$(PYTEST) -n $(JOBS) tests/test_cases.py tests/manual/test_manual.py tests/manual/test_played_pages.py \
	  tests/serving/test_openapi.py --update $(ARGS)

freeze: build venv
	@scripts/setup.sh test
	$(PYTEST) tests/releases/freeze.py $(ARGS)

lint: venv
	@scripts/setup.sh
	@JOBS=$(JOBS) scripts/lint.sh $(FILES)

format: venv
	@scripts/setup.sh lint
	@scripts/lint.sh --fix $(FILES)

demo: build
	@scripts/demo.sh

bench: build venv
	@scripts/setup.sh spark
	$(call compile,OFF,bench_authorization)
	build/bin/bench_authorization
	$(VENV)/bin/python -m bench $(ARGS)

venv: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	@scripts/setup.sh build
	uv=$$(scripts/fetch-uv.sh) && "$$uv" venv --quiet --allow-existing --no-project $(VENV) && \
	  "$$uv" pip install --quiet --python $(VENV) --group dev
	@touch $@

clean:
	rm -rf build
