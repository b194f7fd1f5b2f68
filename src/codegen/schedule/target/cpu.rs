//! The processors that code is generated for.

use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use llvm_sys::core::LLVMDisposeMessage;
use llvm_sys::target_machine::{LLVMGetHostCPUFeatures, LLVMGetHostCPUName};

use crate::artifact::Processor;
use crate::codegen::emit::Dots;
use crate::codegen::schedule::{Machine, Units};
use crate::types::ElementType::{BF16, I8, I16, I32, I64, U8};
use crate::types::{Result, invalid};

const X86: &str = "x86_64-unknown-linux-gnu";
const ARM: &str = "aarch64-unknown-linux-gnu";

/// Names a processor to compile for in place of the host, such as `x86-64-v3`.
const CPU_VARIABLE: &str = "HLOOM_CPU";

/// The processors that have names: each with LLVM's name, the one that it builds on, and the features
/// that it adds to those.
const NAMED: [(&str, &str, Option<&str>, &str); 10] = [
    ("x86-64-v2", "x86-64-v2", None, "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt"),
    ("x86-64-v3", "x86-64-v3", Some("x86-64-v2"), "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+movbe"),
    ("x86-64-v3-vnni", "x86-64-v3", Some("x86-64-v3"), "+avxvnni"),
    (
        "x86-64-v4",
        "x86-64-v4",
        Some("x86-64-v3"),
        "+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl",
    ),
    ("x86-64-v4-vnni", "x86-64-v4", Some("x86-64-v4"), "+avx512vnni"),
    ("x86-64-v4-bf16", "x86-64-v4", Some("x86-64-v4-vnni"), "+avx512bf16"),
    ("x86-64-v4-amx", "x86-64-v4", Some("x86-64-v4-bf16"), "+amx-tile,+amx-int8,+amx-bf16"),
    ("aarch64", "generic", None, "+neon"),
    ("aarch64-dot", "generic", Some("aarch64"), "+dotprod"),
    ("aarch64-bf16", "generic", Some("aarch64-dot"), "+i8mm,+bf16"),
];

/// LLVM's features of the named processor.
fn features_of(name: &str) -> Vec<&'static str> {
    let row = NAMED.iter().filter(|row| row.0 == name);
    row.flat_map(|&(.., base, added)| [base.map_or(Vec::new(), features_of), vec![added]].concat())
        .collect()
}

/// The cycles for which a write to x86's control register holds up arithmetic.
const MXCSR_CYCLES: f64 = 20.0;

/// The cores whose prefetcher follows several pages side by side, by the start of LLVM's name.
const PREFETCHED_STREAMS: [(&str, i64); 10] = [
    ("znver3", 8),
    ("skylake", 32),
    ("cascadelake", 32),
    ("cooperlake", 32),
    ("icelake", 32),
    ("tigerlake", 32),
    ("alderlake", 32),
    ("sapphirerapids", 32),
    ("emeraldrapids", 32),
    ("graniterapids", 32),
];

/// What code generation must know of a processor.
#[derive(Clone, Debug, PartialEq)]
pub struct CpuTarget {
    /// What [`CpuTarget::named`] takes to give this target.
    pub name: &'static str,
    pub triple: &'static str,
    /// LLVM's name for the processor.
    pub cpu: String,
    /// LLVM's list of features, such as `+avx2,+fma`.
    pub features: String,
    pub has_fma: bool,
    /// Whether it has AVX-512 for every width of element and of vector.
    pub has_avx512: bool,
    pub machine: Machine,
}

