//! A module together with the context that owns its types and attributes.

use std::path::Path;

use melior::dialect::DialectRegistry;

use super::diagnostics::capture;
use super::dump::Dump;
use super::glue::glue;
use super::handle::{mlir, printed, string_ref};
use super::{Context, Location, Op};
use crate::types::Result;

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

/// A module. Handles into it must not be used after it is dropped.
pub struct Program {
    // In this order, so that the module is dropped first.
    module: melior::ir::Module<'static>,
    context: melior::Context,
    pub(super) dump: Option<Dump>,
}

impl Program {
    pub fn empty() -> Self {
        let context = new_context();
        let location = Location::unknown(Context(context.to_raw()));
        Self::own(mlir!(mlirModuleCreateEmpty(location.0)), context)
    }

    /// Reads MLIR text or bytecode exactly as MLIR does. Input from users goes through
    /// `frontend::parse`, which first makes it safe for this.
    pub fn parse(source: &[u8], file_name: &str) -> Result<Self> {
        let context = new_context();
        let raw = context.to_raw();
        let module = capture(Context(raw), || {
            let module = glue!(hloomParseModule(raw, string_ref(source), string_ref(file_name)));
            (!module.ptr.is_null()).then_some(module)
        })?;
        Ok(Self::own(module, context))
    }

    fn own(module: mlir_sys::MlirModule, context: melior::Context) -> Self {
        // SAFETY: the module is new, has no other owner, and is dropped before its context.
        Self { module: unsafe { melior::ir::Module::from_raw(module) }, context, dump: None }
    }

    /// Writes the module into `folder`, if there is one: now, and after each of our passes.
    pub fn dumping_to(mut self, folder: Option<&Path>) -> Result<Self> {
        self.dump = folder.map(Dump::new).transpose()?;
        self.dump.iter().try_for_each(|dump| dump.write("input", self.module()))?;
        Ok(self)
    }

    pub fn module(&self) -> Op {
        Op(mlir!(mlirModuleGetOperation(self.module.to_raw())))
    }

    pub fn context(&self) -> Context {
        Context(self.context.to_raw())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // Ops that were erased outside a pass must not outlive their context.
        Op::free_erased_in(self.context());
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

fn new_context() -> melior::Context {
    let context = melior::Context::new_with_registry(&dialects(), false);
    prepare(Context(context.to_raw()));
    context
}

impl Op {
    pub fn bytecode(self) -> Vec<u8> {
        printed(|sink, data| mlir!(mlirOperationWriteBytecode(self.0, sink, data)))
    }
}
