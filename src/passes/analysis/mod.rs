//! What several passes need to find out about a program. Nothing here changes it.

pub mod compile_time;
pub mod constant;
pub mod routines;
pub mod storage;
