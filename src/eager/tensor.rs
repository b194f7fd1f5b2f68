//! Handles to arrays and variables on any device.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::custom::Custom;
use super::device::Backend;
use super::program::{Input, Quantized};
use super::variable::Slot;
use super::{CopyPolicy, CustomHandle, Device};
use crate::runtime::Buffer;
use crate::types::{Element, Error, ErrorKind, HostArray, Result, Shape, invalid};

/// A handle to an array on a device, or to a variable: a *resource*. Clones are the same handle.
///
/// Its ops are the methods of [`ElementwiseOps`](super::ElementwiseOps) and its kin, and the operators
/// `+ - * / % & | ^ << >> !`. None returns a `Result`: the result of an op that fails holds the
/// error, hands it on to the ops that take it, and returns it to whatever looks at it.
#[derive(Clone)]
pub struct Tensor(Arc<Handle>);

struct Handle {
    device: Device,
    data: Data,
    quantized: Quantized,
}

enum Data {
    Dense(Buffer),
    /// A Rust number that is an operand. It has no say in placement, and goes wherever its op runs.
    Number(Buffer),
    Resource(Slot),
    Custom(Box<dyn CustomHandle>),
    Failed(Error),
}

impl Tensor {
    fn new(device: &Device, data: Data, quantized: Quantized) -> Self {
        Self(Arc::new(Handle { device: device.clone(), data, quantized }))
    }

    pub(super) fn dense(device: &Device, buffer: Buffer, quantized: Quantized) -> Self {
        Self::new(device, Data::Dense(buffer), quantized)
    }

    pub(super) fn number(host: &Device, buffer: Buffer) -> Self {
        Self::new(host, Data::Number(buffer), None)
    }

    pub(super) fn resource(device: &Device, initial: Buffer, quantized: Quantized) -> Self {
        Self::new(device, Data::Resource(Slot::new(initial)), quantized)
    }

    pub(super) fn of_handle(device: &Device, handle: Box<dyn CustomHandle>) -> Self {
        Self::new(device, Data::Custom(handle), None)
    }

    pub(super) fn failed(device: &Device, error: Error) -> Self {
        Self::new(device, Data::Failed(error), None)
    }

    /// The device on which it lies.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The error of the op that should have made it, if that has failed.
    pub fn status(&self) -> Result<()> {
        match &self.0.data {
            Data::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// The element type and dimensions. On a custom device, some may be [`Shape::UNKNOWN`]. A
    /// quantized tensor has the shape of its storage.
    pub fn shape(&self) -> Result<Shape> {
        match self.handle() {
            Some(handle) => handle.shape(),
            None => Ok(self.ty()?.0.clone()),
        }
    }

    /// The number of elements, if every dimension is known.
    pub fn count(&self) -> Result<i64> {
        let shape = self.shape()?;
        if shape.dims().iter().any(|&size| size < 0) {
            return Err(invalid!(
                "the elements of {shape} cannot be counted: it is a tensor representing varying shapes"
            ));
        }
        Ok(shape.count())
    }

    /// Whether it is the handle of a variable.
    pub fn is_resource(&self) -> bool {
        matches!(self.0.data, Data::Resource(_)) || self.handle().is_some_and(|it| it.is_resource())
    }

    /// The address of its memory on its device.
    pub fn address(&self) -> Result<*const u8> {
        match self.handle() {
            Some(handle) => handle.address(),
            None => self.buffer()?.address(),
        }
    }

    /// The custom device's own handle, if it is an `H`.
    pub fn custom<H: CustomHandle>(&self) -> Option<&H> {
        (self.handle()? as &dyn Any).downcast_ref()
    }

    /// The buffer of a tensor on a physical device. It shares the memory.
    pub fn to_buffer(&self) -> Result<Buffer> {
        self.buffer().map(Cow::into_owned)
    }

    /// A copy on the host.
    pub fn to_host(&self) -> Result<HostArray> {
        self.on_physical()?.buffer()?.to_host()
    }

    /// A copy of the elements, if they are of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.on_physical()?.buffer()?.to_vec()
    }

    fn on_physical(&self) -> Result<Self> {
        self.copy_to(if self.handle().is_some() { self.device().host() } else { self.device() })
    }

    /// The same array on `target`, whatever the copy policy; itself if it lies there.
    pub fn copy_to(&self, target: &Device) -> Result<Self> {
        self.status()?;
        if self.device() == target {
            return Ok(self.clone());
        }
        if self.is_resource() {
            return Err(invalid!("a variable on {} cannot move; read it first", self.device()));
        }
        match (self.device().backend(), target.backend()) {
            (_, Backend::Custom(code)) => Custom::new(target, &**code).copy_in(self),
            (Backend::Custom(code), _) => {
                Custom::new(self.device(), &**code).copy_out(self, target)
            }
            (_, Backend::Physical(physical)) => {
                let copy = self.buffer()?.copy_to(&physical.device)?;
                target.shared().copies.fetch_add(1, Relaxed);
                Ok(Self::dense(target, copy, self.0.quantized.clone()))
            }
        }
    }

    /// As [`Self::copy_to`], for an op that runs there, if the policy allows it.
    pub(super) fn bring_to(&self, target: &Device) -> Result<Self> {
        let is_explicit = target.shared().copy_policy == CopyPolicy::Explicit;
        if is_explicit && self.device() != target && !self.is_number() {
            let message = format!(
                "an input lies on {}, but is needed on {target}, and the copy policy is explicit; \
                 move it with `copy_to`",
                self.device()
            );
            return Err(Error::new(ErrorKind::FailedPrecondition, message));
        }
        self.copy_to(target)
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self.0.data, Data::Number(_))
    }

    pub(super) fn is_quantized(&self) -> bool {
        self.0.quantized.is_some()
    }

    pub(super) fn handle(&self) -> Option<&dyn CustomHandle> {
        match &self.0.data {
            Data::Custom(handle) => Some(&**handle),
            _ => None,
        }
    }

    /// The type of a physical tensor.
    pub(super) fn ty(&self) -> Result<Input<'_>> {
        match &self.0.data {
            Data::Dense(buffer) | Data::Number(buffer) => Ok((buffer.shape(), &self.0.quantized)),
            Data::Resource(slot) => Ok((slot.shape(), &self.0.quantized)),
            _ => Err(self.not_physical()),
        }
    }

    /// The array of a physical tensor: for a variable, the one that it holds now.
    pub(super) fn buffer(&self) -> Result<Cow<'_, Buffer>> {
        match &self.0.data {
            Data::Dense(buffer) | Data::Number(buffer) => Ok(Cow::Borrowed(buffer)),
            Data::Resource(slot) => slot.read().map(Cow::Owned),
            _ => Err(self.not_physical()),
        }
    }

    pub(super) fn slot(&self) -> Result<&Slot> {
        match &self.0.data {
            Data::Resource(slot) => Ok(slot),
            _ => Err(self.not_physical()),
        }
    }

    fn not_physical(&self) -> Error {
        let custom = || invalid!("the tensor lies on the custom device {}", self.device());
        self.status().err().unwrap_or_else(custom)
    }
}
