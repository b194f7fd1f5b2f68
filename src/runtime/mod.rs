//! Runs artifacts. Nothing here knows of the compiler.

mod buffer;
mod builtin;
mod cancel;
#[cfg_attr(not(feature = "compiler"), expect(dead_code, reason = "only its counters are used"))]
mod code_cache;
mod cpu;
mod cuda;
mod custom_call;
mod device;
mod emulated;
mod event;
mod executable;
mod foreign;
mod generic;
mod gpu;
pub(crate) mod grid;
mod host;
mod invocation;
mod memory;
mod memory_cache;
mod options;
mod outputs;
mod platform;
mod profile;
mod program;
mod registry;
mod rocm;
mod state;
mod stream;
mod sync;
mod view;
mod worker;

pub use buffer::{Argument, Buffer};
pub(crate) use builtin::Trial;
pub use cancel::CancelToken;
pub use code_cache::CacheCounters;
#[cfg(feature = "compiler")]
pub(crate) use code_cache::CodeCache;
pub use custom_call::CustomCall;
pub(crate) use custom_call::Handler;
pub use device::Device;
pub(crate) use device::DeviceOptions;
pub use event::Event;
pub use executable::Executable;
pub use foreign::ForeignHandler;
pub(crate) use foreign::HandlerLibrary;
#[cfg(feature = "compiler")]
pub(crate) use generic::Specializer;
pub use host::{
    CallbackState, Channel, Chunk, HostCallback, HostHooks, HostQueue, LayoutConverter,
    ResultStream,
};
pub use memory::{Allocator, Memory};
pub use options::ExecuteOptions;
pub use outputs::{Donation, DonationOutcome, ExecuteError, IntoResults, Outputs};
pub use platform::Platform;
pub use profile::Profile;
#[cfg(feature = "compiler")]
pub(crate) use program::check_count;
use registry::Registry;
pub(crate) use registry::Target;
pub(crate) use state::RunState;
pub use stream::{Queued, Stream};
#[cfg(feature = "compiler")]
pub(crate) use sync::{catching, lock};
