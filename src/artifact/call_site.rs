//! The description of one custom call in a compiled program.

use serde::{Deserialize, Serialize};

use super::Attributes;
use crate::types::{Error, HostArray, Shape, SourceLocation};

/// The calling convention that a custom call states. It matters only to a handler written in C.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::FromRepr, Serialize, Deserialize,
)]
#[non_exhaustive]
pub enum ApiVersion {
    /// On the CPU, `(out, inputs)`; on a GPU, `(stream, buffers, opaque, opaque_len)`.
    #[default]
    Original = 1,
    /// On the CPU, `(out, inputs, status)`; on a GPU, `(stream, buffers, opaque, opaque_len, status)`.
    StatusReturning,
    /// On the CPU, `(out, inputs, opaque, opaque_len, status)`; on a GPU, as the one before.
    StatusReturningUnified,
    /// XLA's typed FFI: one call frame, with shapes and attributes.
    TypedFfi,
}

/// How the names of the runtime's own targets start.
pub(crate) const BUILTIN_PREFIX: &str = "hloom.";

/// One custom call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CallSite {
    pub target: String,
    /// `TypedFfi` also for a call that has `mhlo.backend_config`, as JAX writes it.
    pub api_version: ApiVersion,
    pub operands: Vec<Slot>,
    pub results: Vec<Slot>,
    /// Whether the op had one result that was a tuple, which a C handler sees even with one leaf.
    pub returns_tuple: bool,
    /// `backend_config`, if it is a string.
    pub opaque: Vec<u8>,
    /// `backend_config` or `mhlo.backend_config`, if it is a dictionary.
    pub attributes: Attributes,
    /// `mhlo.literal`.
    pub literal: Option<HostArray>,
    pub location: Option<SourceLocation>,
    /// How often the loops around it repeat it, as far as that is known.
    #[serde(default)]
    pub trips: Option<u64>,
}

impl CallSite {
    /// Says that `error` came from this call. The runtime's own targets stand for other ops, so
    /// their names would not help.
    pub fn blame(&self, error: Error) -> Error {
        let error = error.at(self.location.clone());
        match self.target.starts_with(BUILTIN_PREFIX) {
            true => error,
            false => error.context(format_args!("custom call `{}`", self.target)),
        }
    }
}

/// One leaf of a custom call's operands or results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Slot {
    /// The shape as the program wrote it, whatever the layout; `None` for a token.
    pub shape: Option<Shape>,
    /// The dimensions from minor to major: `[1, 0]` is a row-major matrix.
    pub layout: Vec<i64>,
}

impl Slot {
    #[cfg(feature = "compiler")]
    pub fn row_major(shape: Option<Shape>) -> Self {
        let rank = shape.as_ref().map_or(0, Shape::rank);
        Self { shape, layout: (0..rank as i64).rev().collect() }
    }

    pub fn bytes(&self) -> usize {
        self.shape.as_ref().map_or(0, Shape::bytes)
    }
}
