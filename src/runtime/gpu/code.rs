//! A program's kernels and constants on one device.

use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use super::driver::{Kernel, Module};
use super::replay::Replays;
use super::{Drain, Gpu};
use crate::artifact::{Artifact, DeviceLaunch};
use crate::runtime::Memory;
use crate::runtime::sync::lock;
use crate::types::{Result, SharedBytes, internal};

pub(crate) struct LoadedKernels {
    _drain: Drain,
    pub(super) replays: Replays,
    /// By position in the artifact; `None` for those that run on the host.
    launches: Vec<Option<(Kernel, DeviceLaunch)>>,
    _module: Option<Box<dyn Module>>,
    constants: Arc<Constants>,
}

struct Constants {
    /// Kept, so that no other constants get their address.
    on_host: SharedBytes,
    on_device: Memory,
}

/// The constants that are on a device. Programs that share theirs on the host share them there too.
#[derive(Default)]
pub(super) struct Uploads(Mutex<Vec<Weak<Constants>>>);

impl Uploads {
    fn find_or_upload(&self, on_host: &SharedBytes, gpu: &Gpu) -> Result<Arc<Constants>> {
        let mut uploads = lock(&self.0);
        uploads.retain(|upload| upload.strong_count() > 0);
        let is_same = |upload: &Arc<Constants>| ptr::eq(&*upload.on_host, &**on_host);
        if let Some(same) = uploads.iter().filter_map(Weak::upgrade).find(is_same) {
            return Ok(same);
        }
        let on_device = Memory::allocate(&*gpu.memory, on_host.len())
            .map_err(|error| error.context("constants"))?;
        // SAFETY: the new memory has room, and is no one else's.
        unsafe { gpu.upload(on_device.as_ptr(), on_host) }?;
        let constants = Arc::new(Constants { on_host: on_host.clone(), on_device });
        uploads.push(Arc::downgrade(&constants));
        Ok(constants)
    }
}

impl LoadedKernels {
    pub fn load(artifact: &Artifact, gpu: &Gpu) -> Result<Self> {
        artifact.device.iter().try_for_each(|code| code.admit(&gpu.driver.target()))?;
        let image = artifact.device.iter().map(|code| &code.image).find(|image| !image.is_empty());
        let module = image.map(|image| gpu.driver.load(image)).transpose()?;
        let mut launches = Vec::new();
        for info in &artifact.kernels {
            launches.push(match info.device.as_ref().zip(module.as_ref()) {
                Some((launch, module)) => {
                    Some((module.kernel(&info.name, launch)?, launch.clone()))
                }
                None => None,
            });
        }
        let constants = gpu.constants.find_or_upload(&artifact.constants, gpu)?;
        let (_drain, replays) = (Drain(gpu.compute.clone(), gpu.waits.clone()), Replays::default());
        Ok(Self { _drain, replays, launches, _module: module, constants })
    }

    pub fn constants(&self) -> *mut u8 {
        self.constants.on_device.as_ptr()
    }

    pub(super) fn launch(&self, position: usize) -> Result<&(Kernel, DeviceLaunch)> {
        let launch = self.launches.get(position).and_then(Option::as_ref);
        launch.ok_or_else(|| internal!("kernel {position} is not on the device"))
    }
}
