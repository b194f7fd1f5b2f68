//! What the compiler needs of the runtime for a program's constants.

use std::slice;
use std::sync::Arc;

use super::Client;
use crate::artifact::Artifact;
use crate::backend::Frozen;
use crate::runtime::{Buffer, LoadedProgram, Platform};
use crate::types::{AlignedBytes, Result};

/// Runs a prelude, which the back end has just compiled for these arguments and results.
pub(super) fn evaluate(
    prelude: Artifact,
    arguments: &[&[u8]],
    constants: &mut AlignedBytes,
    offsets: &[usize],
) -> Result<()> {
    let program = LoadedProgram::load(prelude, Client::cpu()?.device().clone())?;
    // SAFETY: the arguments are the constants that it takes, and `assign-buffers` has given each
    // result its place.
    unsafe { program.run_into(arguments, constants, offsets) }
}

/// The contents of a buffer. Those of the CPU stay where they are.
pub(super) fn frozen(buffer: &Buffer) -> Result<Frozen> {
    let shape = buffer.shape().clone();
    Ok(match buffer.device().platform() {
        Platform::Cpu => {
            buffer.address()?;
            Frozen { shape, elements: Arc::new(Ready(buffer.clone())) }
        }
        _ => frozen(&buffer.copy_to(Client::cpu()?.device())?)?,
    })
}

/// A buffer of the CPU that has been waited for.
struct Ready(Buffer);

impl AsRef<[u8]> for Ready {
    fn as_ref(&self) -> &[u8] {
        let start = self.0.address().expect("the buffer is ready");
        // SAFETY: the memory is the host's and holds the array. It is not written while this buffer
        // is an owner.
        unsafe { slice::from_raw_parts(start, self.0.shape().bytes()) }
    }
}
