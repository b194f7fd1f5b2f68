//! Source locations.

use mlir_sys::MlirLocation;

use super::{Context, bytes, handle, mlir, string_ref};
use crate::types::SourceLocation;

handle! {
    /// Where an op came from.
    Location(MlirLocation), printed by mlirLocationPrint
}

impl Location {
    pub fn unknown(context: Context) -> Self {
        Self(mlir!(mlirLocationUnknownGet(context.0)))
    }

    pub fn new(context: Context, file: &str, line: u32, column: u32) -> Self {
        Self(mlir!(mlirLocationFileLineColGet(context.0, string_ref(file), line, column)))
    }

    /// That of an argument.
    pub fn named(context: Context, name: &str) -> Self {
        Self(mlir!(mlirLocationNameGet(context.0, string_ref(name), Self::unknown(context).0)))
    }

    pub fn name(self) -> Option<String> {
        let name =
            mlir!(mlirLocationIsAName(self.0)).then(|| mlir!(mlirLocationNameGetName(self.0)))?;
        Some(String::from_utf8_lossy(bytes(mlir!(mlirIdentifierStr(name)))).into_owned())
    }

    /// The line of Rust that has called into the crate.
    #[track_caller]
    pub fn caller(context: Context) -> Self {
        let caller = std::panic::Location::caller();
        Self::new(context, caller.file(), caller.line(), caller.column())
    }

    pub fn context(self) -> Context {
        Context(mlir!(mlirLocationGetContext(self.0)))
    }

    /// The innermost file position behind names and call sites.
    pub fn source(self) -> Option<SourceLocation> {
        if mlir!(mlirLocationIsAFileLineColRange(self.0)) {
            let file = mlir!(mlirLocationFileLineColRangeGetFilename(self.0));
            Some(SourceLocation {
                file: String::from_utf8_lossy(bytes(mlir!(mlirIdentifierStr(file)))).into_owned(),
                line: mlir!(mlirLocationFileLineColRangeGetStartLine(self.0)) as u32,
                column: mlir!(mlirLocationFileLineColRangeGetStartColumn(self.0)) as u32,
            })
        } else if mlir!(mlirLocationIsAName(self.0)) {
            Self(mlir!(mlirLocationNameGetChildLoc(self.0))).source()
        } else if mlir!(mlirLocationIsACallSite(self.0)) {
            Self(mlir!(mlirLocationCallSiteGetCallee(self.0))).source()
        } else if mlir!(mlirLocationIsAFused(self.0)) {
            let mut parts = vec![self.0; mlir!(mlirLocationFusedGetNumLocations(self.0)) as usize];
            mlir!(mlirLocationFusedGetLocations(self.0, parts.as_mut_ptr()));
            parts.into_iter().find_map(|part| Self(part).source())
        } else {
            None
        }
    }
}
