//! The custom-call targets that need no registration.

mod batch;
mod check;
mod collective;
mod cost;
mod fft;
mod host;
mod linalg;
mod sparse;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

pub(crate) use self::cost::phases;
use crate::artifact::CallSite;
use crate::runtime::{CustomCall, Handler};
use crate::types::Result;
pub(crate) use check::Trial;

/// A handler that prepares nothing.
type Function = fn(&CustomCall<'_>) -> Result<()>;

/// The handler for this call, if its target is built in. It is asked once for each site of an
/// executable, so the handler may hold what it has prepared from the shapes and attributes.
pub(super) fn resolve(site: &CallSite) -> Result<Option<Handler>> {
    match function(site) {
        Some(function) => Ok(Some(Arc::new(function))),
        None => collective::resolve(site),
    }
}

fn function(site: &CallSite) -> Option<Function> {
    Some(match site.target.as_str() {
        "hloom.replica_id" => |call| call.result(0).map(|id| id.fill(call.state().replica)),
        "hloom.partition_id" => |call| call.result(0).map(|id| id.fill(call.state().partition)),
        "hloom.rng_seed" => rng_seed,
        "hloom.check" => check::check,
        "hloom.probe" => check::probe,
        "hloom.print" => check::print,
        "hloom.run_parallel" => check::run_parallel,
        "hloom.fft" => fft::fft,
        "cpu_csr_sparse_dense_ffi" => sparse::csr_times_dense,
        // It only keeps its operand alive.
        "dce_sink" => |_| Ok(()),
        _ => return linalg::function(site),
    })
}

/// Fresh bits at each call. The standard library's hash keys come from the operating system, and no
/// two `RandomState`s have the same.
fn rng_seed(call: &CustomCall<'_>) -> Result<()> {
    call.result::<u64>(0)?.fill_with(|| RandomState::new().hash_one(()));
    Ok(())
}
