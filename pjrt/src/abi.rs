//! How a function of the C API is declared and called.
//!
//! Each takes one struct: a header, the inputs, and then the outputs. Its pointers are declared as
//! the references and boxes that the API promises them to be, where `'static` means "until the
//! caller destroys it". Structs and fields have the header's names, without `PJRT_`, and a struct
//! may stop short of fields that are not used.
//!
//! Invariant: no panic crosses into the caller, and no field beyond its struct is touched.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::null;

use hloom::Result;

use crate::error::{Status, invalid, report};

/// The start of most structs.
#[repr(C)]
pub struct Header {
    pub size: usize,
    pub extensions: *const c_void,
}

// SAFETY: extensions are constant, and nothing here follows the pointer.
unsafe impl Sync for Header {}

impl Header {
    /// The header of a `T` that has no extensions.
    pub const fn of<T>() -> Self {
        Self { size: size_of::<T>(), extensions: null() }
    }
}

/// Two fields: the address of an array, which may be null if it is empty, and its length.
#[repr(C)]
pub struct Span<T: 'static> {
    start: *const T,
    length: usize,
}

// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Sync for Span<T> {}

impl<T> Span<T> {
    pub const fn new(items: &'static [T]) -> Self {
        Self { start: items.as_ptr(), length: items.len() }
    }
}

impl Span<u8> {
    pub const fn text(text: &'static str) -> Self {
        Self::new(text.as_bytes())
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(self).into()
    }
}

impl<T> Deref for Span<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: a span is made of a slice, or by a caller who vouches for it.
        unsafe { slice(self.start, self.length) }
    }
}

/// # Safety
///
/// `start` must be null, which gives no items, or point to `length` items that last for `'a`.
pub unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: the caller vouches for the items.
    unsafe { std::slice::from_raw_parts(start, length) }
}

/// Where a struct has a field.
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

/// A struct of the C API.
pub trait Layout {
    const NAME: &str;
    const FIELDS: &[Field];
}

/// The struct that a function takes.
pub trait Function: Layout {
    fn call(&mut self) -> Result<()>;
}

/// A function as the table holds it.
pub type Entry = unsafe extern "C" fn(*mut c_void) -> Status;

/// # Safety
///
/// `arguments` must point to a struct that starts with its size, and is as the API says of `F`.
pub unsafe extern "C" fn entry<F: Function>(arguments: *mut c_void) -> Status {
    report(|| {
        // SAFETY: the struct starts with its size.
        let size = unsafe { arguments.cast::<usize>().read() };
        if let Some(Field { name, offset, size: width }) = F::FIELDS.last()
            && size < offset + width
        {
            return Err(invalid(format!("{} of {size} bytes ends before `{name}`", F::NAME)));
        }
        // SAFETY: the struct has all of the fields, and is no one else's during the call.
        unsafe { &mut *arguments.cast::<F>() }.call()
    })
}

/// Declares structs of the C API, each with the name that it has there.
macro_rules! structs {
    ($(
        $(#[$attribute:meta])*
        struct $name:ident = $c_name:expr; { $($field:ident: $type:ty),* $(,)? }
    )*) => {$(
        $(#[$attribute])*
        #[repr(C)]
        pub struct $name { $($field: $type),* }

        impl $crate::abi::Layout for $name {
            const NAME: &str = concat!("PJRT_", $c_name);
            const FIELDS: &[$crate::abi::Field] = &[$($crate::abi::Field {
                name: stringify!($field),
                offset: std::mem::offset_of!($name, $field),
                size: size_of::<$type>(),
            }),*];
        }
    )*};
}

/// Declares functions of the C API. A body sees each input as a mutable reference, gives the
/// outputs, and may fail with `?`.
macro_rules! functions {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($($input:ident: $input_type:ty),* $(,)?)
            $(-> ($($output:ident: $output_type:ty),* $(,)?))? $body:block
    )*) => {$(
        structs! {
            $(#[$attribute])*
            #[allow(non_camel_case_types, reason = "it is the name of the C function")]
            struct $name = concat!(stringify!($name), "_Args"); {
                struct_size: $crate::abi::Header,
                $($input: $input_type,)*
                $($($output: std::mem::MaybeUninit<$output_type>,)*)?
            }
        }

        impl $crate::abi::Function for $name {
            #[allow(unused_parens, unused_variables, reason = "not all inputs matter")]
            fn call(&mut self) -> hloom::Result<()> {
                let Self { $($input,)* .. } = self;
                let ($($($output),*)?) = $body;
                $($(self.$output.write($output);)*)?
                Ok(())
            }
        }
    )*};
}

/// A function that only says that the plugin lacks it.
macro_rules! missing {
    ($name:ident) => {{
        extern "C" fn refuse(_: *mut std::ffi::c_void) -> $crate::error::Status {
            let message = concat!("hloom does not have PJRT_", stringify!($name));
            $crate::error::report(|| Err($crate::error::unsupported(message)))
        }
        refuse
    }};
}
