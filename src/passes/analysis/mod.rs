//! What several passes need to find out about a program. Nothing here changes it.

pub mod aliasing;
pub mod compile_time;
pub mod constant;
pub mod factors;
pub mod fingerprint;
pub mod footprint;
pub mod placement;
pub mod reshard;
pub mod routines;
pub mod shardings;
pub mod storage;
pub mod wide;
