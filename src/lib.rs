//! A compiler and runtime for StableHLO.
//!
//! A [`Client`] holds the [`Device`]s of one [`Platform`]. It compiles a `Module`, or loads a saved
//! [`Artifact`], and gives an [`Executable`]. That runs on [`HostArray`]s, or on [`Buffer`]s that
//! stay on the device, at once or on a [`Stream`]. A program calls back through a [`CustomCall`] or
//! through [`HostHooks`].
//!
//! Without the feature `compiler`, the crate is the runtime alone and needs no LLVM. The manual
//! starts at `docs/library.md`.

#![warn(missing_docs)]

// The command names the crate as its users do, and so keeps to the public API.
extern crate self as hloom;

mod artifact;
#[cfg(feature = "compiler")]
mod backend;
#[cfg(feature = "compiler")]
mod check;
mod cli;
mod client;
#[cfg(feature = "compiler")]
mod codegen;
#[cfg(feature = "compiler")]
pub mod eager;
#[cfg(feature = "compiler")]
mod frontend;
#[cfg(feature = "compiler")]
mod ir;
#[cfg(feature = "compiler")]
mod opt;
#[cfg(feature = "compiler")]
mod passes;
mod runtime;
mod types;

pub use artifact::{
    Alias, AliasKind, Aliasing, ApiVersion, Artifact, Attribute, Attributes, Cost, Label,
    Signature, UnusedDonation,
};
#[cfg(feature = "compiler")]
pub use check::CheckCase;
#[doc(hidden)]
pub use cli::cli_main;
pub use client::{Client, ClientOptions};
#[cfg(feature = "compiler")]
pub use client::{CompileOptions, DiskCache, Listing, OptimizedModule};
#[cfg(feature = "compiler")]
pub use codegen::schedule::target::LlvmEffort;
#[cfg(feature = "compiler")]
pub use frontend::{Module, STABLEHLO_VERSION, builder};
pub use half::{bf16, f16};
pub use num_complex::Complex;
#[cfg(feature = "compiler")]
#[doc(hidden)]
pub use opt::{opt_main, reprint};
pub use runtime::{
    Allocator, Argument, Buffer, CacheCounters, CallbackState, CancelToken, Channel, Chunk, Counts,
    CustomCall, Device, Donation, DonationOutcome, Event, Executable, ExecuteError, ExecuteOptions,
    ForeignHandler, HostCallback, HostHooks, HostQueue, IntoResults, LayoutConverter, Memory,
    MemoryStats, OptionalLibrary, Outputs, Platform, Profile, Queued, ResultStream, ShardedArray,
    Span, Stream, Trigger,
};
pub(crate) use types::write_file;
pub use types::{
    Element, ElementType, Error, ErrorKind, HostArray, Result, Scalar, Shape, Sharding,
    SourceLocation, ValueType, arrays,
};

/// The Rust in the manual runs as doctests.
#[cfg(all(doctest, feature = "compiler"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/artifacts.md")]
#[doc = include_str!("../docs/dynamic-shapes.md")]
#[doc = include_str!("../docs/devices.md")]
#[doc = include_str!("../docs/limits.md")]
#[doc = include_str!("../docs/builder.md")]
#[doc = include_str!("../docs/eager.md")]
#[doc = include_str!("../docs/custom-calls.md")]
#[doc = include_str!("../docs/gpus.md")]
mod manual {}
