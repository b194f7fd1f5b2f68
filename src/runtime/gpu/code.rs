//! A program's kernels and constants on one device.

use super::driver::{Kernel, Module};
use super::replay::Replays;
use super::{Drain, Gpu};
use crate::artifact::{Artifact, DeviceLaunch};
use crate::runtime::Memory;
use crate::types::{Result, internal};

pub(crate) struct LoadedKernels {
    _drain: Drain,
    pub(super) replays: Replays,
    /// By position in the artifact; `None` for those that run on the host.
    launches: Vec<Option<(Kernel, DeviceLaunch)>>,
    _module: Option<Box<dyn Module>>,
    constants: Memory,
}

impl LoadedKernels {
    pub fn load(artifact: &Artifact, gpu: &Gpu) -> Result<Self> {
        let image = artifact.device.iter().map(|code| &code.image).find(|image| !image.is_empty());
        let module = image.map(|image| gpu.driver.load(image)).transpose()?;
        let mut launches = Vec::new();
        for info in &artifact.kernels {
            launches.push(match info.device.as_ref().zip(module.as_ref()) {
                Some((launch, module)) => Some((module.kernel(&info.name)?, launch.clone())),
                None => None,
            });
        }
        let constants = Memory::allocate(&*gpu.memory, artifact.constants.len())
            .map_err(|error| error.context("constants"))?;
        // SAFETY: the new memory has room, and is no one else's.
        unsafe { gpu.upload(constants.as_ptr(), &artifact.constants) }?;
        let (_drain, replays) = (Drain(gpu.compute.clone()), Replays::default());
        Ok(Self { _drain, replays, launches, _module: module, constants })
    }

    pub fn constants(&self) -> *mut u8 {
        self.constants.as_ptr()
    }

    pub(super) fn launch(&self, position: usize) -> Result<&(Kernel, DeviceLaunch)> {
        let launch = self.launches.get(position).and_then(Option::as_ref);
        launch.ok_or_else(|| internal!("kernel {position} is not on the device"))
    }
}
