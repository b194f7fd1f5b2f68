//! x86's mode in which subnormal numbers count as zero, and cost no time.

use super::{Emitter, Pointer};
use crate::types::ElementType::I32;

/// Flush-to-zero and denormals-are-zero, in MXCSR.
const FLUSH: i64 = 1 << 15 | 1 << 6;

/// The flags that record exceptions. To raise one that has been cleared is slow, so they stay raised.
const FLAGS: i64 = 0x3f;

/// Three words in memory: the caller's mode, that with its flags raised, and that flushing too.
#[derive(Clone, Copy)]
pub struct FloatMode<'e>(&'e Emitter, Pointer<'e>);

impl<'e> FloatMode<'e> {
    pub const BYTES: usize = 12;

    /// Notes the current mode in `room`, if the target has one.
    pub fn save(emitter: &'e Emitter, room: Pointer<'e>) -> Option<Self> {
        emitter.features.mxcsr.then(|| {
            emitter.cursor().intrinsic("llvm.x86.sse.stmxcsr", &[room.value()], &[]);
            let raised = room.load(I32, 1) | FLAGS;
            room.plus(1, I32).store(raised);
            room.plus(2, I32).store(raised | FLUSH);
            Self(emitter, room)
        })
    }

    pub fn flush(self, is_on: bool) {
        self.load(1 + i64::from(is_on));
    }

    pub fn restore(self) {
        self.load(0);
    }

    fn load(self, word: i64) {
        let address = self.1.plus(word, I32).value();
        self.0.cursor().intrinsic("llvm.x86.sse.ldmxcsr", &[address], &[]);
    }
}
