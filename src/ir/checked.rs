//! For readers that build IR from bytes they cannot trust: here a misfit is an error, not a bug.

use super::diagnostics::{capture, name_missing_dialect};
use super::handle::{mlir, string_ref};
use super::{Attr, Context, Op, Type};
use crate::types::{Result, invalid};

impl Context {
    /// Loads the dialect of the op `name`, and tells whether there is such an op.
    pub fn load_op(self, name: &str) -> bool {
        let dialect = name.split('.').next().unwrap_or_default();
        mlir!(mlirContextGetOrLoadDialect(self.0, string_ref(dialect)));
        mlir!(mlirContextIsRegisteredOperation(self.0, string_ref(name)))
    }
}

impl Op {
    /// Checks what MLIR's parser would have: the numbers and kinds of each op's parts.
    pub fn verify(self) -> Result<()> {
        capture(self.context(), || mlir!(mlirOperationVerify(self.0)).then_some(()))
    }
}

impl Attr {
    pub fn try_parse(context: Context, text: &str) -> Result<Self> {
        try_parse(context, text, Self::parse)
    }
}

impl Type {
    pub fn try_parse(context: Context, text: &str) -> Result<Self> {
        try_parse(context, text, Self::parse)
    }

    pub fn is_none(self) -> bool {
        mlir!(mlirTypeIsANone(self.0))
    }

    pub fn is_tensor_element(self) -> bool {
        self.is_index()
            || mlir!(mlirTypeIsAInteger(self.0))
            || mlir!(mlirTypeIsAFloat(self.0))
            || mlir!(mlirTypeIsAComplex(self.0))
            || mlir!(mlirTypeIsAQuantizedType(self.0))
    }
}

/// The error has no location, since the text is in no file.
fn try_parse<T>(context: Context, text: &str, parse: fn(Context, &str) -> Option<T>) -> Result<T> {
    capture(context, || parse(context, text))
        .map_err(|error| name_missing_dialect(error, text.as_bytes()))
        .map_err(|error| invalid!("`{text:.200}`: {}", error.message()))
}
