//! All that compiled code calls by name: users' handlers, built-in routines and the host.

pub mod builtin;
pub mod custom;
pub mod foreign;
pub mod host;
pub mod registry;
pub mod state;
