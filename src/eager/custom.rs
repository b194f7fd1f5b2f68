//! Devices that are a user's code, and the checks on what they do.

use std::any::Any;
use std::cell::Cell;

use super::{Device, Op, Tensor};
use crate::runtime::catching;
use crate::types::{Result, Shape, internal, invalid, unsupported};

/// A device that is your code, for [`Context::register`](super::Context::register).
///
/// `device` is the one that it is registered as; [`Device::wrap`] makes its tensors, and
/// [`Tensor::custom`] gives their handles back. It should keep the [`Device`]s that it forwards to,
/// and not the context, which would never be freed. An error or a panic fails the op.
pub trait CustomDevice: Send + Sync + 'static {
    /// Makes a tensor on this device of one that lies on another, which may be custom too.
    fn copy_in(&self, device: &Device, tensor: &Tensor) -> Result<Tensor>;

    /// Copies a tensor of this device to a physical one.
    fn copy_out(&self, tensor: &Tensor, target: &Device) -> Result<Tensor>;

    /// Runs an op, and gives [`Op::result_count`] tensors on any devices.
    ///
    /// The inputs lie on this device, but for a function's host inputs, which may be physical.
    fn execute(&self, device: &Device, op: Op<'_>, inputs: &[&Tensor]) -> Result<Vec<Tensor>>;

    /// Makes one tensor on this device of several.
    fn pack(&self, device: &Device, parts: &[&Tensor]) -> Result<Tensor> {
        Err(unsupported!("{device} cannot pack {} tensors into one", parts.len()))
    }
}

/// What a [`CustomDevice`] keeps for one tensor. It is dropped with the tensor's last clone.
pub trait CustomHandle: Any + Send + Sync {
    /// The element type, the rank and the dimensions, which may be [`Shape::UNKNOWN`].
    fn shape(&self) -> Result<Shape>;

    /// What the tensor prints in place of its value.
    fn summary(&self) -> String;

    /// The address of the tensor's memory, if it has one.
    fn address(&self) -> Result<*const u8> {
        Err(unsupported!("the tensor has no address"))
    }

    /// Whether it stands for a variable, as the result of the op `variable` must.
    fn is_resource(&self) -> bool {
        false
    }
}

/// A custom device, whose answers are checked.
#[derive(Clone, Copy)]
pub(super) struct Custom<'a> {
    device: &'a Device,
    code: &'a dyn CustomDevice,
}

impl<'a> Custom<'a> {
    pub fn new(device: &'a Device, code: &'a dyn CustomDevice) -> Self {
        Self { device, code }
    }

    pub fn copy_in(self, tensor: &Tensor) -> Result<Tensor> {
        self.call(|| lying_on(self.device, self.code.copy_in(self.device, tensor)?))
    }

    pub fn copy_out(self, tensor: &Tensor, target: &Device) -> Result<Tensor> {
        self.call(|| lying_on(target, self.code.copy_out(tensor, target)?))
    }

    pub fn pack(self, parts: &[&Tensor]) -> Result<Tensor> {
        self.call(|| lying_on(self.device, self.code.pack(self.device, parts)?))
    }

    pub fn execute(self, op: Op, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        self.call(|| {
            let results = self.code.execute(self.device, op, inputs)?;
            let (given, wanted) = (results.len(), op.result_count());
            if given != wanted {
                return Err(invalid!("it gave {given} results for `{op}`, which has {wanted}"));
            }
            results.iter().try_for_each(Tensor::status)?;
            Ok(results)
        })
    }

    fn call<T>(self, method: impl FnOnce() -> Result<T>) -> Result<T> {
        /// Deeper than any stack of devices, and shallow enough for any thread's stack.
        const MOST_NESTED: usize = 32;
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });

        let depth = DEPTH.get();
        if depth == MOST_NESTED {
            return Err(internal!("{depth} calls are nested; does a device forward to itself?"));
        }
        DEPTH.set(depth + 1);
        let outcome = catching(method);
        DEPTH.set(depth);
        outcome.map_err(|error| {
            let culprit = format!("the custom device {}", self.device);
            if error.message().contains(&format!("{culprit}:")) {
                error
            } else {
                error.context(culprit)
            }
        })
    }
}

fn lying_on(device: &Device, tensor: Tensor) -> Result<Tensor> {
    tensor.status()?;
    if tensor.device() != device {
        return Err(invalid!("it gave a tensor on {}, not on {device}", tensor.device()));
    }
    Ok(tensor)
}
