//! What a host program asks of a GPU.
//!
//! Invariant: the host program never touches device memory itself, and waits for the device only
//! where it needs a value from there.

use super::function::{Function, POINTER_BYTES};
use crate::artifact::abi::offset;
use crate::ir::buffers::{Launch, is_on_host};
use crate::ir::{Op, Value};
use crate::passes::analysis::storage::bytes;
use crate::types::Result;

impl Function<'_> {
    /// Whether the host program can read and write `buffer`.
    pub fn reaches(&self, buffer: Value) -> bool {
        !self.host.has_gpu || is_on_host(buffer)
    }

    /// Queues a kernel. Each parameter is a word: an address, a host scalar, or a constant.
    pub fn dispatch(&mut self, op: Op, launch: &Launch) -> Result<()> {
        let (llvm, mut words) = (self.llvm, Vec::new());
        for buffer in op.operands() {
            let address = self.address(buffer)?;
            words.push(if is_on_host(buffer) {
                llvm.load_word(address, bytes(buffer))
            } else {
                address
            });
        }
        words.extend((launch.scratch_bytes > 0).then(|| llvm.field(self.context, offset::SCRATCH)));
        words.extend(launch.scalars.iter().map(|&scalar| llvm.constant(64, scalar)));

        let (count, list) = (words.len(), self.shared_list(2 * words.len()));
        for (position, word) in words.into_iter().enumerate() {
            let slot = llvm.offset(list, (count + position) * POINTER_BYTES);
            llvm.store(word, slot);
            llvm.store(slot, llvm.offset(list, position * POINTER_BYTES));
        }
        self.ask_runtime(offset::LAUNCH, &[llvm.constant(64, self.host.launches), list]);
        Ok(())
    }

    /// The address of the host's copy of `buffer`, which is fetched if it is on the device.
    pub fn readable(&mut self, buffer: Value) -> Result<Value> {
        let address = self.address(buffer)?;
        if self.reaches(buffer) {
            return Ok(address);
        }
        let copy = self.frame.alloca(bytes(buffer));
        self.transfer(offset::DOWNLOAD, copy, address, bytes(buffer));
        Ok(copy)
    }
}
