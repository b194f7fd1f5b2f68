//! Makes MLIR's contexts, and keeps one between small programs.
//!
//! Loading the dialects and freeing them takes longer than all passes of a small program. But a
//! context never frees a type or an attribute, so one is kept only while it holds little.

use std::sync::{Mutex, PoisonError};

use melior::dialect::DialectRegistry;

use super::Context;
use super::glue::glue;
use super::handle::{mlir, string_ref};

/// The dialects whose ops and types are made rather than only parsed. The parser loads the others.
const BUILT_DIALECTS: &[&str] = &[
    "stablehlo",
    "chlo",
    "loom",
    "func",
    "quant",
    "arith",
    "math",
    "vector",
    "scf",
    "cf",
    "ub",
    "llvm",
    "gpu",
];

/// About what the passes leave in a context, even for the smallest program.
const BYTES_PER_PROGRAM: usize = 16 << 10;
const MOST_KEPT_BYTES: usize = 32 * BYTES_PER_PROGRAM;

static SPARE: Mutex<Option<OwnedContext>> = Mutex::new(None);

pub(super) struct OwnedContext {
    context: melior::Context,
    /// Roughly what earlier programs have left in it.
    used_bytes: usize,
}

// SAFETY: MLIR ties a context to no thread, and this one moves only when it has no module.
unsafe impl Send for OwnedContext {}

impl OwnedContext {
    pub fn acquire() -> Self {
        let spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner).take();
        spare.unwrap_or_else(|| {
            let context = melior::Context::new_with_registry(&dialects(), false);
            prepare(Context(context.to_raw()));
            Self { context, used_bytes: 0 }
        })
    }

    /// Offers the context to the next program, after one that was read from so many bytes.
    pub fn release(mut self, source_bytes: usize) {
        self.used_bytes += source_bytes + BYTES_PER_PROGRAM;
        if self.used_bytes < MOST_KEPT_BYTES {
            let _other = SPARE.lock().unwrap_or_else(PoisonError::into_inner).replace(self);
        }
    }

    pub fn handle(&self) -> Context {
        Context(self.context.to_raw())
    }
}

/// Every dialect that a program may use.
pub(super) fn dialects() -> DialectRegistry {
    let registry = DialectRegistry::new();
    let raw = registry.to_raw();
    glue!(hloomRegisterStablehlo(raw));
    glue!(hloomRegisterChlo(raw));
    glue!(hloomRegisterCheck(raw));
    glue!(hloomRegisterInterpreter(raw));
    glue!(hloomRegisterSdy(raw));
    glue!(hloomRegisterLoom(raw));
    glue!(hloomRegisterLowerings(raw));
    for dialect in [
        mlir!(mlirGetDialectHandle__func__()),
        mlir!(mlirGetDialectHandle__quant__()),
        mlir!(mlirGetDialectHandle__arith__()),
        mlir!(mlirGetDialectHandle__math__()),
        mlir!(mlirGetDialectHandle__vector__()),
        mlir!(mlirGetDialectHandle__scf__()),
        mlir!(mlirGetDialectHandle__cf__()),
        mlir!(mlirGetDialectHandle__llvm__()),
        mlir!(mlirGetDialectHandle__gpu__()),
        // Exporters write complex numbers, and compute shapes, with these.
        mlir!(mlirGetDialectHandle__complex__()),
        mlir!(mlirGetDialectHandle__shape__()),
        mlir!(mlirGetDialectHandle__tensor__()),
    ] {
        mlir!(mlirDialectHandleInsertDialect(dialect, raw));
    }
    registry
}

/// Readies a context that has [`dialects`] for our passes.
pub(super) fn prepare(context: Context) {
    for name in BUILT_DIALECTS {
        mlir!(mlirContextGetOrLoadDialect(context.0, string_ref(name)));
    }
}
