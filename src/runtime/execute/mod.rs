//! From a loaded artifact and its arguments to results: at once, or queued on a stream.

pub mod cancel;
#[cfg_attr(not(feature = "compiler"), expect(dead_code, reason = "only its counters are used"))]
pub mod code_cache;
pub mod event;
pub mod executable;
pub mod generic;
pub mod invocation;
pub mod options;
pub mod outputs;
pub mod profile;
pub mod program;
mod speedup;
pub mod stream;
pub mod worker;
