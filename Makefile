# Each target sets the machine up first (scripts/setup.sh). A plain CMake build needs none of this.

# The preset `release` builds with the system's compiler, and `conda` with conda-forge's, which needs no root.
CAN_USE_APT := $(shell command -v apt-get > /dev/null && id --groups --name | grep --word-regexp -e root -e sudo)
NEEDS_APT := $(filter fuzz test-sanitized test-full lint format,$(MAKECMDGOALS))
PORTABLE_PRESET := $(if $(shell command -v micromamba),conda,release)
PRESET ?= $(if $(CAN_USE_APT)$(NEEDS_APT),release,$(PORTABLE_PRESET))
export PRESET
BUILD := build/$(PRESET)
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 3
PREFIX ?= /usr/local

ifneq ($(PRESET),release)
export PATH := $(CURDIR)/.deps/conda/bin:$(PATH):$(CURDIR)/.deps/shells/bin
endif

.PHONY: all configure product demo wheel wheel-aarch64 pack test test-aarch64 fuzz test-sanitized test-full test-gpu bench
.PHONY: lint format install clean

# `env` finds the tools, because make before 4.4 would search the PATH that it started with.
all:
	@scripts/setup.sh --test
	env cmake --preset $(PRESET)
	env cmake --build --preset $(PRESET) --parallel $(JOBS)

configure:
	@scripts/setup.sh
	env cmake --preset $(PRESET)

product: configure
	env cmake --build --preset $(PRESET) --parallel $(JOBS) --target nanscope_product

demo: product
	@scripts/demo.sh $(BUILD)

wheel:
	@$(MAKE) --no-print-directory PRESET=$(PORTABLE_PRESET) pack

wheel-aarch64:
	@$(MAKE) --no-print-directory PRESET=aarch64 pack

PACKING_release := build/wheels
PACKING_conda := build/wheels manylinux_2_28_$(shell uname -m)
PACKING_aarch64 := build/wheels-aarch64  # auditwheel takes no platform but its own machine's, so it finds the tag.
pack: product
	scripts/make_wheel.sh $(BUILD) $(PACKING_$(PRESET))

test: all
	env ctest --preset $(PRESET) --parallel $(JOBS)
ifeq ($(PRESET),conda)
	@echo "The page's tests in a browser were left out, since conda-forge has no Chromium."
endif

test-aarch64:
	@PRESET=aarch64 scripts/setup.sh --test
	@$(MAKE) --no-print-directory PRESET=aarch64 configure
	@PATH=$(CURDIR)/.deps/conda/bin:$$PATH JOBS=$(JOBS) scripts/test_aarch64.sh

fuzz: all
	cmake --preset sanitize
	cmake --build --preset sanitize --parallel $(JOBS) --target fuzz
	tests/fuzz/run.py build/sanitize/tests/fuzz/fuzz $(BUILD)/cubins --seconds $(FUZZ_SECONDS) --jobs $(JOBS)

test-sanitized: all
	@JOBS=$(JOBS) scripts/sanitize.sh

test-full: all test-sanitized
	ctest --preset full --parallel $(JOBS)
	@$(MAKE) --no-print-directory test-aarch64

test-gpu: all
	env ctest --test-dir $(BUILD) --output-on-failure --label-regex gpu

bench: product
	bench/run.py $(BUILD)/bin/nanscope

lint: configure
	@scripts/setup.sh --lint
	@JOBS=$(JOBS) scripts/lint.sh $(BUILD)

format:
	@scripts/setup.sh --lint
	@scripts/lint.sh --fix-format

install: product
	env cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf build
