//! MLIR's opt driver, with our dialects and whatever passes it is given.

use std::borrow::Cow;
use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use itertools::Itertools;
use mlir_sys::{MlirPass, MlirStringCallback, MlirStringRef};

use super::glue::glue;
use super::handle::{bytes, string_ref};
use super::{Pass, context, pass};
use crate::types::{Result, invalid};

/// Turns a file's contents and name into the text or bytecode that MLIR should parse.
pub type Prepare = for<'a> fn(&'a [u8], &str) -> Result<Cow<'a, [u8]>>;

/// Makes `--NAME` run the pass.
pub fn register_pass(pass: &'static Pass) {
    unsafe extern "C" fn create(data: *const c_void) -> MlirPass {
        // SAFETY: `data` is the static pass below.
        unsafe { &*data.cast::<Pass>() }.create()
    }
    glue!(hloomRegisterPass(create, (&raw const *pass).cast()));
}

/// Makes `--NAME` run passes that are already registered.
pub fn register_pipeline<'a>(name: &str, summary: &str, passes: impl Iterator<Item = &'a Pass>) {
    let text = passes.map(|pass| pass.name).join(",");
    glue!(hloomRegisterPipeline(string_ref(name), string_ref(summary), string_ref(&text)));
}

/// Does what `mlir-opt` does with this command line, and tells whether that succeeded.
pub fn main(arguments: &[impl AsRef<OsStr>], prepare: Prepare) -> Result<bool> {
    unsafe extern "C" fn read(
        input: MlirStringRef,
        name: MlirStringRef,
        accept: MlirStringCallback,
        accept_data: *mut c_void,
        data: *const c_void,
    ) -> bool {
        // SAFETY: `data` is the `prepare` below, which outlives the driver.
        let prepare = unsafe { *data.cast::<Prepare>() };
        let prepared = prepare(bytes(input), &String::from_utf8_lossy(bytes(name)));
        match (&prepared, accept) {
            // SAFETY: `accept` copies the text, and is given the data that came with it.
            (Ok(text), Some(accept)) => unsafe { accept(string_ref(text), accept_data) },
            (Ok(_), None) => {}
            (Err(error), _) => match error.location() {
                Some(at) => eprintln!("{at}: error: {}", error.message()),
                None => eprintln!("error: {error}"),
            },
        }
        prepared.is_ok()
    }

    pass::register_mlir_passes();
    let dialects = context::dialects();
    with_c_strings(arguments, |arguments| {
        let (count, data) = (arguments.len() as _, (&raw const prepare).cast());
        glue!(hloomOptMain(count, arguments.as_ptr(), dialects.to_raw(), read, data))
    })
}

/// Lends `call` a command line as C has it.
pub(super) fn with_c_strings<T>(
    arguments: &[impl AsRef<OsStr>],
    call: impl FnOnce(&[*const c_char]) -> T,
) -> Result<T> {
    let owned = arguments.iter().map(|argument| CString::new(argument.as_ref().as_bytes()));
    let owned: Vec<_> = owned.try_collect().map_err(|_| invalid!("an argument holds a NUL"))?;
    Ok(call(&owned.iter().map(|argument| argument.as_ptr()).collect_vec()))
}
