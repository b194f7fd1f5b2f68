//! What code is generated for, and the settings of a compilation.
//!
//! Settings travel as attributes of the module, so a pass needs nothing beside the IR.

mod cpu;
mod gpu;

pub use self::cpu::CpuTarget;
pub use self::gpu::{GpuTarget, MatrixUnit, Vendor};
use crate::ir::{Attr, Op};
use crate::types::Result;

/// The choices that hold for a whole compilation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Runs the host program, and the kernels too unless there is a GPU.
    pub target: CpuTarget,
    pub gpu: Option<GpuTarget>,
    /// False for `-O0`: no fusion, no buffer reuse, one lane, one thread.
    pub optimize: bool,
    /// Whether the host program reports the start and end of each kernel to the runtime.
    pub profile: bool,
    /// Whether a GPU must give the same bits in every run, which rules out atomic sums of floats.
    pub deterministic: bool,
    /// Whether a program of one tiny kernel is compiled sooner, to slower code.
    pub frugal: bool,
}

impl Settings {
    const TARGET: &str = "loom.target";
    const OPTIMIZE: &str = "loom.optimize";
    const PROFILE: &str = "loom.profile";
    const DETERMINISTIC: &str = "loom.deterministic";
    const FRUGAL: &str = "loom.frugal";

    /// The default settings for a target such as `cpu`, `cpu:x86-64-v3` or `cuda:sm_90`.
    pub fn for_target(name: Option<&str>) -> Result<Self> {
        let gpu = name.map(GpuTarget::named).transpose()?.flatten();
        let target = match name.filter(|&name| gpu.is_none() && name != "cpu") {
            Some(name) => CpuTarget::named(name.strip_prefix("cpu:").unwrap_or(name))?,
            None => CpuTarget::host()?,
        };
        Ok(Self {
            target,
            gpu,
            optimize: true,
            profile: false,
            deterministic: false,
            frugal: false,
        })
    }

    /// The settings that `module` states, and the defaults for the rest.
    pub fn of(module: Op) -> Result<Self> {
        let flag =
            |name, default| module.attribute(name).and_then(Attr::as_bool).unwrap_or(default);
        let target = module.attribute(Self::TARGET);
        let defaults =
            Self::for_target(target.as_ref().map(|name| name.as_str().unwrap_or_default()))
                .map_err(|error| module.blame(error))?;
        Ok(Self {
            optimize: flag(Self::OPTIMIZE, defaults.optimize),
            profile: flag(Self::PROFILE, defaults.profile),
            deterministic: flag(Self::DETERMINISTIC, defaults.deterministic),
            frugal: flag(Self::FRUGAL, defaults.frugal),
            ..defaults
        })
    }

    pub fn store(&self, module: Op) {
        let context = module.context();
        let name = self.gpu.map_or(self.target.name, |gpu| gpu.name);
        module.set_attribute(Self::TARGET, Attr::string(context, name));
        module.set_attribute(Self::OPTIMIZE, Attr::bool(context, self.optimize));
        module.set_attribute(Self::PROFILE, Attr::bool(context, self.profile));
        module.set_attribute(Self::DETERMINISTIC, Attr::bool(context, self.deterministic));
        if self.frugal {
            module.set_attribute(Self::FRUGAL, Attr::bool(context, true));
        }
    }
}
