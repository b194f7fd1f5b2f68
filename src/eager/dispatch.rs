//! Decides where an op runs, and takes it there.

use std::panic::Location;

use itertools::Itertools;

use super::custom::Custom;
use super::device::Backend;
use super::op::Form;
use super::{Device, Op, Tensor};
use crate::frontend::builder::{Builder, Closure, Value, every};
use crate::runtime::Platform;
use crate::types::{Result, invalid};

/// What the caller says of the device.
#[derive(Clone, Copy)]
pub(super) enum Wish<'a> {
    Asked(&'a Device),
    /// For an op that has no input to decide.
    Default(&'a Device),
}

impl<'a> Wish<'a> {
    #[track_caller]
    pub fn execute(self, op: Op, inputs: &[&'a Tensor]) -> Result<Vec<Tensor>> {
        inputs.iter().try_for_each(|input| input.status())?;
        let caller = Location::caller();
        self.run(op, inputs).map_err(|error| match op.0 {
            // Its errors lie in its own source.
            Form::Function(function) => error.context(format_args!("`{}`", function.name())),
            _ => error.at_caller(caller),
        })
    }

    #[track_caller]
    pub fn trace<const N: usize, const M: usize>(
        self,
        inputs: [&'a Tensor; N],
        build: impl for<'r> Fn(&'r Builder, [Value<'r>; N]) -> [Value<'r>; M],
    ) -> Result<[Tensor; M]> {
        let build = Closure::new(move |builder, all| build(builder, every(all, 0, 1)).into());
        let op = Op(Form::Trace { build: &build, inputs: N, results: M });
        Ok(every(&self.execute(op, &inputs)?, 0, 1))
    }

    fn run(self, op: Op, inputs: &[&'a Tensor]) -> Result<Vec<Tensor>> {
        op.admit(inputs)?;
        let device = self.place(op, inputs)?;
        let custom = match device.backend() {
            Backend::Physical(physical) => return physical.execute(device, op, inputs),
            Backend::Custom(code) => Custom::new(device, &**code),
        };
        let bring = |(position, &input): (usize, &&Tensor)| match op.leaves_on_host(position, input)
        {
            true => Ok(input.clone()),
            false => input.bring_to(device),
        };
        let inputs: Vec<_> = inputs.iter().enumerate().map(bring).try_collect()?;
        custom.execute(op, &inputs.iter().collect_vec())
    }

    /// By the rules that [`Device::execute`] lists.
    fn place(self, op: Op, inputs: &[&'a Tensor]) -> Result<&'a Device> {
        let resources = inputs.iter().filter(|input| input.is_resource());
        if let Some(device) = sole(resources.map(|input| input.device()), "variables on")? {
            return Ok(device);
        }
        let default = match self {
            Self::Asked(device) => return Ok(device),
            Self::Default(device) => device,
        };
        let devices = || {
            let decides = |&(position, input): &(usize, &&Tensor)| {
                !input.is_number() && !op.leaves_on_host(position, input)
            };
            inputs.iter().enumerate().filter(decides).map(|(_, &input)| input.device())
        };
        let is_gpu =
            |device: &&Device| device.physical().is_some_and(|it| it.platform() != Platform::Cpu);
        let customs = devices().filter(|device| device.physical().is_none());
        Ok(sole(customs, "inputs on the custom devices")?
            .or_else(|| devices().find(is_gpu))
            .or_else(|| devices().next())
            .unwrap_or(default))
    }
}

/// The device that all of `devices` are, if there is any.
fn sole<'a>(
    mut devices: impl Iterator<Item = &'a Device>,
    what: &str,
) -> Result<Option<&'a Device>> {
    let Some(first) = devices.next() else { return Ok(None) };
    match devices.find(|&other| other != first) {
        Some(other) => {
            Err(invalid!("the op has {what} {first} and {other}, and can run on only one"))
        }
        None => Ok(Some(first)),
    }
}
