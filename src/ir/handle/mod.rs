//! Copyable, hashable handles to MLIR's objects, with the use lists and the safe erasure that
//! rewriting needs and melior lacks.
//!
//! Invariant: every handle is *live*. Handles are private to the crate and cannot leave their
//! thread; they are made from a context that outlives the pass or the reader that holds them; and
//! an erased op is only freed once that pass is over (see [`Op::erase`]).

mod attribute;
mod block;
mod location;
mod operation;
mod types;
mod value;

use std::ffi::c_void;
use std::slice;

use mlir_sys::{MlirContext, MlirStringCallback, MlirStringRef};

pub use attribute::Attr;
pub use block::Block;
pub use location::Location;
pub use operation::Op;
pub use types::Type;
pub use value::{Use, Value};

/// Calls a function of MLIR's C API that asks only for live handles and valid slices.
macro_rules! mlir {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        // SAFETY: handles are live by this module's invariant, and the wrapper that expands this
        // has checked the kind of each handle and the range of each position.
        unsafe { mlir_sys::$function($($argument),*) }
    }};
}

/// A handle that MLIR's C API may give as null.
pub(super) trait Nullable: Sized {
    type Raw;

    fn non_null(raw: Self::Raw) -> Option<Self>;
}

/// Defines a handle that is compared and hashed by its address.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(pub(in crate::ir) $raw);

        impl $crate::ir::handle::Nullable for $name {
            type Raw = $raw;

            fn non_null(raw: $raw) -> Option<Self> {
                (!raw.ptr.is_null()).then_some(Self(raw))
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.ptr == other.0.ptr
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.ptr.hash(state);
            }
        }
    };
    ($(#[$doc:meta])* $name:ident($raw:ty), printed by $print:ident) => {
        handle!($(#[$doc])* $name($raw));

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let text = super::printed(|sink, data| mlir!($print(self.0, sink, data)));
                f.write_str(&String::from_utf8_lossy(&text))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

pub(in crate::ir) use {handle, mlir};

handle! {
    /// The owner of types, attributes and locations.
    Context(MlirContext)
}

pub(in crate::ir) fn string_ref(bytes: &(impl AsRef<[u8]> + ?Sized)) -> MlirStringRef {
    let bytes = bytes.as_ref();
    MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() }
}

/// The bytes behind `text`, which MLIR keeps for at least as long as the caller borrows them.
pub(in crate::ir) fn bytes<'a>(text: MlirStringRef) -> &'a [u8] {
    if text.length == 0 {
        return &[];
    }
    // SAFETY: MLIR gives `length` initialised bytes. Only an empty string can have a null `data`.
    unsafe { slice::from_raw_parts(text.data.cast(), text.length) }
}

/// Everything that `print` writes through the callback that it is given.
pub(in crate::ir) fn printed(print: impl FnOnce(MlirStringCallback, *mut c_void)) -> Vec<u8> {
    unsafe extern "C" fn append(text: MlirStringRef, data: *mut c_void) {
        // SAFETY: `data` is the vector below, which nothing else touches during `print`.
        unsafe { &mut *data.cast::<Vec<u8>>() }.extend_from_slice(bytes(text));
    }
    let mut text = Vec::new();
    print(Some(append), (&raw mut text).cast());
    text
}
