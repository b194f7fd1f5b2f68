//! What code is generated for, and the settings of a compilation.
//!
//! Settings travel as attributes of the module, so a pass needs nothing beside the IR.

mod cpu;
mod gpu;

pub use self::cpu::CpuTarget;
pub use self::gpu::{GpuTarget, InstructionSet, MatrixUnit};
use super::{Machine, parse, print};
use crate::ir::{Attr, Op};
use crate::types::{Result, invalid};

/// How hard LLVM works on the code that hloom gives it. No result depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum LlvmEffort {
    /// Instructions and registers are chosen as they come. Code may run several times slower.
    Quick,
    /// A short pipeline of optimisations, and LLVM's usual code generator.
    Full,
}

/// The choices that hold for a whole compilation.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Runs the host program, and the kernels too unless there is a GPU.
    pub target: CpuTarget,
    pub gpu: Option<GpuTarget>,
    /// The model of whichever runs the kernels.
    pub machine: Machine,
    /// False for `-O0`: no fusion, no buffer reuse, one lane, one thread.
    pub optimize: bool,
    pub llvm_effort: LlvmEffort,
    /// Whether the host program reports the start and end of each kernel to the runtime.
    pub profile: bool,
    /// Whether a GPU must give the same bits in every run, which rules out atomic sums of floats.
    pub deterministic: bool,
    /// Whether a program of one tiny kernel gets the schedule with the least code.
    pub frugal: bool,
}

impl Settings {
    const TARGET: &str = "loom.target";
    const MACHINE: &str = "loom.machine";
    const OPTIMIZE: &str = "loom.optimize";
    const LLVM_EFFORT: &str = "loom.llvm_effort";
    const PROFILE: &str = "loom.profile";
    const DETERMINISTIC: &str = "loom.deterministic";
    const LIBRARIES: &str = "loom.libraries";
    const TF32: &str = "loom.tf32";
    const FRUGAL: &str = "loom.frugal";

    /// The default settings for a target such as `cpu`, `cpu:x86-64-v3` or `cuda:sm_90`.
    pub fn for_target(name: Option<&str>) -> Result<Self> {
        let gpu = name.map(GpuTarget::named).transpose()?.flatten();
        let target = match name.filter(|&name| gpu.is_none() && name != "cpu") {
            Some(name) => CpuTarget::named(name.strip_prefix("cpu:").unwrap_or(name))?,
            None => CpuTarget::host()?,
        };
        Ok(Self {
            machine: gpu.map_or(target.machine, GpuTarget::machine),
            target,
            gpu,
            optimize: true,
            llvm_effort: LlvmEffort::Full,
            profile: false,
            deterministic: false,
            frugal: false,
        })
    }

    /// Without its maker's libraries, no product is kept apart for them on a GPU.
    pub fn with_libraries(mut self, are_present: bool) -> Self {
        self.gpu.iter_mut().for_each(|gpu| gpu.has_libraries &= are_present);
        self
    }

    /// The settings that `module` states, and the defaults for the rest.
    pub fn of(module: Op) -> Result<Self> {
        Self::read(module).map_err(|error| module.blame(error))
    }

    fn read(module: Op) -> Result<Self> {
        let flag =
            |name, default| module.attribute(name).and_then(Attr::as_bool).unwrap_or(default);
        let text =
            |name| module.attribute(name).map(|it| it.as_str().unwrap_or_default().to_owned());
        let defaults = Self::for_target(text(Self::TARGET).as_deref())?;
        let mut defaults = defaults.with_libraries(flag(Self::LIBRARIES, true));
        defaults.gpu.iter_mut().for_each(|gpu| gpu.has_tf32 &= flag(Self::TF32, true));
        let machine =
            text(Self::MACHINE).map_or(Ok(defaults.machine), |it| parse(Self::MACHINE, &it))?;
        if !machine.is_possible() {
            return Err(invalid!("`{}` describes no possible machine", Self::MACHINE));
        }
        let effort = text(Self::LLVM_EFFORT).map_or(Ok(defaults.llvm_effort), |it| it.parse());
        Ok(Self {
            machine,
            optimize: flag(Self::OPTIMIZE, defaults.optimize),
            llvm_effort: effort
                .map_err(|_| invalid!("`{}` is neither quick nor full", Self::LLVM_EFFORT))?,
            profile: flag(Self::PROFILE, defaults.profile),
            deterministic: flag(Self::DETERMINISTIC, defaults.deterministic),
            frugal: flag(Self::FRUGAL, defaults.frugal),
            ..defaults
        })
    }

    /// The model of the processor that runs the host program.
    pub fn host_machine(&self) -> Machine {
        if self.gpu.is_some() { self.target.machine } else { self.machine }
    }

    /// Has the products of `module` keep all of f32, as if each asked for the highest precision.
    pub fn forbid_tf32(module: Op) {
        module.set_attribute(Self::TF32, Attr::bool(module.context(), false));
    }

    /// Makes `module` one for this target.
    pub fn store_target(&self, module: Op) {
        let name = self.gpu.map_or(self.target.name, |gpu| gpu.name);
        module.set_attribute(Self::TARGET, Attr::string(module.context(), name));
    }

    /// Stores them all. A module that states a machine model of its own, or whether there are
    /// libraries, keeps that.
    pub fn store(&self, module: Op) {
        let context = module.context();
        self.store_target(module);
        if module.attribute(Self::MACHINE).is_none() {
            module.set_attribute(Self::MACHINE, Attr::string(context, print(&self.machine)));
        }
        module.set_attribute(
            Self::LLVM_EFFORT,
            Attr::string(context, <&str>::from(self.llvm_effort)),
        );
        let libraries = self.gpu.filter(|_| module.attribute(Self::LIBRARIES).is_none());
        let libraries = libraries.map(|gpu| (Self::LIBRARIES, gpu.has_libraries));
        let flags = [
            (Self::OPTIMIZE, self.optimize),
            (Self::PROFILE, self.profile),
            (Self::DETERMINISTIC, self.deterministic),
            (Self::FRUGAL, self.frugal),
        ];
        flags
            .into_iter()
            .chain(libraries)
            .for_each(|(name, flag)| module.set_attribute(name, Attr::bool(context, flag)));
    }
}
