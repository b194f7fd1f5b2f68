//! Gives tensors the methods and operators of the builder's values.

use std::panic::Location;

use super::dispatch::Wish;
use super::op::Form;
use super::{Op, Tensor};
use crate::frontend::builder::{Receiver, Request, operators};
use crate::types::{ElementClass, Result, Scalar, Shape, internal, invalid};

impl Receiver for Tensor {
    fn apply(request: &Request, operands: &[&Self]) -> Vec<Self> {
        let device = operands[0].device();
        let results = Wish::Default(device).execute(Op(Form::Method(request)), operands);
        results.unwrap_or_else(|error| vec![Self::failed(device, error); request.results])
    }

    fn rank(&self) -> usize {
        self.shape().map_or(0, |shape| shape.rank())
    }

    fn is_unsigned(&self) -> bool {
        self.shape().is_ok_and(|shape| shape.element().class() == ElementClass::Unsigned)
    }

    fn scalar_like(&self, value: Scalar) -> Self {
        let caller = Location::caller();
        let number = self.shape().and_then(|shape| {
            self.number_of(Shape::scalar(shape.element()), value)
                .map_err(|error| error.at_caller(caller))
        });
        number.unwrap_or_else(|error| Self::failed(self.device(), error))
    }
}

impl Tensor {
    fn number_of(&self, shape: Shape, value: Scalar) -> Result<Self> {
        let (element, host) = (shape.element(), self.device().host());
        if self.is_quantized() {
            return Err(invalid!("a number cannot be used with a quantized tensor"));
        }
        if !value.fits(element) {
            return Err(invalid!("{element} cannot hold {value:?}"));
        }
        let cpu = host.physical().ok_or_else(|| internal!("the host is not physical"))?;
        Ok(Self::number(host, cpu.upload_bytes(shape, &value.encode(element))?))
    }
}

operators!(<> Tensor => Tensor);
operators!(<'a> &'a Tensor => Tensor);
