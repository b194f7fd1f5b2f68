//! Runs passes, ours and MLIR's, in MLIR's pass manager.
//!
//! Invariant: no panic unwinds into MLIR.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::panic::catch_unwind;
use std::sync::Once;

use melior::pass::PassManager;
use mlir_sys::{MlirExternalPass, MlirExternalPassCallbacks, MlirOperation, MlirPass};

use super::diagnostics::capture;
use super::handle::{mlir, printed, string_ref};
use super::{Location, Op, OwnedModule, context};
use crate::types::{Error, Result, internal};

/// A rewrite of a module, which `hloom-opt` runs under the flag `--NAME`.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn(Op) -> Result<()>,
}

thread_local! {
    /// Why the last of our passes failed. A diagnostic alone would lose the error's kind.
    static FAILURE: Cell<Option<Error>> = const { Cell::new(None) };
}

impl OwnedModule {
    /// Runs `passes` in order. A debug build also checks that each leaves valid IR.
    pub fn run_passes<'a>(&self, passes: impl IntoIterator<Item = &'a Pass>) -> Result<()> {
        let module = self.module();
        passes.into_iter().try_for_each(|pass| {
            let manager = new_manager(module);
            mlir!(mlirPassManagerAddOwnedPass(manager.to_raw(), pass.create()));
            run_manager(&manager, module).map_err(|reported| {
                FAILURE.take().unwrap_or_else(|| broken(pass.name, &reported))
            })?;
            self.dump.iter().try_for_each(|dump| dump.write(pass.name, module))
        })
    }
}

/// Runs MLIR's own passes, given as in `--pass-pipeline`: `cse,convert-scf-to-cf`.
pub fn run_mlir_passes(module: Op, pipeline: &str) -> Result<()> {
    register_mlir_passes();
    let manager = new_manager(module);
    let passes = mlir!(mlirPassManagerGetAsOpPassManager(manager.to_raw()));
    let complaint = printed(|sink, data| {
        mlir!(mlirOpPassManagerAddPipeline(passes, string_ref(pipeline), sink, data));
    });
    if !complaint.is_empty() {
        return Err(internal!("{}", String::from_utf8_lossy(&complaint)));
    }
    run_manager(&manager, module).map_err(|reported| broken(pipeline, &reported))
}

/// MLIR's complaint about IR that a pass made, which is never the user's fault.
fn broken(pass: &str, reported: &Error) -> Error {
    internal!("internal error in `{pass}`: {}", reported.message()).at(reported.location().cloned())
}

fn new_manager(module: Op) -> PassManager<'static> {
    let raw =
        mlir!(mlirPassManagerCreateOnOperation(module.context().0, string_ref(module.name())));
    // SAFETY: the manager is new and has no other owner, and its callers drop it before they return.
    let manager = unsafe { PassManager::from_raw(raw) };
    manager.enable_verifier(cfg!(debug_assertions));
    manager
}

fn run_manager(manager: &PassManager, module: Op) -> Result<()> {
    capture(module.context(), || {
        (mlir!(mlirPassManagerRunOnOp(manager.to_raw(), module.0)).value != 0).then_some(())
    })
}

/// Makes MLIR's general transformations, and its way down to the LLVM dialect, known by name.
pub(super) fn register_mlir_passes() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        mlir!(mlirRegisterTransformsPasses());
        mlir!(mlirRegisterConversionSCFToControlFlowPass());
        mlir!(mlirRegisterConversionArithToLLVMConversionPass());
        mlir!(mlirRegisterConversionConvertControlFlowToLLVMPass());
        mlir!(mlirRegisterConversionConvertFuncToLLVMPass());
        mlir!(mlirRegisterConversionConvertMathToLLVMPass());
        mlir!(mlirRegisterConversionConvertVectorToLLVMPass());
        mlir!(mlirRegisterConversionUBToLLVMConversionPass());
        mlir!(mlirRegisterConversionConvertGpuOpsToNVVMOps());
        mlir!(mlirRegisterConversionConvertGpuOpsToROCDLOps());
        mlir!(mlirRegisterConversionConvertToLLVMPass());
        mlir!(mlirRegisterConversionReconcileUnrealizedCastsPass());
    });
}

impl Pass {
    /// An MLIR pass that runs this one, and that must not outlive `self`.
    pub(super) fn create(&self) -> MlirPass {
        /// MLIR identifies a class of passes by an aligned address.
        static CLASS: u64 = 0;
        unsafe extern "C" fn nothing(_: *mut c_void) {}
        unsafe extern "C" fn share(data: *mut c_void) -> *mut c_void {
            data
        }
        unsafe extern "C" fn run(module: MlirOperation, own: MlirExternalPass, data: *mut c_void) {
            // SAFETY: `data` is the `self` of `create`, which outlives the MLIR pass.
            let pass = unsafe { &*data.cast::<Pass>() };
            if let Err(error) = pass.run_guarded(Op(module)) {
                report(Op(module), &error);
                FAILURE.set(Some(error));
                mlir!(mlirExternalPassSignalFailure(own));
            }
        }
        let callbacks = MlirExternalPassCallbacks {
            construct: Some(nothing),
            destruct: Some(nothing),
            initialize: None,
            clone: Some(share),
            run: Some(run),
        };
        mlir!(mlirCreateExternalPass(
            mlir!(mlirTypeIDCreate((&raw const CLASS).cast())),
            string_ref(self.name),
            string_ref(self.name),
            string_ref(self.summary),
            string_ref("builtin.module"),
            0,
            std::ptr::null_mut(),
            callbacks,
            (&raw const *self).cast_mut().cast(),
        ))
    }

    fn run_guarded(&self, module: Op) -> Result<()> {
        // `hloom-opt` makes contexts of its own.
        context::prepare(module.context());
        let outcome = catch_unwind(|| (self.run)(module)).unwrap_or_else(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            Err(internal!("internal error in `{}`: {message}", self.name))
        });
        Op::free_erased_in(module.context());
        outcome
    }
}

fn report(module: Op, error: &Error) {
    let location = error.location().map_or(module.location(), |at| {
        Location::new(module.context(), &at.file, at.line, at.column)
    });
    let message = CString::new(error.message().replace('\0', "\\0")).unwrap_or_default();
    mlir!(mlirEmitError(location.0, message.as_ptr()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{ErrorKind, unsupported};

    fn failure_of(run: fn(Op) -> Result<()>) -> Error {
        let program = OwnedModule::parse(b"\nfunc.func @f() { return }", "f.mlir").unwrap();
        program.run_passes(&[Pass { name: "faulty", summary: "", run }]).unwrap_err()
    }

    #[test]
    fn an_error_keeps_its_kind_and_place() {
        let error = failure_of(|module| Err(module.nested()[0].blame(unsupported!("not yet"))));
        assert_eq!(error.kind(), ErrorKind::Unimplemented);
        assert_eq!(error.to_string(), "f.mlir:2:1: not yet");
    }

    #[test]
    fn a_panic_becomes_an_internal_error() {
        let error = failure_of(|module| panic!("lost in {}", module.name()));
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert_eq!(error.message(), "internal error in `faulty`: lost in builtin.module");
    }

    #[test]
    fn mlir_passes_run_by_name() {
        let program = OwnedModule::parse(b"func.func private @f() { return }", "f.mlir").unwrap();
        run_mlir_passes(program.module(), "symbol-dce").unwrap();
        assert!(program.module().nested().is_empty());
        assert!(run_mlir_passes(program.module(), "no-such-pass").is_err());
    }
}
