//! What LLVM is told of each kind of processor.

use std::ffi::CStr;

use crate::codegen::schedule::target::{GpuTarget, InstructionSet, LlvmEffort, Settings};

const PLAIN: &CStr = c"always-inline";
/// `sroa` takes the state of small loops out of memory, once their kernels are inlined.
const FOR_CPUS: &CStr = c"always-inline,function(sroa,early-cse,dce,simplifycfg)";
/// A GPU's registers have 32 bits, and these passes narrow the indices whose range is known.
const FOR_NVIDIA: &CStr = c"function(sroa,early-cse,instcombine<no-verify-fixpoint>,\
    correlated-propagation,simplifycfg,loop-mssa(licm))";
/// A loop that tests at its top would keep two copies of what it carries. The last pass finds which
/// of a kernel's hidden arguments it can do without.
const FOR_AMD: &CStr = c"function(sroa,early-cse,instcombine<no-verify-fixpoint>,\
    correlated-propagation,simplifycfg,loop-mssa(loop-rotate,licm),simplifycfg),amdgpu-attributor";
/// An emulated thread is a coroutine, whose state goes to memory wherever it meets others.
const FOR_EMULATION: &CStr =
    c"function(sroa,early-cse),coro-early,cgscc(coro-split),coro-cleanup,function(simplifycfg)";

/// An instruction set, and how code for it is optimised.
#[derive(Clone, PartialEq)]
pub struct Isa {
    pub triple: &'static str,
    pub processor: String,
    pub features: String,
    /// The attributes that every function gets.
    pub attributes: Vec<(&'static str, String)>,
    /// The flags that the module gets.
    pub flags: &'static [(&'static str, u32)],
    /// The functions that LLVM may call by itself. Any other undefined symbol is an error.
    pub library: &'static [&'static CStr],
    pub passes: &'static CStr,
    pub optimize: bool,
}

impl Isa {
    /// That of the processor which runs the host program.
    pub fn host(Settings { target, llvm_effort, .. }: &Settings) -> Self {
        let optimize = *llvm_effort == LlvmEffort::Full;
        let width = (target.machine.vector_bytes * 8).to_string();
        Self {
            triple: target.triple,
            processor: target.cpu.clone(),
            features: target.features.clone(),
            attributes: vec![
                ("prefer-vector-width", width.clone()),
                ("min-legal-vector-width", width),
            ],
            flags: &[],
            library: &[c"memcpy", c"memmove", c"memset"],
            passes: if optimize { FOR_CPUS } else { PLAIN },
            optimize,
        }
    }

    /// That of the processor which runs the kernels.
    pub fn device(settings: &Settings) -> Self {
        match settings.gpu {
            Some(gpu @ GpuTarget { instructions: InstructionSet::Ptx, .. }) => {
                Self::gpu(gpu, "nvptx64-nvidia-cuda", FOR_NVIDIA)
            }
            Some(gpu @ GpuTarget { instructions: InstructionSet::Amdgcn, .. }) => Self {
                features: format!("+wavefrontsize{}", gpu.warp),
                // Only ROCm 6.3 and later load the version that LLVM would write.
                flags: &[("amdhsa_code_object_version", 500)],
                ..Self::gpu(gpu, "amdgcn-amd-amdhsa", FOR_AMD)
            },
            Some(_) => Self { passes: FOR_EMULATION, ..Self::host(settings) },
            None => Self::host(settings),
        }
    }

    /// Even for `-O0`, since a GPU has little stack for code that keeps nothing in registers.
    fn gpu(gpu: GpuTarget, triple: &'static str, passes: &'static CStr) -> Self {
        Self {
            triple,
            processor: gpu.architecture().into(),
            features: String::new(),
            attributes: Vec::new(),
            flags: &[],
            library: &[],
            passes,
            optimize: true,
        }
    }
}
