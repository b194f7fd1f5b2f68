//! The processor's mode in which subnormal numbers count as zero.

use std::arch::asm;

/// Runs `action` with this thread's subnormals flushed or kept, if `flush` says which, and then
/// puts the mode back. Rust assumes that they are kept, so an `action` that flushes them does no
/// arithmetic but in compiled code.
#[inline]
pub(crate) fn with_mode<T>(flush: Option<bool>, action: impl FnOnce() -> T) -> T {
    let Some(flush) = flush else { return action() };
    let saved = control();
    set_control(if flush { saved | FLUSH } else { saved & !FLUSH });
    let result = action();
    set_control(saved);
    result
}

cfg_select! {
    target_arch = "x86_64" => {
        /// Flush-to-zero and denormals-are-zero, in MXCSR.
        const FLUSH: u32 = 1 << 15 | 1 << 6;

        fn control() -> u32 {
            let mut word = 0u32;
            // SAFETY: this stores four bytes in `word`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack)) };
            word
        }

        fn set_control(word: u32) {
            // SAFETY: the word differs from one that the processor gave only in `FLUSH`.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
        }
    }
    target_arch = "aarch64" => {
        /// Flush-to-zero, in FPCR.
        const FLUSH: u64 = 1 << 24;

        fn control() -> u64 {
            let word;
            // SAFETY: this only reads a register.
            unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack)) };
            word
        }

        fn set_control(word: u64) {
            // SAFETY: the word differs from one that the processor gave only in `FLUSH`.
            unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
        }
    }
}
