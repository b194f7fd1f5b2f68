# Each target first installs what it needs and the machine lacks; scripts/setup says what.

export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin

# One variable names an LLVM 22 outside /usr/lib/llvm-22; each crate reads its own.
ifdef MLIR_SYS_220_PREFIX
export TABLEGEN_220_PREFIX ?= $(MLIR_SYS_220_PREFIX)
export LLVM_SYS_221_PREFIX ?= $(MLIR_SYS_220_PREFIX)
export LIBCLANG_PATH ?= $(MLIR_SYS_220_PREFIX)/lib
endif

TARGET := $(or $(CARGO_TARGET_DIR),target)
PYTHON := .venv/bin/python
LATEST_PYTHON := .venv-latest/bin/python
EVERYTHING := --locked --workspace --all-features
# Has Python use the plugin of one of cargo's profiles.
with_plugin = PYTHONPATH=pjrt/python HLOOM_LIBRARY=$(abspath $(TARGET))/$1/libhloom_pjrt.so \
    HLOOM_GPT2=$(abspath $(TARGET))/$1/examples/gpt2

.PHONY: demo build runtime test test-runtime lint interop bench gpu-check toolchain rust python
.PHONY: plugin wheel interop-latest test-jax bench-jax clients latest latest-clients pjrt-header
.PHONY: bench-rivals bench-cliffs bench-sharding rivals mpi test-jax-suite suite test-torch torch
.NOTPARALLEL:

# Runs a small transformer that JAX exported, and times it.
demo: build
	@echo; echo "A transformer learns to reverse digits. Its loss, a prompt, and its answer:"
	$(TARGET)/release/hloom run examples/transformer.mlir
	@echo
	$(TARGET)/release/hloom bench examples/transformer.mlir

# Leaves hloom and hloom-opt in target/release.
build: toolchain
	cargo build --locked --release --bins

# Leaves in target/runtime a hloom that only runs artifacts. It needs no LLVM.
runtime: rust
	cargo build --locked --profile runtime --no-default-features

# Leaves the PJRT plugin, libhloom_pjrt.so, in target/release.
plugin: toolchain
	cargo build --locked --release --workspace --lib

# Leaves a wheel with the plugin and the commands in target/wheels.
ifneq ($(shell command -v micromamba),)
wheel: toolchain
	scripts/portable $(TARGET)/portable
	scripts/wheel $(TARGET)/portable/libhloom_pjrt.so $(TARGET)/wheels
else
wheel: plugin
	scripts/wheel $(TARGET)/release/libhloom_pjrt.so $(TARGET)/wheels
endif

# With HLOOM_CONFORMANCE set to the folder of StableHLO's conformance files, also runs those.
test: toolchain mpi
	cargo test $(EVERYTHING) --no-fail-fast
	$(if $(HLOOM_CONFORMANCE),cargo test $(EVERYTHING) --test hloom -- --ignored conformance)

# Builds the runtime alone, with LLVM out of its reach, and runs an artifact with it.
test-runtime: toolchain
	cargo test $(EVERYTHING) --test hloom --no-run
	$(TARGET)/debug/hloom compile examples/deploy.mlir -o $(TARGET)/deploy.hloom
	MLIR_SYS_220_PREFIX=/nonexistent \
	    cargo run --locked --no-default-features --example deploy $(TARGET)/deploy.hloom

lint: toolchain python
	cargo fmt --all --check
	cargo clippy $(EVERYTHING) --all-targets -- --deny warnings
	cargo clippy --locked --no-default-features --lib --bins --examples -- --deny warnings
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy

# The tests against the jaxlib of one Python: its headers, what it writes, and JAX on the plugin.
define against_jaxlib
HLOOM_JAXLIB_INCLUDE="$$($1 -c 'import jax.ffi; print(jax.ffi.include_dir())')" \
    cargo test $(EVERYTHING) --test hloom -- --ignored jaxlib
$1 scripts/compare_syntax.py $(TARGET)/debug/hloom-opt tests/passes/syntax \
    $(if $(HLOOM_CONFORMANCE),$(addprefix $(HLOOM_CONFORMANCE)/,syntax/valid.mlir dynamic))
