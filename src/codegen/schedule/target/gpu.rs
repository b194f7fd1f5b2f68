//! The GPUs that kernels are generated for.

use crate::artifact::compute_capability as capability;
use crate::codegen::schedule::Machine;
use crate::ir::ops::Precision;
use crate::types::{Result, invalid};

/// The instructions that a GPU runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    Ptx,
    Amdgcn,
    /// The platform `gpu-emu`, which runs GPU kernels on the CPU.
    Emulated,
}

/// A family of instructions by which the threads of a warp multiply small matrices together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixUnit {
    /// NVIDIA's `mma.sync`, for bytes, f16, bf16 and TF32.
    Mma,
    /// The `mfma` of AMD's CDNA.
    Mfma,
    /// The `wmma` of AMD's RDNA.
    Wmma,
}

/// What code generation must know of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuTarget {
    /// What [`GpuTarget::named`] takes to give this target.
    pub name: &'static str,
    pub instructions: InstructionSet,
    /// The threads that exchange values by shuffles.
    pub warp: i64,
    /// The shared memory that a kernel may declare for each block.
    pub shared_bytes: i64,
    /// What a block can have if its launch asks for it.
    pub most_shared_bytes: i64,
    /// The multiprocessors of a large card of this architecture, which a kernel tries to fill.
    pub processors: i64,
    pub matrix_unit: Option<MatrixUnit>,
    /// Whether that unit also takes integers of 8 bits.
    pub multiplies_bytes: bool,
    /// Whether f32 products round their factors to TF32, unless they ask for the highest precision.
    pub has_tf32: bool,
    /// Whether a thread can copy from global to shared memory without waiting.
    pub has_async_copies: bool,
    /// Whether its instructions that negate a float, or take its magnitude, may give any NaN for one.
    pub alters_nans: bool,
    /// Whether its atomic sums of f32 in global memory take subnormal numbers for zero.
    pub flushes_atomics: bool,
    /// Whether the runtime can hand products to the maker's libraries.
    pub has_libraries: bool,
}

/// What every NVIDIA card from `sm_80` on can give a block, so that its PTX also runs on later ones.
const PORTABLE_SHARED_BYTES: i64 = 99 << 10;

const fn nvidia(name: &'static str, processors: i64, shared_kibibytes: i64) -> GpuTarget {
    let matrix_unit = Some(MatrixUnit::Mma);
    GpuTarget {
        name,
        instructions: InstructionSet::Ptx,
        warp: 32,
        shared_bytes: 48 << 10,
        most_shared_bytes: shared_kibibytes << 10,
        processors,
        matrix_unit,
        multiplies_bytes: true,
        has_tf32: true,
        has_async_copies: true,
        alters_nans: true,
        flushes_atomics: true,
        has_libraries: true,
    }
}

const fn amd(name: &'static str, warp: i64, processors: i64, unit: MatrixUnit) -> GpuTarget {
    let matrix_unit = Some(unit);
    GpuTarget {
        name,
        instructions: InstructionSet::Amdgcn,
        warp,
        shared_bytes: 64 << 10,
        most_shared_bytes: 64 << 10,
        processors,
        matrix_unit,
        multiplies_bytes: true,
        has_tf32: false,
        has_async_copies: false,
        alters_nans: false,
        flushes_atomics: false,
        has_libraries: false,
    }
}

const fn emulated(name: &'static str, like: GpuTarget) -> GpuTarget {
    GpuTarget { name, instructions: InstructionSet::Emulated, has_libraries: false, ..like }
}

const H100: GpuTarget = nvidia("cuda:sm_90", 132, 227);
const MI300: GpuTarget = amd("rocm:gfx942", 64, 304, MatrixUnit::Mfma);

/// The emulated targets copy real ones, so that they get the very same kernels.
const TARGETS: [GpuTarget; 14] = [
    GpuTarget { matrix_unit: None, has_async_copies: false, ..nvidia("cuda:sm_75", 40, 64) },
    nvidia("cuda:sm_80", 108, 163),
    nvidia("cuda:sm_86", 84, 99),
    nvidia("cuda:sm_89", 128, 99),
    H100,
    nvidia("cuda:sm_100", 148, 227),
    nvidia("cuda:sm_120", 170, 99),
    GpuTarget { multiplies_bytes: false, ..amd("rocm:gfx90a", 64, 110, MatrixUnit::Mfma) },
    MI300,
    amd("rocm:gfx950", 64, 256, MatrixUnit::Mfma),
    amd("rocm:gfx1100", 32, 96, MatrixUnit::Wmma),
    amd("rocm:gfx1101", 32, 60, MatrixUnit::Wmma),
    emulated("gpu-emu", H100),
    emulated("gpu-emu:64", MI300),
];

impl GpuTarget {
    /// The GPU called `name`, or nothing if the name is not that of a GPU platform.
    pub fn named(name: &str) -> Result<Option<Self>> {
        let platform = |name: &str| name.split(':').next().map(str::to_owned);
        let of_platform = TARGETS.iter().filter(|target| platform(target.name) == platform(name));
        let choices: Vec<_> = of_platform.map(|target| target.name).collect();
        match TARGETS.iter().find(|target| target.name == name) {
            None if !choices.is_empty() => {
                Err(invalid!("unknown GPU `{name}`; choose one of {}", choices.join(", ")))
            }
            found => Ok(found.copied()),
        }
    }

    /// The target for a card that calls itself `name`. PTX also runs on every later NVIDIA card.
    pub fn for_card(name: &str) -> &str {
        let names = TARGETS.iter().map(|target| target.name);
        let runnable = names.filter(|own| (Some(0)..=capability(name)).contains(&capability(own)));
        runnable.max_by_key(|own| capability(own)).unwrap_or(name)
    }

    pub fn machine(self) -> Machine {
        let mut machine = Machine { cores: [self.processors; 2], ..Machine::GPU };
        machine.levels[0].bytes = self.shared_bytes;
        machine
    }

    /// Whether a product of this precision may round f32 factors to TF32.
    pub fn allows_tf32(self, precision: [Precision; 2]) -> bool {
        self.has_tf32 && !precision.contains(&Precision::Highest)
    }

    /// The most shared memory that a schedule takes, unless it is stated by hand.
    pub fn portable_shared_bytes(self) -> i64 {
        self.most_shared_bytes.min(PORTABLE_SHARED_BYTES)
    }

    /// LLVM's name for a real GPU, such as `sm_90` or `gfx942`.
    pub fn architecture(self) -> &'static str {
        self.name.rsplit(':').next().unwrap_or_default()
    }
}
