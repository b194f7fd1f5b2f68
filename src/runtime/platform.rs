//! The kinds of device, and how each is opened.

use std::str::FromStr;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::gpu::driver::Driver;
use super::{cuda, emulated, rocm};
use crate::types::{Error, Result, invalid};

/// A kind of device. It prints and parses as the command line's `--device` spells it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Platform {
    /// The host's processors.
    #[default]
    Cpu,
    /// NVIDIA's GPUs.
    Cuda,
    /// AMD's GPUs.
    Rocm,
    /// An emulated GPU, for testing.
    GpuEmu,
}

impl Platform {
    /// The platform of a target such as `cuda:sm_90`.
    pub(crate) fn of_target(target: &str) -> Result<Self> {
        target.split(':').next().unwrap_or_default().parse()
    }

    /// The drivers of the first `count` devices, or of all that there are; none for the CPU.
    pub(super) fn open(self, count: Option<usize>, threads: usize) -> Result<Vec<Box<dyn Driver>>> {
        let of = |present: usize| match count {
            Some(count) if count > present => {
                Err(invalid!("{count} devices were asked for, but {self} has {present}"))
            }
            _ => Ok(0..count.unwrap_or(present)),
        };
        match self {
            Self::Cpu => Ok(Vec::new()),
            Self::Cuda => of(cuda::count()?)?.map(cuda::open).collect(),
            Self::Rocm => of(rocm::count()?)?.map(rocm::open).collect(),
            Self::GpuEmu => (0..count.unwrap_or(1)).map(|_| emulated::open(threads)).collect(),
        }
    }
}

impl FromStr for Platform {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::iter().find(|platform| platform.to_string() == name).ok_or_else(|| {
            invalid!(
                "there is no platform `{name}`; the platforms are: {}",
                Self::iter().format(", ")
            )
        })
    }
}
