//! Launches and copies that a program has asked for, and that are not yet queued.
//!
//! Invariant: equal batches of one program do the same work, so one graph serves them all.

use std::ops::Range;

use super::driver::{Direction, Queue};
use super::{Gpu, LoadedKernels};
use crate::runtime::Memory;
use crate::types::Result;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Batch {
    commands: Vec<Command>,
    parameters: Vec<u64>,
    uploaded: Vec<u8>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Command {
    Launch { kernel: usize, parameters: Range<usize> },
    Copy { to: usize, from: usize, bytes: usize },
    Upload { to: usize, source: Range<usize> },
}

impl Batch {
    pub fn len(&self) -> usize {
        self.commands.len()
    }

    pub fn clear(&mut self) {
        self.commands.clear();
        self.parameters.clear();
        self.uploaded.clear();
    }

    pub fn launch(&mut self, kernel: usize, parameters: impl Iterator<Item = u64>) {
        let start = self.parameters.len();
        self.parameters.extend(parameters);
        self.commands.push(Command::Launch { kernel, parameters: start..self.parameters.len() });
    }

    pub fn copy(&mut self, to: *mut u8, from: *const u8, bytes: usize) {
        let (to, from) = (to.expose_provenance(), from.expose_provenance());
        self.commands.push(Command::Copy { to, from, bytes });
    }

    pub fn upload(&mut self, to: *mut u8, bytes: &[u8]) {
        let source = self.uploaded.len()..self.uploaded.len() + bytes.len();
        self.uploaded.extend_from_slice(bytes);
        self.commands.push(Command::Upload { to: to.expose_provenance(), source });
    }

    /// The sources of the uploads, if there are any, where the device can read them.
    pub fn pin(&self, gpu: &Gpu) -> Result<Option<Memory>> {
        (!self.uploaded.is_empty()).then(|| gpu.pin(&self.uploaded)).transpose()
    }

    /// # Safety
    ///
    /// The commands must be those of `code`'s program, on memory that it still has. `pinned` must
    /// come from [`Self::pin`], and be kept until they have run.
    pub unsafe fn queue(
        &self,
        queue: &dyn Queue,
        code: &LoadedKernels,
        pinned: Option<&Memory>,
    ) -> Result<()> {
        let uploaded = pinned.map_or(std::ptr::null_mut(), Memory::as_ptr);
        self.commands.iter().try_for_each(|command| {
            let (direction, to, from, bytes) = match *command {
                Command::Launch { kernel, ref parameters } => {
                    let (kernel, launch) = code.launch(kernel)?;
                    let parameters = &self.parameters[parameters.clone()];
                    // SAFETY: the compiler made the kernel for these parameters.
                    return unsafe { queue.launch(*kernel, launch, parameters) };
                }
                Command::Copy { to, from, bytes } => (Direction::OnDevice, to, from as _, bytes),
                Command::Upload { to, ref source } => {
                    (Direction::ToDevice, to, uploaded.wrapping_add(source.start), source.len())
                }
            };
            // SAFETY: the caller vouches for both ranges.
            unsafe { queue.copy(direction, to as _, from, bytes) }
        })
    }
}
