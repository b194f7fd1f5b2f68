//! How a user states a quantized type.

use std::hash::{Hash, Hasher};

use itertools::Itertools;

use crate::ir::Type;
use crate::ir::ops::require;
use crate::types::{ElementClass, ElementType, Result, invalid};

/// How numbers are stored as integers: `i` stands for `(i - zero_point) * scale`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantizer {
    storage: ElementType,
    axis: Option<usize>,
    parameters: Vec<(f64, i64)>,
}

impl Hash for Quantizer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.storage, self.axis, self.parameters.len()).hash(state);
        self.parameters.iter().for_each(|&(scale, point)| (scale.to_bits(), point).hash(state));
    }
}

impl Quantizer {
    /// One scale and zero point for the whole array.
    pub fn new(storage: ElementType, scale: f64, zero_point: i64) -> Self {
        Self { storage, axis: None, parameters: vec![(scale, zero_point)] }
    }

    /// A `(scale, zero_point)` for each position along `axis`.
    pub fn per_axis(storage: ElementType, axis: usize, parameters: &[(f64, i64)]) -> Self {
        Self { storage, axis: Some(axis), parameters: parameters.into() }
    }

    /// The type that an array of the type `operand` has once it is quantized.
    pub(super) fn ty(&self, operand: Type) -> Result<Type> {
        let (storage, bits) = (self.storage, self.storage.bits());
        let expressed =
            operand.quantization().map(|quantized| quantized.expressed).or(operand.element());
        let (Some(expressed), Some(dims)) =
            (expressed.filter(|element| element.is_float()), operand.dims())
        else {
            return Err(invalid!(
                "{operand} cannot be quantized, as it holds no floating-point numbers"
            ));
        };
        require!(
            storage.is_integer() && bits <= 32,
            "the storage must be an integer type of up to 32 bits, not {storage}"
        );
        let is_valid = !self.parameters.is_empty()
            && self.parameters.iter().all(|&(scale, _)| scale > 0.0 && scale.is_finite());
        require!(is_valid, "each scale must be positive and finite, unlike {:?}", self.parameters);
        let sign = if storage.class() == ElementClass::Signed { 'i' } else { 'u' };
        let parameters =
            self.parameters.iter().map(|(scale, point)| format!("{scale:.17e}:{point}")).join(", ");
        let parameters = self
            .axis
            .map_or(format!(", {parameters}"), |axis| format!(":{axis}, {{{parameters}}}"));
        let text = format!("!quant.uniform<{sign}{bits}:{expressed}{parameters}>");
        let element = Type::parse(operand.context(), &text)
            .ok_or_else(|| invalid!("{text} is not a valid type"))?;
        Ok(element.tensor_of(&dims, None))
    }
}
