//! The one definition of each op: what it is as plain data, how it is read from and written to
//! the IR, and its shape rule.
//!
//! Invariant: the names of StableHLO's attributes appear in `read` and `write` and nowhere else.

mod attributes;
mod build;
mod constants;
mod elementwise;
mod fields;
mod kind;
mod read;
mod rules;
mod tuples;
mod write;

pub use attributes::*;
pub use elementwise::{Direction, Elementwise, MathFunction};
pub use kind::OpKind;
pub(crate) use rules::require;
pub use rules::{are_compatible, check_type, list};