impl CpuTarget {
    /// The processor that this process runs on, unless `HLOOM_CPU` names another.
    pub fn host() -> Result<Self> {
        match std::env::var(CPU_VARIABLE) {
            Ok(name) if !name.is_empty() => {
                Self::named(&name).map_err(|error| error.context(CPU_VARIABLE))
            }
            _ => Self::named("host"),
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        static HOST: LazyLock<CpuTarget> = LazyLock::new(CpuTarget::detect);
        match NAMED.iter().find(|row| row.0 == name) {
            Some(&(name, cpu, ..)) => {
                let triple = if name.starts_with("x86") { X86 } else { ARM };
                Ok(Self::new(name, triple, cpu.into(), features_of(name).join(",")))
            }
            None if name == "host" => Ok(HOST.clone()),
            None => {
                let names = NAMED.map(|row| row.0).join(", ");
                Err(invalid!("unknown processor `{name}`; choose one of host, {names}"))
            }
        }
    }

    pub fn is_x86(&self) -> bool {
        self.triple == X86
    }

    /// Whether the processor has the feature that LLVM calls `name`.
    pub fn has(&self, name: &str) -> bool {
        self.features.split(',').any(|feature| feature.strip_prefix('+') == Some(name))
    }

    pub fn dots(&self) -> Dots {
        Dots::of(|feature| self.has(feature))
    }

    pub fn has_amx(&self) -> bool {
        ["amx-tile", "amx-int8", "amx-bf16"].iter().all(|it| self.has(it))
    }

    /// A target with the smallest caches that processors with such features commonly have.
    fn new(name: &'static str, triple: &'static str, cpu: String, features: String) -> Self {
        let machine = Machine::CPU;
        let mut target =
            Self { name, triple, cpu, features, has_fma: false, has_avx512: false, machine };
        target.has_fma = triple == ARM || target.has("fma");
        target.has_avx512 = ["avx512bw", "avx512dq", "avx512vl"].iter().all(|it| target.has(it));
        let (vector_bytes, l2_bytes) = match () {
            _ if target.has_amx() => (64, 2 << 20),
            _ if target.has_avx512 => (64, 1 << 20),
            _ if target.has("avx2") => (32, 512 << 10),
            _ => (16, 512 << 10),
        };
        let registers = if target.has_avx512 || triple == ARM { 32 } else { 16 };
        let (dots, tiles) = (target.dots(), target.has_amx());
        let [i16, like_bytes, mixed_bytes, bf16] =
            [[I16; 2], [I8; 2], [U8, I8], [BF16; 2]].map(|it| dots.has(I32, it));
        let blocks = dots.has(I64, [I8; 2]) && dots.has(I64, [BF16; 2]);
        target.machine = Machine {
            units: Units { i16, like_bytes, mixed_bytes, bf16, blocks, tiles },
            mode_switch_cycles: (triple == X86).then_some(MXCSR_CYCLES),
            ..Machine::cpu(vector_bytes, registers, l2_bytes)
        };
        target
    }

    fn detect() -> Self {
        let triple = if cfg!(target_arch = "aarch64") { ARM } else { X86 };
        let (cpu, mut features) = (ask_llvm(LLVMGetHostCPUName), ask_llvm(LLVMGetHostCPUFeatures));
        if !Processor::may_use_amx() {
            features = features.replace("+amx-", "-amx-");
        }
        let mut target = Self::new("host", triple, cpu, features);
        let sizes = [libc::_SC_LEVEL1_DCACHE_SIZE, libc::_SC_LEVEL2_CACHE_SIZE].map(cache_bytes);
        for (level, bytes) in target.machine.levels.iter_mut().zip(sizes) {
            level.bytes = bytes.unwrap_or(level.bytes);
        }
        if let Some(&(_, streams)) =
            PREFETCHED_STREAMS.iter().find(|it| target.cpu.starts_with(it.0))
        {
            target.machine.prefetched_streams = streams;
        }
        target
    }
}

fn ask_llvm(question: unsafe extern "C" fn() -> *mut c_char) -> String {
    // SAFETY: both questions return a new C string, which is copied before it is freed.
    unsafe {
        let message = question();
        let answer = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        answer
    }
}

fn cache_bytes(level: libc::c_int) -> Option<i64> {
    // SAFETY: `sysconf` takes any number and touches no memory of ours.
    let bytes = unsafe { libc::sysconf(level) };
    (bytes > 0).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_level_has_its_vectors() {
        let describe = |name| {
            let target = CpuTarget::named(name).unwrap();
            (
                target.machine.vector_bytes,
                target.machine.registers,
                target.has_fma,
                target.has_avx512,
            )
        };
        assert_eq!(describe("x86-64-v2"), (16, 16, false, false));
        assert_eq!(describe("x86-64-v3"), (32, 16, true, false));
        assert_eq!(describe("x86-64-v4"), (64, 32, true, true));
        assert_eq!(describe("aarch64"), (16, 32, true, false));
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        assert!(CpuTarget::named("z80").unwrap_err().message().contains("x86-64-v3"));
    }
}
