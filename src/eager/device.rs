//! A named device, be it physical or custom.

use std::fmt;
use std::sync::Arc;

use super::context::Shared;
use super::custom::Custom;
use super::dispatch::Wish;
use super::op::Builtin;
use super::physical::Physical;
use super::{CustomDevice, CustomHandle, DeviceName, Op, Tensor, Variable};
use crate::frontend::builder::{Builder, Value};
use crate::runtime;
use crate::types::{HostArray, Result, invalid};

/// A device of a [`Context`](super::Context). Clones are the same device, and it prints as its name.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    name: DeviceName,
    backend: Backend,
    shared: Arc<Shared>,
    /// `CPU:0`, unless this is it.
    host: Option<Device>,
}

pub(super) enum Backend {
    Physical(Physical),
    Custom(Box<dyn CustomDevice>),
}

impl Device {
    pub(super) fn new(
        name: DeviceName,
        backend: Backend,
        shared: Arc<Shared>,
        host: Option<Self>,
    ) -> Self {
        Self(Arc::new(Inner { name, backend, shared, host }))
    }

    /// The name, with its type and id.
    pub fn name(&self) -> &DeviceName {
        &self.0.name
    }

    /// The client's device that this is, or none if it is a custom one.
    pub fn physical(&self) -> Option<&runtime::Device> {
        match self.backend() {
            Backend::Physical(physical) => Some(&physical.device),
            Backend::Custom(_) => None,
        }
    }

    /// A copy of `array` on this device.
    pub fn tensor(&self, array: &HostArray) -> Result<Tensor> {
        match self.physical() {
            Some(physical) => Ok(Tensor::dense(self, physical.upload(array)?, None)),
            None => self.host().tensor(array)?.copy_to(self),
        }
    }

    /// A new variable on this device.
    #[track_caller]
    pub fn variable(&self, initial: &Tensor) -> Result<Variable> {
        let initial = initial.copy_to(self)?;
        self.execute(Builtin::Variable.op(), &[&initial])?.remove(0).try_into()
    }

    /// Runs an op, and asks for this device. The first of these decides where it runs:
    ///
    /// 1. The device of an input that is a resource.
    /// 2. The device that is asked for.
    /// 3. The custom device of an input. It is an error if there are two.
    /// 4. The device of the first input on a GPU, or else of the first input.
    /// 5. The context's default device.
    ///
    /// The inputs that lie elsewhere are copied as the [`CopyPolicy`](super::CopyPolicy) says.
    #[track_caller]
    pub fn execute<'a>(&self, op: impl Into<Op<'a>>, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        Wish::Asked(self).execute(op.into(), inputs)
    }

    /// As [`Context::trace`](super::Context::trace), and asks for this device.
    #[track_caller]
    pub fn trace<const N: usize, const M: usize>(
        &self,
        inputs: [&Tensor; N],
        build: impl for<'r> Fn(&'r Builder, [Value<'r>; N]) -> [Value<'r>; M],
    ) -> Result<[Tensor; M]> {
        Wish::Asked(self).trace(inputs, build)
    }

    /// The tensor on this custom device that `handle` stands for.
    pub fn wrap(&self, handle: impl CustomHandle) -> Result<Tensor> {
        self.require_custom().map(|_| Tensor::of_handle(self, Box::new(handle)))
    }

    /// Has this custom device make one tensor of several.
    pub fn pack(&self, parts: &[&Tensor]) -> Result<Tensor> {
        parts.iter().try_for_each(|part| part.status())?;
        self.require_custom()?.pack(parts)
    }

    fn require_custom(&self) -> Result<Custom<'_>> {
        match self.backend() {
            Backend::Physical(_) => Err(invalid!("{self} is not a custom device")),
            Backend::Custom(code) => Ok(Custom::new(self, &**code)),
        }
    }

    pub(super) fn backend(&self) -> &Backend {
        &self.0.backend
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }

    pub(super) fn host(&self) -> &Self {
        self.0.host.as_ref().unwrap_or(self)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
