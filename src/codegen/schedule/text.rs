//! Schedules and machine models as text, in Rust's own notation. Defaults are left out.

use std::fmt::Display;

use ron::extensions::Extensions;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::types::{Error, Result, invalid};

fn notation() -> ron::Options {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
    ron::Options::default().with_default_extension(extensions)
}

pub fn print(value: &impl Serialize) -> String {
    notation().to_string(value).expect("it is plain data")
}

/// The value of the attribute `name`, which holds `text`.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    notation().from_str(text).map_err(|error| invalid!("`{name}` cannot be read: {error}"))
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn illegal(reason: impl Display) -> Error {
    invalid!("the schedule is illegal: {reason}")
}

/// Refuses a schedule unless the condition holds.
macro_rules! legal {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err($crate::codegen::schedule::text::illegal(format_args!($($reason)*)));
        }
    };
}
pub(super) use legal;
