//! Runs artifacts. Nothing here knows of the compiler.

mod calls;
pub(crate) mod collective;
mod cpu;
mod cuda;
mod device;
mod emulated;
mod execute;
mod gpu;
mod library;
mod memory;
mod platform;
mod rocm;
mod sync;

pub(crate) use calls::builtin::Trial;
pub use calls::custom::CustomCall;
pub(crate) use calls::custom::Handler;
pub use calls::foreign::ForeignHandler;
pub(crate) use calls::foreign::HandlerLibrary;
pub use calls::host::{
    CallbackState, Channel, Chunk, HostCallback, HostHooks, HostQueue, LayoutConverter,
    ResultStream,
};
use calls::registry::Registry;
pub(crate) use calls::registry::Target;
pub(crate) use calls::state::RunState;
pub use collective::ShardedArray;
pub use device::Device;
pub(crate) use device::DeviceOptions;
pub use execute::cancel::CancelToken;
pub use execute::code_cache::CacheCounters;
pub use execute::event::{Event, Trigger};
pub use execute::executable::Executable;
pub use execute::options::ExecuteOptions;
pub use execute::outputs::{Donation, DonationOutcome, ExecuteError, IntoResults, Outputs};
pub use execute::profile::{Counts, Profile, Span};
pub use execute::stream::{Queued, Stream};
#[cfg(feature = "compiler")]
pub(crate) use execute::{
    code_cache::CodeCache, generic::Specializer, program::LoadedProgram, program::check_count,
};
pub use library::OptionalLibrary;
pub use memory::buffer::{Argument, Buffer};
pub use memory::cache::MemoryStats;
pub use memory::{Allocator, Memory};
pub use platform::Platform;
#[cfg(feature = "compiler")]
pub(crate) use sync::{catching, lock};
