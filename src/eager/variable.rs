//! Variables, whose values change while their handles stay.
//!
//! Invariant: a tensor that was read from a variable never changes. An update overwrites the
//! variable's memory only if no tensor shares it.

use std::sync::Mutex;

use itertools::{Itertools, chain};

use super::op::{Builtin, Form};
use super::{Op, Tensor};
use crate::frontend::builder::{Closure, Operand, Value, every};
use crate::runtime::{Buffer, lock};
use crate::types::{Error, ErrorKind, Result, Shape, invalid};

/// An array that can be replaced by another of its shape. Clones are the same variable.
///
/// Each op on it is atomic, runs on its device, and leaves it as it was if it fails.
#[derive(Clone, Debug)]
pub struct Variable(Tensor);

impl Variable {
    /// The resource that stands for it as an input. An op that expects an array reads it.
    pub fn handle(&self) -> &Tensor {
        &self.0
    }

    /// Its value now. Nothing is copied, unless it is updated while the tensor lives.
    #[track_caller]
    pub fn read(&self) -> Tensor {
        match self.0.device().execute(Builtin::ReadVariable.op(), &[&self.0]) {
            Ok(mut results) => results.remove(0),
            Err(error) => Tensor::failed(self.0.device(), error),
        }
    }

    /// Replaces its value.
    #[track_caller]
    pub fn assign(&self, value: &Tensor) -> Result<()> {
        self.0.device().execute(Builtin::AssignVariable.op(), &[&self.0, value]).map(drop)
    }

    /// Adds an array or a number to it, in place.
    #[track_caller]
    pub fn assign_add(&self, value: impl Operand<Tensor>) -> Result<()> {
        self.update([&value.beside(&self.0)], |old, [value]| old + value)
    }

    /// Subtracts an array or a number from it, in place.
    #[track_caller]
    pub fn assign_sub(&self, value: impl Operand<Tensor>) -> Result<()> {
        self.update([&value.beside(&self.0)], |old, [value]| old - value)
    }

    /// Overwrites it with what `build` builds of its value and of `inputs`, as one op. For the
    /// closure, see [`Context::trace`](super::Context::trace).
    #[track_caller]
    pub fn update<const N: usize>(
        &self,
        inputs: [&Tensor; N],
        build: impl for<'r> Fn(Value<'r>, [Value<'r>; N]) -> Value<'r>,
    ) -> Result<()> {
        let build = Closure::new(move |_, all| vec![build(all[0], every(all, 1, 1))]);
        let op = Op(Form::Update { build: &build, inputs: N + 1 });
        self.0.device().execute(op, &chain!([&self.0], inputs).collect_vec()).map(drop)
    }
}

impl TryFrom<Tensor> for Variable {
    type Error = Error;

    /// The variable that a resource stands for.
    fn try_from(handle: Tensor) -> Result<Self> {
        handle.status()?;
        if !handle.is_resource() {
            return Err(invalid!("the tensor on {} is not a variable's handle", handle.device()));
        }
        Ok(Self(handle))
    }
}

/// The value of a variable on a physical device.
pub(super) struct Slot {
    shape: Shape,
    /// None once the device itself has failed in the middle of an update.
    value: Mutex<Option<Buffer>>,
}

impl Slot {
    pub fn new(initial: Buffer) -> Self {
        Self { shape: initial.shape().clone(), value: Mutex::new(Some(initial)) }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn read(&self) -> Result<Buffer> {
        lock(&self.value).clone().ok_or_else(lost)
    }

    pub fn write(&self, value: Buffer) {
        *lock(&self.value) = Some(value);
    }

    /// Hands the value to `update`, which gives the new one, or an error and the old one.
    pub fn replace(
        &self,
        update: impl FnOnce(Buffer) -> Result<Buffer, (Error, Option<Buffer>)>,
    ) -> Result<()> {
        let mut value = lock(&self.value);
        let outcome;
        (outcome, *value) = match update(value.take().ok_or_else(lost)?) {
            Ok(new) => (Ok(()), Some(new)),
            Err((error, old)) => (Err(error), old),
        };
        outcome
    }
}

fn lost() -> Error {
    let message = "the variable's device failed during an update; assign it a new value";
    Error::new(ErrorKind::DataLoss, message)
}
