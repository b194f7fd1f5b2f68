//! Turns MLIR's diagnostics into errors.

use std::cell::RefCell;
use std::ffi::c_void;

use mlir_sys::{MlirDiagnostic, MlirDiagnosticSeverity_MlirDiagnosticError, MlirLogicalResult};

use super::handle::{mlir, printed};
use super::{Context, Location};
use crate::types::{Error, Result, SourceLocation, internal, invalid, unsupported};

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

/// Rewords an error about a dialect that is missing from the parser of `source`. MLIR does not
/// always name the dialect, and recommends a flag of its own tools.
pub(super) fn name_missing_dialect(error: Error, source: &[u8]) -> Error {
    let message = error.message();
    let between = |start, end| Some(message.split_once(start)?.1.split_once(end)?.0);
    let (dialect, part) = if message.starts_with("Dialect `") {
        (between("`", "'"), between("op '", "'").map(|op| format!("the op `{op}`")))
    } else if message.starts_with("operation being parsed with an unregistered dialect") {
        let op = error.location().and_then(|place| string_before(source, place));
        (op.and_then(|op| op.split('.').next()), op.map(|op| format!("the op `{op}`")))
    } else if message.contains("attribute created with unregistered dialect") {
        (between("#\"", "\""), Some("this attribute".into()))
    } else if message.contains("type created with unregistered dialect") {
        (between("!\"", "\""), Some("this type".into()))
    } else if message.contains("' is unknown. If this is intended") {
        (between("dialect '", "'"), None)
    } else {
        return error;
    };
    let (dialect, part) = (dialect.unwrap_or("?"), part.unwrap_or("the program".into()));
    unsupported!("{part} needs the dialect `{dialect}`, which hloom does not have")
        .at(error.location().cloned())
}

/// The contents of the last string that ends before `place`.
fn string_before<'a>(source: &'a [u8], place: &SourceLocation) -> Option<&'a str> {
    let lines =
        source.split_inclusive(|&byte| byte == b'\n').take(place.line.checked_sub(1)? as usize);
    let offset = lines.map(<[u8]>::len).sum::<usize>() + place.column.checked_sub(1)? as usize;
    str::from_utf8(source.get(..offset)?.rsplit(|&byte| byte == b'"').nth(1)?).ok()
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
