# Short names for the presets in CMakePresets.json. Each target first installs what it lacks, and says what.
#
#   make demo                 run kernels on the best device, and write mandelbrot.png
#   make test                 build all but the benchmarks in build/release, and run the tests
#   make wheel                build the Python package into build/wheels, and test it as pip installs it
#   make fuzz                 run random kernels on every device; FUZZ_FLAGS go to the program
#   make hip                  compile every suite with hipRTC, and run them all on an AMD card if there is one
#   make exhaustive           try the math functions on every f32, which takes hours of processor time
#   make bench                run the benchmarks, and write bench.json and a chart, bench.svg, in build/release
#   make compare-gpt2         compare the GPT-2 example with transformers, on DEVICES; fetches MODEL and PyTorch
#   make install PREFIX=DIR   install the command, and the library for find_package(cubelet) and pkg-config
#   make lint [FILES="..."]   run the formatters and linters
#   make sanitize             run the tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   make sanitize-quick       run the quicker part of those
#   make tsan                 run the runtime's tests under ThreadSanitizer
#
# SETUP=true installs nothing. CMAKE_FLAGS and CTEST_FLAGS go to those programs.

PREFIX ?= /usr/local
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
SETUP ?= scripts/setup.sh
MODEL ?= openai-community/gpt2
DEVICES ?= cpu vulkan webgpu
FUZZ_FLAGS ?= --count 2000
# Ubuntu has Chromium only as a snap, so there the tests that need it run if it is installed.
BROWSER_GROUP = $(shell grep -qsx ID=debian /etc/os-release && echo browser)
# A machine with ROCm uses that. Others get its headers and its compiler, which exist only for x86-64.
HIP_GROUP = $(if $(ROCM_PATH)$(wildcard /opt/rocm),,$(if $(filter x86_64,$(shell uname -m)),hip))
DEMOS = gelu reduction nbody mandelbrot

# $(call build,PRESET,TARGETS)
define build
cmake --preset $(1) $(CMAKE_FLAGS)
cmake --build --preset $(1) --parallel $(JOBS) --target $(2)
endef

.PHONY: demo test wheel hip fuzz exhaustive bench compare-gpt2 install lint sanitize sanitize-quick tsan
.NOTPARALLEL:

# Without it, as in a container, Mesa prints a harmless error each time that its GPUs are listed.
demo bench compare-gpt2: export XDG_RUNTIME_DIR ?= $(CURDIR)/build

demo:
	@$(SETUP) build
	$(call build,release,$(DEMOS))
	@for demo in $(DEMOS); do build/release/bin/$$demo || exit; done

test:
	@$(SETUP) build test $(BROWSER_GROUP) $(HIP_GROUP)
	$(call build,release,all)
	ctest --preset release --parallel $(JOBS) $(CTEST_FLAGS)

wheel:
	@$(SETUP) build test
	tests/python/wheel.sh build/wheels

hip:
	@$(SETUP) build test $(HIP_GROUP)
	$(call build,release,all)
	ctest --preset release --parallel $(JOBS) --build-config Hip --tests-regex 'hip|gfx' $(CTEST_FLAGS)

fuzz:
	@$(SETUP) build test
	$(call build,release,fuzz)
	build/release/bin/fuzz --threads $(JOBS) $(FUZZ_FLAGS)

exhaustive:
	@$(SETUP) build test
	$(call build,release,math_exhaustive_tests)
	build/release/bin/math_exhaustive_tests --gtest_brief=1

bench:
	@$(SETUP) build bench
	$(call build,release,bench)
	python3 bench/chart.py build/release/bench.json build/release/bench.svg

compare-gpt2:
	@$(SETUP) build test transformers
	$(call build,release,gpt2_side)
	examples/gpt2/fetch.sh $(MODEL) build/models/$(MODEL)
	build/venv/bin/python bench/gpt2/compare.py build/release/bin/gpt2_side build/models/$(MODEL) $(DEVICES)

# Of the shells, only bash expands the tilde in PREFIX=~/x.
install:
	@$(SETUP) build
	$(call build,release,cubelet_installed)
	cmake --install build/release --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

lint:
	@$(SETUP) build test bench lint
	$(call build,lint,cubelet_generated)
	build/venv/bin/python scripts/lint.py --jobs $(JOBS) $(FILES)

sanitize:
	@$(SETUP) build test sanitize
	$(call build,sanitize,all)
	ctest --preset sanitize --parallel $(JOBS) $(CTEST_FLAGS)

sanitize-quick:
	@$(SETUP) build test sanitize
	$(call build,sanitize,test_programs)
	ctest --preset sanitize-quick --parallel $(JOBS) $(CTEST_FLAGS)

tsan:
	@$(SETUP) build test sanitize
	$(call build,tsan,runtime_tests streams_tests store_tests autotune_tests profile_tests)
	ctest --preset tsan --parallel $(JOBS) $(CTEST_FLAGS)
