//! The way out of MLIR: translation to LLVM IR, and linking with lld in this process.

use std::ffi::OsStr;
use std::sync::{Mutex, PoisonError};

use itertools::{Itertools, chain};
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};

use super::Op;
use super::diagnostics::capture;
use super::glue::glue;
use super::handle::{mlir, printed, string_ref};
use super::opt::with_c_strings;
use crate::types::{Result, internal};

/// A new LLVM module, which the caller owns, made from a module in the LLVM dialect.
///
/// # Safety
///
/// `context` is live, and no other thread is using it.
pub unsafe fn translate(module: Op, context: LLVMContextRef) -> Result<LLVMModuleRef> {
    capture(module.context(), || {
        let translated = mlir!(mlirTranslateModuleToLLVMIR(module.0, context.cast()));
        (!translated.is_null()).then_some(translated.cast())
    })
    .map_err(|error| internal!("cannot translate to LLVM IR: {error}"))
}

/// Sets one of the options of LLVM's command line for good. No other thread may be compiling.
pub fn fix_llvm_option(name: &str, value: &str) {
    glue!(hloomFixOption(string_ref(name), string_ref(value)));
}

/// Runs `ld.lld` with these arguments. It has global state, so links take turns.
pub fn link(arguments: &[impl AsRef<OsStr>]) -> Result<()> {
    static IS_USABLE: Mutex<bool> = Mutex::new(true);
    let mut is_usable = IS_USABLE.lock().unwrap_or_else(PoisonError::into_inner);
    if !*is_usable {
        return Err(internal!("the linker cannot run again after an earlier fatal error"));
    }
    let line = chain([OsStr::new("ld.lld")], arguments.iter().map(AsRef::as_ref)).collect_vec();
    let mut status = 0;
    let messages = with_c_strings(&line, |line| {
        printed(|sink, data| status = glue!(hloomLink(line.as_ptr(), line.len(), sink, data)))
    })?;
    *is_usable = status < 2;
    match status {
        0 => Ok(()),
        _ => Err(internal!("cannot link: {}", String::from_utf8_lossy(&messages).trim_end())),
    }
}
