//! A custom device that is several devices at once. It uses nothing that is not public.

use hloom::eager::{CustomDevice, CustomHandle, Device, Op, Tensor, Variable};
use hloom::{Error, ErrorKind, Result, Shape};

/// A custom device whose tensors have a *component* on each of several devices, and which runs each
/// op on all of them, one after the other.
///
/// [`Device::pack`] makes a tensor of components, and copying a tensor in repeats it. Components
/// have one element type and rank; a dimension in which they differ is unknown.
#[derive(Debug)]
pub struct Parallel {
    devices: Vec<Device>,
}

struct Packed(Vec<Tensor>);

impl Parallel {
    /// A device over these, of which there must be at least one.
    pub fn new(devices: impl Into<Vec<Device>>) -> Result<Self> {
        let devices = devices.into();
        if devices.is_empty() {
            return Err(refusal("a parallel device needs at least one device".into()));
        }
        Ok(Self { devices })
    }

    /// The components of a tensor on a parallel device, in the order of its devices.
    pub fn unpack(tensor: &Tensor) -> Result<&[Tensor]> {
        tensor.status()?;
        let packed = tensor.custom().map(|Packed(components)| &components[..]);
        packed.ok_or_else(|| refusal(format!("{} is not a parallel device", tensor.device())))
    }

    /// The results on each device.
    fn on_each(&self, op: Op<'_>, inputs: &[&Tensor]) -> Result<Vec<Vec<Tensor>>> {
        let run = |(position, device): (usize, &Device)| {
            // A host input is not packed, and serves every device.
            let component = |input| Self::unpack(input).map_or(input, |all| &all[position]);
            device.execute(op, &inputs.iter().copied().map(component).collect::<Vec<_>>())
        };
        self.devices.iter().enumerate().map(run).collect()
    }
}

impl CustomDevice for Parallel {
    fn copy_in(&self, device: &Device, tensor: &Tensor) -> Result<Tensor> {
        self.pack(device, &vec![tensor; self.devices.len()])
    }

    fn copy_out(&self, _: &Tensor, target: &Device) -> Result<Tensor> {
        Err(refusal(format!("{target} cannot hold all components; use `Parallel::unpack`")))
    }

    fn execute(&self, device: &Device, op: Op<'_>, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        // If a write fails on one device, those before it must get their old values back.
        let mut saved = Vec::new();
        if op.writes_variable() {
            for handle in &Self::unpack(inputs[0])?[..self.devices.len() - 1] {
                let variable = Variable::try_from(handle.clone())?;
                saved.push((variable.read(), variable));
            }
        }
        let results = self.on_each(op, inputs).inspect_err(|_| {
            saved.iter().for_each(|(old, variable)| _ = variable.assign(old));
        })?;
        let gather =
            |result: usize| Packed(results.iter().map(|all| all[result].clone()).collect());
        (0..op.result_count()).map(|result| device.wrap(gather(result))).collect()
    }

    fn pack(&self, device: &Device, parts: &[&Tensor]) -> Result<Tensor> {
        let (given, wanted) = (parts.len(), self.devices.len());
        if given != wanted {
            return Err(refusal(format!("it packs {wanted} tensors, but was given {given}")));
        }
        if parts.iter().any(|part| part.is_resource() != parts[0].is_resource()) {
            return Err(refusal("variables cannot be packed with arrays".into()));
        }
        let components = parts.iter().zip(&self.devices).map(|(part, place)| part.copy_to(place));
        let packed = Packed(components.collect::<Result<_>>()?);
        packed.shape()?;
        device.wrap(packed)
    }
}

impl CustomHandle for Packed {
    fn shape(&self) -> Result<Shape> {
        self.0[1..].iter().try_fold(self.0[0].shape()?, |common, component| {
            let other = component.shape()?;
            if (common.element(), common.rank()) != (other.element(), other.rank()) {
                return Err(refusal(format!("the components {common} and {other} are not alike")));
            }
            let merge = |(&a, &b): (&i64, &i64)| if a == b { a } else { Shape::UNKNOWN };
            let dims: Vec<_> = common.dims().iter().zip(other.dims()).map(merge).collect();
            Ok(Shape::new(common.element(), dims))
        })
    }

    fn summary(&self) -> String {
        let entry = |component: &Tensor| {
            let name = component.device().name();
            format!("{}:{}: {}", name.device_type(), name.id(), component.summary())
        };
        format!("{{{}}}", self.0.iter().map(entry).collect::<Vec<_>>().join(", "))
    }

    fn is_resource(&self) -> bool {
        self.0[0].is_resource()
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
