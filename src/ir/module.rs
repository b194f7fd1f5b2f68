//! A module together with the context that owns its types and attributes.

use std::path::Path;

use super::context::OwnedContext;
use super::diagnostics::{capture, name_missing_dialect};
use super::dump::Dump;
use super::glue::glue;
use super::handle::{mlir, printed, string_ref};
use super::{Context, Location, Op};
use crate::types::Result;

/// A module. Handles into it must not be used after it is dropped.
pub struct OwnedModule {
    // In this order, so that the module is dropped first.
    module: Handle,
    context: OwnedContext,
    pub(super) dump: Option<Dump>,
}

struct Handle(melior::ir::Module<'static>);

impl OwnedModule {
    pub fn empty() -> Self {
        let context = OwnedContext::acquire();
        Self::own(mlir!(mlirModuleCreateEmpty(Location::unknown(context.handle()).0)), context)
    }

    /// Reads MLIR text or bytecode exactly as MLIR does. Input from users goes through
    /// `frontend::parse`, which first makes it safe for this.
    pub fn parse(source: &[u8], file_name: &str) -> Result<Self> {
        let context = OwnedContext::acquire();
        let raw = context.handle().0;
        let module = capture(context.handle(), || {
            let module = glue!(hloomParseModule(raw, string_ref(source), string_ref(file_name)));
            (!module.ptr.is_null()).then_some(module)
        });
        let module = module.map_err(|error| name_missing_dialect(error, source))?;
        Ok(Self::own(module, context))
    }

    fn own(module: mlir_sys::MlirModule, context: OwnedContext) -> Self {
        // SAFETY: the module is new, has no other owner, and is dropped before its context.
        let module = Handle(unsafe { melior::ir::Module::from_raw(module) });
        Self { module, context, dump: None }
    }

    /// Drops a program that was read from so many bytes. The next may have its context.
    pub fn recycle(self, source_bytes: usize) {
        drop(self.module);
        self.context.release(source_bytes);
    }

    /// Writes the module into `folder`, if there is one: now, and after each of our passes.
    pub fn dumping_to(mut self, folder: Option<&Path>) -> Result<Self> {
        self.dump = folder.map(Dump::new).transpose()?;
        self.dump.iter().try_for_each(|dump| dump.write("input", self.module()))?;
        Ok(self)
    }

    pub fn module(&self) -> Op {
        Op(mlir!(mlirModuleGetOperation(self.module.0.to_raw())))
    }

    pub fn context(&self) -> Context {
        self.context.handle()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // Ops that were erased outside a pass must not outlive their context.
        Op::free_erased_in(Context(mlir!(mlirModuleGetContext(self.0.to_raw()))));
    }
}

impl Op {
    pub fn bytecode(self) -> Vec<u8> {
        printed(|sink, data| mlir!(mlirOperationWriteBytecode(self.0, sink, data)))
    }
}
