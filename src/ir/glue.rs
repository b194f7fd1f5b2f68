//! The functions that `dialects/` exports. Each asks only for live handles and valid slices.

use std::ffi::{c_char, c_int, c_void};

use mlir_sys::{
    MlirAttribute, MlirContext, MlirDialectRegistry, MlirModule, MlirPass, MlirStringCallback,
    MlirStringRef, MlirType,
};

/// Passes the text that MLIR should parse to `accept`, or reports why there is none.
pub type Prepare = unsafe extern "C" fn(
    input: MlirStringRef,
    name: MlirStringRef,
    accept: MlirStringCallback,
    accept_data: *mut c_void,
    data: *const c_void,
) -> bool;

unsafe extern "C" {
    pub fn hloomRegisterStablehlo(registry: MlirDialectRegistry);
    pub fn hloomRegisterChlo(registry: MlirDialectRegistry);
    pub fn hloomRegisterCheck(registry: MlirDialectRegistry);
    pub fn hloomRegisterInterpreter(registry: MlirDialectRegistry);
    pub fn hloomRegisterSdy(registry: MlirDialectRegistry);
    pub fn hloomRegisterLoom(registry: MlirDialectRegistry);
    /// Adds the conversions to the LLVM dialect, and the translations of it, NVVM and ROCDL.
    pub fn hloomRegisterLowerings(registry: MlirDialectRegistry);

    /// Null, after a diagnostic, unless `source` is valid text or bytecode.
    pub fn hloomParseModule(
        context: MlirContext,
        source: MlirStringRef,
        name: MlirStringRef,
    ) -> MlirModule;

    /// The attribute of that name around a dictionary or the name of a case; null if they misfit.
    pub fn hloomStablehloAttribute(name: MlirStringRef, contents: MlirAttribute) -> MlirAttribute;
    pub fn hloomChloAttribute(name: MlirStringRef, contents: MlirAttribute) -> MlirAttribute;
    /// The inverse of these two; null for any other attribute.
    pub fn hloomAttributeContents(attribute: MlirAttribute) -> MlirAttribute;
    /// The bytes of a `dense` or `dense_resource` attribute as MLIR stores them; else none.
    pub fn hloomDenseStorage(attribute: MlirAttribute) -> MlirStringRef;

    pub fn hloomTokenType(context: MlirContext) -> MlirType;
    /// The future of the members of `tuple`, which must be a tuple type.
    pub fn hloomFutureType(tuple: MlirType) -> MlirType;
    /// The inverse; null for any other type.
    pub fn hloomFutureMembers(future: MlirType) -> MlirType;

    pub fn hloomRegisterPass(
        create: unsafe extern "C" fn(data: *const c_void) -> MlirPass,
        data: *const c_void,
    );
    pub fn hloomRegisterPipeline(
        name: MlirStringRef,
        summary: MlirStringRef,
        passes: MlirStringRef,
    );
    pub fn hloomOptMain(
        count: c_int,
        arguments: *const *const c_char,
        registry: MlirDialectRegistry,
        prepare: Prepare,
        data: *const c_void,
    ) -> bool;

    pub fn hloomFixOption(name: MlirStringRef, value: MlirStringRef);
    /// Gives 0 on success, 1 on failure, and 2 if lld cannot link again. Not thread-safe.
    pub fn hloomLink(
        arguments: *const *const c_char,
        count: usize,
        report: MlirStringCallback,
        data: *mut c_void,
    ) -> c_int;
}

/// Calls one of these functions.
macro_rules! glue {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        // SAFETY: handles are live by the invariant of `handle`, and the wrapper that expands this
        // meets what the function's comment asks.
        unsafe { $crate::ir::glue::$function($($argument),*) }
    }};
}

pub(super) use glue;
