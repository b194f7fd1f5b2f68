//! The frontend.

mod module;

pub use module::Module;
