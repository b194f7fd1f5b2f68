//! From a program's GPU kernels to the image that a driver loads.

use super::isa::Isa;
use super::link::link;
use super::{Listing, object};
use crate::codegen::schedule::target::{GpuTarget, InstructionSet, Settings};
use crate::ir::{Block, Cursor, Op};
use crate::passes::lower_to_device;
use crate::types::Result;

/// Takes the kernels out of `module`, and gives them as PTX, as an HSACO, or as a shared object
/// for the emulator.
pub fn image(module: Op, gpu: GpuTarget) -> Result<Vec<u8>> {
    let isa = Isa::device(&Settings::of(module)?);
    with_kernels(module, |kernels| match gpu.instructions {
        InstructionSet::Ptx => {
            object::list(kernels, &isa, Listing::Assembly).map(String::into_bytes)
        }
        InstructionSet::Amdgcn | InstructionSet::Emulated => {
            link(&object::compile(&isa, vec![kernels], None)?)
        }
    })
}

/// Takes the kernels out of `module`, and gives their code as text.
pub fn list(module: Op, listing: Listing) -> Result<String> {
    let isa = Isa::device(&Settings::of(module)?);
    with_kernels(module, |kernels| object::list(kernels, &isa, listing))
}

/// Moves the kernels into a plain module, which lasts while `work` runs.
fn with_kernels<T>(module: Op, work: impl FnOnce(Op) -> Result<T>) -> Result<T> {
    let (location, body) = (module.location(), Block::new(&[], module.location()));
    let plain =
        Cursor::at_end(module.region(0), location).create("builtin.module", &[], &[], &[], &[body]);
    if let Some(kernels) = lower_to_device::kernels(module) {
        for op in kernels.region(0).ops() {
            Cursor::at_end(body, location).take(op);
        }
        kernels.erase();
    }
    let outcome = work(plain);
    plain.erase();
    outcome
}
