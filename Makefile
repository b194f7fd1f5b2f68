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
EVERYTHING := --locked --workspace --all-features

.PHONY: demo build runtime test test-runtime lint interop bench gpu-check toolchain rust python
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

# With HLOOM_CONFORMANCE set to the folder of StableHLO's conformance files, also runs those.
test: toolchain
	cargo test $(EVERYTHING) --no-fail-fast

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

# The tests that need jaxlib: its FFI headers, its parser, and the artifacts and HLO that it writes.
interop: toolchain python
	HLOOM_JAXLIB_INCLUDE="$$($(PYTHON) -c 'import jax.ffi; print(jax.ffi.include_dir())')" \
	    cargo test $(EVERYTHING) --test hloom -- --ignored jaxlib
	$(PYTHON) scripts/compare_syntax.py $(TARGET)/debug/hloom-opt tests/passes/syntax \
	    $(if $(HLOOM_CONFORMANCE),$(addprefix $(HLOOM_CONFORMANCE)/,syntax/valid.mlir dynamic))
	$(PYTHON) scripts/compare_vhlo.py $(TARGET)/debug/hloom-opt examples/transformer.mlir \
	    $(addprefix tests/passes/,syntax expand simplify)
	$(PYTHON) scripts/compare_hlo.py $(TARGET)/debug/hloom --only coverage
	$(PYTHON) scripts/compare_shapes.py $(TARGET)/debug/hloom

# Checks and times hloom against XLA. Options go in ARGS, as in `make bench ARGS="--only softmax"`.
bench: build python
	$(PYTHON) bench/compare.py --hloom $(TARGET)/release/hloom $(ARGS)

# Packs target/hloom-gpu-check.pyz, for a machine with a GPU. It needs HLOOM_CONFORMANCE.
gpu-check: toolchain
	python3 scripts/gpu_check.py --output $(TARGET)/hloom-gpu-check.pyz

toolchain rust python:
	@scripts/setup $@
