//! The rules of ops on single elements.

use super::Class::{Boolean, Complex, Float, PerTensor, Signed, Unsigned};
use super::*;

pub fn elementwise(site: Site, op: Elementwise) -> Result<Tensor> {
    let operands = operands(site, op)?;
    // The predicate of a select and the limits of a clamp may be scalars.
    let is_broadcast = |position: usize| {
        matches!((op, position), (Elementwise::Select, 0) | (Elementwise::Clamp, 0 | 2))
            && operands[position].rank() == 0
    };
    let full = (0..operands.len()).filter(|&at| !is_broadcast(at)).map(|at| &operands[at]);
    let dims = common_dims(full, "the operands")?;
    let result = with_result_element(site, op, &operands, dims)?;
    if op == Elementwise::BitcastConvert { bitcast(&operands[0], result) } else { Ok(result) }
}

/// The operands, each of an element type that `op` is defined for.
pub fn operands(site: Site, op: Elementwise) -> Result<Vec<Tensor>> {
    site.count(op.arity())?;
    let classes = |position| match (op, position) {
        (Elementwise::Select, 0) => &[Boolean][..],
        _ => domain(op),
    };
    (0..op.arity()).map(|position| site.tensor(position, classes(position))).collect()
}

fn domain(op: Elementwise) -> Classes {
    use Elementwise as E;
    use MathFunction as M;
    match op {
        E::Add | E::BitcastConvert => ANY,
        E::Maximum | E::Minimum | E::Multiply | E::Compare { .. } | E::Select | E::Clamp => UNIFORM,
        E::Convert => &[Boolean, Signed, Unsigned, Float, Complex],
        E::Negate | E::Subtract | E::Divide | E::Remainder | E::Power | E::Math(M::Square) => {
            NUMBERS
        }
        E::Abs | E::Sign => &[Signed, Float, Complex, PerTensor],
        E::And | E::Or | E::Xor | E::Not => &[Boolean, Signed, Unsigned],
        E::CountLeadingZeros
        | E::Popcnt
        | E::ShiftLeft
        | E::ShiftRightArithmetic
        | E::ShiftRightLogical
        | E::Math(M::Mulhi) => INTEGERS,
        E::Real | E::Imag => &[Float, Complex],
        E::Complex | E::Fma => &[Float],
        E::Atan2
        | E::Cbrt
        | E::Cosine
        | E::Exp2
        | E::Exponential
        | E::ExponentialMinusOne
        | E::Log
        | E::Log2
        | E::LogPlusOne
        | E::Logistic
        | E::Rsqrt
        | E::Sine
        | E::Sqrt
        | E::Tan
        | E::Tanh => INEXACT,
        E::Math(
            M::Acos
            | M::Acosh
            | M::Asin
            | M::Asinh
            | M::Atan
            | M::Atanh
            | M::Conj
            | M::Cosh
            | M::Sinh,
        ) => INEXACT,
        E::Ceil
        | E::Floor
        | E::IsFinite
        | E::RoundNearestAfz
        | E::RoundNearestEven
        | E::ReducePrecision { .. }
        | E::Math(_) => FLOATS,
    }
}

/// A tensor of `dims`, with the elements that `op` gives for `operands`.
pub fn with_result_element(
    site: Site,
    op: Elementwise,
    operands: &[Tensor],
    dims: Vec<Dim>,
) -> Result<Tensor> {
    use Elementwise as E;
    use MathFunction as M;
    let data = &operands[usize::from(op == E::Select)..];
    for other in &data[1..] {
        same_baseline(&data[0], other, "the operands")?;
    }
    if let E::ReducePrecision { exponent_bits, .. } = op {
        require!(exponent_bits > 0, "the exponent must have at least 1 bit, not 0");
    }
    let element = match op {
        E::Compare { .. } | E::IsFinite | E::Math(M::IsInf | M::IsNegInf | M::IsPosInf) => {
            site.element(ElementType::Bool)
        }
        E::Abs | E::Real | E::Imag => data[0].element.real(),
        E::Complex => data[0].element.complex()?,
        E::Convert | E::BitcastConvert => site.result(0, domain(op))?.element,
        E::Add => sum_element(data[0].element, data[1].element)?,
        _ => data[0].element,
    };
    Ok(site.rescaled(0, Tensor { element, dims }))
}

/// A sum is quantized per axis if either term is.
fn sum_element(lhs: Element, rhs: Element) -> Result<Element> {
    match (lhs.quantized_axis(), rhs.quantized_axis()) {
        (Some(a), Some(b)) if a != b => {
            Err(invalid!("the operands must be quantized along the same axis, not {a} and {b}"))
        }
        (None, Some(_)) => Ok(rhs),
        _ => Ok(lhs),
    }
}

/// The narrower side has one more axis, which runs over the pieces of a wider element.
fn bitcast(operand: &Tensor, mut result: Tensor) -> Result<Tensor> {
    let (from, to) = (operand.element, result.element);
    require!(
        from.is(&[Complex]) == to.is(&[Complex]),
        "either both types are complex or neither is, but they are {from} and {to}"
    );
    let (narrow, wide) = (from.bits().min(to.bits()), from.bits().max(to.bits()));
    require!(wide % narrow == 0, "neither of {from} and {to} is a whole number of the other");
    let pieces = Dim::Static((wide / narrow).into());
    if to.bits() < from.bits() {
        result.dims.push(pieces);
    } else if to.bits() > from.bits() {
        let fits = result.dims.pop().is_some_and(|last| last.may_equal(pieces));
        require!(fits, "to make {to}, the last dimension of {operand} must be {pieces}");
    }
    Ok(result)
}

pub fn quantize(site: Site) -> Result<Tensor> {
    let [operand] = site.tensors([&[Float, PerTensor, Class::PerAxis]])?;
    let result = site.result(0, QUANTIZED)?;
    let (from, to) = (expressed(site, operand.element), expressed(site, result.element));
    require!(from == to, "the result must express {from} as the operand does, not {to}");
    Ok(operand.with_element(result.element))
}

pub fn dequantize(site: Site) -> Result<Tensor> {
    let [operand] = site.tensors([QUANTIZED])?;
    Ok(operand.with_element(expressed(site, operand.element)))
}

/// The type of the numbers that `element` stands for.
pub fn expressed(site: Site, element: Element) -> Element {
    element.quantized().map_or(element, |quantized| site.element(quantized.expressed))
}
