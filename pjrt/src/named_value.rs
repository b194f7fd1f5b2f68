//! Options and attributes, which are lists of named values.

use std::ffi::c_int;

use hloom::Result;

use crate::abi::{Header, Span, slice};
use crate::error::invalid;

const STRING: c_int = 0;
const INTEGER: c_int = 1;
const INTEGERS: c_int = 2;
const FLOAT: c_int = 3;

structs! {
    /// Its value is a union of a word, which is a pointer for a string or a list.
    struct NamedValue = "NamedValue"; {
        struct_size: Header,
        name: Span<u8>,
        r#type: c_int,
        string_value: *const u8,
        value_size: usize,
    }
}

// SAFETY: what it points to is constant.
unsafe impl Sync for NamedValue {}
// SAFETY: likewise.
unsafe impl Send for NamedValue {}

impl NamedValue {
    pub const fn integers(name: &'static str, values: &'static [i64]) -> Self {
        Self {
            struct_size: Header::of::<Self>(),
            name: Span::text(name),
            r#type: INTEGERS,
            string_value: values.as_ptr().cast(),
            value_size: values.len(),
        }
    }

    pub fn float(name: &'static str, value: f32) -> Self {
        let string_value = std::ptr::without_provenance(value.to_bits() as usize);
        Self { r#type: FLOAT, string_value, value_size: 1, ..Self::integers(name, &[]) }
    }

    pub fn name(&self) -> String {
        self.name.to_text()
    }

    /// A string, or the digits of an integer.
    pub fn text(&self) -> Result<String> {
        match self.r#type {
            STRING => {
                // SAFETY: a string's value is its bytes.
                let bytes = unsafe { slice(self.string_value, self.value_size) };
                Ok(String::from_utf8_lossy(bytes).into())
            }
            INTEGER => Ok((self.string_value.addr() as i64).to_string()),
            _ => Err(invalid(format!("the option `{}` is no string or integer", self.name()))),
        }
    }

    pub fn count(&self) -> Result<usize> {
        let (name, text) = (self.name(), self.text()?);
        text.parse().map_err(|_| invalid(format!("the option `{name}` is `{text}`, not a count")))
    }
}
