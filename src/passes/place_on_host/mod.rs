//! Decides which values are the host's.

pub mod by_value;
pub mod counters;
