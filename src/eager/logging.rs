//! A custom device that logs each op and forwards it. It uses nothing that is not public.

use std::fmt;

use hloom::eager::{CustomDevice, CustomHandle, Device, Op, Tensor};
use hloom::{Result, Shape};

/// A custom device that runs each op on another device, and tells a sink of it in a line such as
/// `add(f32[2], f32[]) -> (f32[2])`. Its tensors wrap those of the other device.
pub struct Logging {
    target: Device,
    sink: Box<dyn Fn(&str) + Send + Sync>,
}

struct Logged(Tensor);

impl Logging {
    /// A device that forwards to `target`, which may be a custom one too.
    pub fn new(target: &Device, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { target: target.clone(), sink: Box::new(sink) }
    }

    /// The tensor that one of a logging device wraps, or else `tensor` itself.
    pub fn inner(tensor: &Tensor) -> &Tensor {
        tensor.custom().map_or(tensor, |Logged(inner)| inner)
    }
}

impl CustomDevice for Logging {
    fn copy_in(&self, device: &Device, tensor: &Tensor) -> Result<Tensor> {
        device.wrap(Logged(tensor.copy_to(&self.target)?))
    }

    fn copy_out(&self, tensor: &Tensor, target: &Device) -> Result<Tensor> {
        Self::inner(tensor).copy_to(target)
    }

    fn execute(&self, device: &Device, op: Op<'_>, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let inputs: Vec<_> = inputs.iter().map(|input| Self::inner(input)).collect();
        let results = self.target.execute(op, &inputs);
        let outcome = match &results {
            Ok(results) => shapes(results),
            Err(error) => format!("error: {}", error.message()),
        };
        (self.sink)(&format!("{op}{} -> {outcome}", shapes(inputs)));
        results?.into_iter().map(|result| device.wrap(Logged(result))).collect()
    }

    fn pack(&self, device: &Device, parts: &[&Tensor]) -> Result<Tensor> {
        device.wrap(Logged(self.target.pack(parts)?))
    }
}

fn shapes<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> String {
    let shape = |tensor: &Tensor| tensor.shape().map_or("?".into(), |shape| shape.to_string());
    format!("({})", tensors.into_iter().map(shape).collect::<Vec<_>>().join(", "))
}

impl CustomHandle for Logged {
    fn shape(&self) -> Result<Shape> {
        self.0.shape()
    }

    fn summary(&self) -> String {
        self.0.summary()
    }

    fn address(&self) -> Result<*const u8> {
        self.0.address()
    }

    fn is_resource(&self) -> bool {
        self.0.is_resource()
    }
}

impl fmt::Debug for Logging {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Logging({})", self.target)
    }
}
