//! Turns MLIR's diagnostics into errors.

use std::cell::RefCell;
use std::ffi::c_void;

use mlir_sys::{MlirDiagnostic, MlirDiagnosticSeverity_MlirDiagnosticError, MlirLogicalResult};

use super::handle::{mlir, printed};
use super::{Context, Location};
use crate::types::{Error, Result, internal, invalid};

type FirstError = RefCell<Option<Error>>;

/// What `action` gives or, if that is nothing, the first error that MLIR reported meanwhile.
pub(super) fn capture<T>(context: Context, action: impl FnOnce() -> Option<T>) -> Result<T> {
    let first = FirstError::default();
    let data = (&raw const first).cast_mut().cast();
    let handler = mlir!(mlirContextAttachDiagnosticHandler(context.0, Some(record), data, None));
    let outcome = action();
    mlir!(mlirContextDetachDiagnosticHandler(context.0, handler));
    outcome.ok_or_else(|| first.take().unwrap_or_else(|| internal!("MLIR failed without a reason")))
}

unsafe extern "C" fn record(diagnostic: MlirDiagnostic, data: *mut c_void) -> MlirLogicalResult {
    // SAFETY: `data` is the cell in `capture`, which detaches this handler before it returns.
    let first = unsafe { &*data.cast::<FirstError>() };
    if mlir!(mlirDiagnosticGetSeverity(diagnostic)) == MlirDiagnosticSeverity_MlirDiagnosticError {
        first.borrow_mut().get_or_insert_with(|| {
            let message = printed(|sink, data| mlir!(mlirDiagnosticPrint(diagnostic, sink, data)));
            let location = Location(mlir!(mlirDiagnosticGetLocation(diagnostic)));
            invalid!("{}", String::from_utf8_lossy(&message)).at(location.source())
        });
    }
    MlirLogicalResult { value: 1 }
}