$1 scripts/compare_vhlo.py $(TARGET)/debug/hloom-opt examples/transformer.mlir \
    $(addprefix tests/passes/,syntax expand simplify)
$1 scripts/compare_hlo.py $(TARGET)/debug/hloom --only coverage
$1 scripts/compare_shapes.py $(TARGET)/debug/hloom
cargo build $(EVERYTHING) --lib --example gpt2
$(call with_plugin,debug) $1 -m pytest pjrt/tests --quiet -m "not slow"
endef

# Those tests on the oldest JAX, PJRT's header, and the check of GPU code by ptxas and LLVM's tools.
interop: toolchain mpi python pjrt-header
	$(call against_jaxlib,$(PYTHON))
	$(PYTHON) scripts/check_gpu_code.py $(TARGET)/debug/hloom
	HLOOM_XLA_INCLUDE=$(abspath .venv/include) cargo test $(EVERYTHING) --lib -- --ignored header::

# Those tests on the latest JAX.
interop-latest: toolchain mpi latest
	$(call against_jaxlib,$(LATEST_PYTHON))

# All tests of the plugin, on both: the whole sweep, real libraries, and GPT-2 from the hub.
test-jax: toolchain mpi clients latest-clients
	cargo build --locked --release --workspace --lib --example gpt2
	$(call with_plugin,release) $(PYTHON) -m pytest pjrt/tests --quiet $(ARGS)
	$(call with_plugin,release) $(LATEST_PYTHON) -m pytest pjrt/tests --quiet $(ARGS)

# Runs JAX's own tests on hloom and on XLA. JAX names a checkout of the tag that .venv's JAX has.
test-jax-suite: plugin suite
	$(call with_plugin,release) $(PYTHON) scripts/jax_suite.py $(JAX) $(TARGET)/jax-suite $(ARGS)

# Takes a model of the Hugging Face hub from PyTorch to the runtime, and compares the results.
test-torch: build runtime torch
	HLOOM=$(abspath $(TARGET))/release/hloom HLOOM_RUNTIME=$(abspath $(TARGET))/runtime/hloom \
	    .venv-torch/bin/python -m pytest examples/torch --quiet

# Checks and times hloom against the latest XLA. Options go in ARGS, as in ARGS="--only softmax".
bench: build latest
	$(LATEST_PYTHON) bench/compare.py --hloom $(TARGET)/release/hloom $(ARGS)

# Times neural networks with frozen weights beside PyTorch, ONNX Runtime, OpenVINO and XLA.
bench-rivals: build rivals
	.venv-rivals/bin/python bench/rivals.py --hloom $(TARGET)/release/hloom \
	    --hloom-flags="--freeze {weights}" $(ARGS)

# Times the programs that easily fall off a cliff, and a thousand random ones, beside XLA.
bench-cliffs: build plugin latest
	$(LATEST_PYTHON) bench/compare.py --hloom $(TARGET)/release/hloom --workloads bench/cliffs.py
	$(call with_plugin,release) $(LATEST_PYTHON) bench/sweep.py $(ARGS)

# Compares sharded programs with XLA's: their collectives, memory and speed, in one process and in two.
bench-sharding: build plugin mpi latest
	$(call with_plugin,release) $(LATEST_PYTHON) bench/sharding.py --hloom $(TARGET)/release/hloom $(ARGS)

# Times real libraries and JAX's eager mode on the plugin and on XLA.
bench-jax: plugin latest-clients
	$(call with_plugin,release) $(LATEST_PYTHON) bench/clients.py $(ARGS)

# Packs target/hloom-gpu-check.pyz, for a machine with a GPU. It needs HLOOM_CONFORMANCE.
gpu-check: toolchain
	python3 scripts/gpu_check.py --output $(TARGET)/hloom-gpu-check.pyz

toolchain rust mpi python clients suite latest latest-clients rivals torch pjrt-header:
	@scripts/setup $@
