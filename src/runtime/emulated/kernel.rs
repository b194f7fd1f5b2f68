//! Loads kernels, refuses the launches that a real device would, and runs the others.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use itertools::izip;

use super::Hardware;
use super::block::{Processor, frame_bytes};
use super::counter::Counter;
use super::memory::Side;
use crate::artifact::DeviceLaunch;
use crate::artifact::emulation::{self as abi, Description, Descriptions, Parameter};
use crate::runtime::Counts;
use crate::runtime::cpu::SharedObject;
use crate::runtime::gpu::driver::{self, Module};
use crate::types::{Result, internal, invalid};

/// CUDA's limits on a launch.
const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const LARGEST_BLOCK: [u32; 3] = [1024, 1024, 64];
const MOST_THREADS: u64 = 1024;
const MOST_PARAMETER_BYTES: usize = 4096;

/// A launch of fewer threads is not worth waking the host's.
const PARALLEL_THREADS: u64 = 8192;

pub struct Image(BTreeMap<String, Arc<Kernel>>);

pub struct Kernel {
    pub name: String,
    pub description: Description,
    pub start: abi::Start,
    pub resume: abi::Resume,
    pub frame_bytes: usize,
    /// Those of its first launch, if it is counted.
    pub counts: OnceLock<Counts>,
    /// Seeds the order of blocks and threads, which so differs from launch to launch.
    launches: AtomicU64,
    _code: Arc<SharedObject>,
}

impl Image {
    pub fn load(image: &[u8]) -> Result<Self> {
        let code = Arc::new(SharedObject::load(image)?);
        // SAFETY: the symbol is a C string, which is read while the code is loaded.
        let text =
            unsafe { CStr::from_ptr(code.symbol::<*const c_char>(abi::DESCRIPTIONS_SYMBOL)?) };
        let descriptions: Descriptions =
            serde_json::from_slice(text.to_bytes()).map_err(|error| internal!("{error}"))?;
        let load = |(name, description): (String, Description)| {
            // SAFETY: the symbols have these types, and the kernel keeps its code.
            let (start, resume) =
                unsafe { (code.symbol(&name)?, code.symbol(abi::RESUME_SYMBOL)?) };
            // SAFETY: `start` is a kernel's.
            let frame_bytes = unsafe { frame_bytes(start) };
            let (key, launches, _code) = (name.clone(), AtomicU64::new(0), code.clone());
            let kernel = Kernel {
                name,
                description,
                start,
                resume,
                frame_bytes,
                counts: OnceLock::new(),
                launches,
                _code,
            };
            Ok((key, Arc::new(kernel)))
        };
        Ok(Self(descriptions.into_iter().map(load).collect::<Result<_>>()?))
    }
}

impl Module for Image {
    fn kernel(&self, symbol: &str, _: &DeviceLaunch) -> Result<driver::Kernel> {
        let kernel = self.0.get(symbol).ok_or_else(|| invalid!("there is no kernel `{symbol}`"))?;
        Ok(driver::Kernel(Arc::as_ptr(kernel) as usize))
    }
}

/// A launch that a device would accept.
pub struct GridLaunch {
    kernel: Arc<Kernel>,
    grid: [u32; 3],
    parameters: Vec<u64>,
}

impl GridLaunch {
    /// # Safety
    ///
    /// `handle` must come from an [`Image`] that is still loaded.
    pub unsafe fn new(
        handle: driver::Kernel,
        shape: &DeviceLaunch,
        parameters: &[u64],
    ) -> Result<Self> {
        let raw = handle.0 as *const Kernel;
        // SAFETY: the image holds this `Arc`, and the count is raised for the new one.
        let kernel = unsafe {
            Arc::increment_strong_count(raw);
            Arc::from_raw(raw)
        };
        let (&DeviceLaunch { grid, block, .. }, expected) = (shape, &kernel.description);
        let fits =
            |size: [u32; 3], most| izip!(size, most).all(|(n, most)| (1..=most).contains(&n));
        let complaint = if !fits(grid, LARGEST_GRID) {
            format!("no device runs a grid of {grid:?}")
        } else if !fits(block, LARGEST_BLOCK) || volume(block) > MOST_THREADS {
            format!("no device runs a block of {block:?}")
        } else if block != expected.block {
            format!("it was compiled for a block of {:?}, not {block:?}", expected.block)
        } else if expected.has_dynamic_shared
            && (shape.shared_bytes as usize) < expected.shared_bytes
        {
            format!(
                "it needs {} bytes of shared memory, and is given {}",
                expected.shared_bytes, shape.shared_bytes
            )
        } else if parameters.len() != expected.is_pointer.len() {
            format!("it takes {} parameters, not {}", expected.is_pointer.len(), parameters.len())
        } else if size_of_val(parameters) > MOST_PARAMETER_BYTES {
            format!("its parameters take over {MOST_PARAMETER_BYTES} bytes")
        } else {
            return Ok(Self { kernel, grid, parameters: parameters.to_vec() });
        };
        Err(invalid!("cannot launch `{}`: {complaint}", kernel.name))
    }

    pub fn run(&self, hardware: &Hardware) -> Result<()> {
        let name = &self.kernel.name;
        self.run_blocks(hardware).map_err(|error| error.context(format_args!("kernel `{name}`")))
    }

    fn run_blocks(&self, hardware: &Hardware) -> Result<()> {
        let (mut parameters, mut in_use) = (Vec::new(), Vec::new());
        for (&value, &is_pointer) in izip!(&self.parameters, &self.kernel.description.is_pointer) {
            let mut parameter = Parameter { value, start: 0, bytes: 0 };
            if is_pointer {
                let (allocation, place) = hardware.memory.find(Side::Device, value as usize, 0)?;
                let (start, bytes) = (allocation.contents as u64, allocation.bytes as u64);
                parameter = Parameter { value: place as u64, start, bytes };
                in_use.push(allocation);
            }
            parameters.push(parameter);
        }

        let (blocks, fault) = (volume(self.grid), OnceLock::new());
        let seed = self.kernel.launches.fetch_add(1, Relaxed);
        let counts = self.kernel.description.is_counted && seed == 0;
        let work = |numbers: Range<usize>, _| {
            let outcome = Processor::new(&self.kernel, &parameters).and_then(|mut processor| {
                processor.counter = counts.then(Counter::default);
                let mut numbers = numbers.take_while(|_| fault.get().is_none()).map(|it| it as u64);
                numbers.try_for_each(|number| {
                    let number = if seed.is_multiple_of(2) { blocks - 1 - number } else { number };
                    // SAFETY: the pointers among the parameters lead to memory that is in use.
                    unsafe { processor.run(unravel(number, self.grid), seed + number) }
                })?;
                processor.counter.iter().for_each(|it| _ = self.kernel.counts.set(it.counts));
                Ok(())
            });
            if let Err(error) = outcome {
                fault.get_or_init(|| error);
            }
        };
        match counts
            || blocks.saturating_mul(volume(self.kernel.description.block)) < PARALLEL_THREADS
        {
            true => work(0..blocks as usize, ptr::null_mut()),
            false => hardware.processors.run(blocks as usize, ptr::null_mut(), 0, &work)?,
        }
        fault.into_inner().map_or(Ok(()), Err)
    }
}

pub fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

/// The position of a thread in its block, or of a block in its grid. The first axis is the fastest.
pub fn unravel(number: u64, size: [u32; 3]) -> [u64; 3] {
    let (x, y) = (u64::from(size[0]), u64::from(size[1]));
    [number % x, number / x % y, number / x / y]
}
