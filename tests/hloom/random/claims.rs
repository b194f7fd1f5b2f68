//! What must hold of each result when the inputs have fractions, and rounding shows.

use hloom::ElementType::{self, *};
use hloom::{HostArray, Scalar};
use itertools::{Itertools, izip};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::writer::{Value, Writer, limit, list};

/// The most roundings that a term meets on its way through a sum in blocks.
const DEEPEST_SUM: i64 = 1024;

/// A longer sum of narrow floats is carried in f32.
const LONGEST_NARROW_SUM: i64 = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    /// No sum leads to it, so it has the bits that it has at `-O0`.
    SameBits,
    /// It is a sum of so many such terms, and near the one that is taken in f64.
    NearSum { terms: i64 },
    /// It is true everywhere, however sums are ordered.
    Holds,
    /// It is computed from a sum, and may jump with that sum's last bit.
    Nothing,
}

/// A result with a claim of its own. For a sum, the `references` are the same sum in f64, and that
/// of the terms' magnitudes.
pub struct Claimed {
    pub value: Value,
    pub claim: Claim,
    pub references: Vec<Value>,
}

impl Writer {
    /// Writes an op that sums so many `terms` for each element.
    pub fn sum(
        &mut self,
        name: &str,
        operands: &[&Value],
        attributes: &str,
        terms: i64,
        result: Value,
    ) -> Value {
        let write = |writer: &mut Self, operands: &[&Value], result: Value| {
            let is_product = matches!(name, "dot_general" | "convolution");
            let region = (!is_product).then(|| writer.combiner(&result, Some("add")));
            writer.ops(name, operands, region.as_slice(), attributes, &[result]).remove(0)
        };
        let sum = write(self, operands, result);
        if !sum.element.real().is_float() {
            return sum;
        }
        let has_exact_terms = self.inexact.insert(sum.name.clone());
        if has_exact_terms && self.depth == 0 && self.dice.one_in(2) {
            let wide = if sum.element.is_complex() { C128 } else { F64 };
            let references = [("convert", wide), ("abs", F64)].map(|(last, element)| {
                let widen = |&operand: &&Value| match operand.element.real().is_float() {
                    true => {
                        let operand = self.retyped("convert", operand, wide);
                        self.retyped(last, &operand, element)
                    }
                    false => operand.clone(),
                };
                let operands = operands.iter().map(widen).collect_vec();
                write(self, &operands.iter().collect_vec(), Value { element, ..sum.clone() })
            });
            let (value, references) = (sum.clone(), references.into());
            self.claimed.push(Claimed { value, claim: Claim::NearSum { terms }, references });
        }
        sum
    }

    fn retyped(&mut self, name: &str, value: &Value, element: ElementType) -> Value {
        self.op(name, &[value], "", Value { element, ..value.clone() })
    }

    /// The maximum of some floats, which equals one of them and leaves none of them above zero when
    /// it is taken away. Both fail if two kernels compute a term differently.
    pub fn any_maximum(&mut self) -> Value {
        let value = self.real_array();
        let mut terms = if value.element.is_float() { value } else { self.convert(&value, F32) };
        terms = self.tame(&terms, limit(terms.element) / 8.0);
        // So cheap that each of its readers computes it anew.
        for (name, number) in [("multiply", 3), ("add", 1)] {
            if !self.dice.one_in(4) {
                let number = self.splat(&terms, number);
                terms = self.binary(name, &terms, &number);
            }
        }
        let axis = self.dice.below(terms.rank());
        let kept = (0..terms.rank()).filter(|&other| other != axis).collect_vec();
        let dims = kept.iter().map(|&axis| terms.dims[axis]).collect_vec();
        let reduce = |writer: &mut Self, input: &Value, name, initial| {
            let (initial, axes) =
                (writer.scalar(input.element, initial), list("dimensions", &[axis]));
            let region = writer.combiner(input, Some(name));
            let result = input.with_dims(&dims).with_bound(input.bound.max(3.0));
            writer.ops("reduce", &[input, &initial], &[region], &axes, &[result]).remove(0)
        };
        let terms = self.absorbing(&terms, terms.dims[axis], ("maximum", -3));
        let maximum = reduce(self, &terms, "maximum", -3);
        if self.depth > 0 {
            return maximum;
        }
        let spread = self.broadcast(&maximum, &terms.dims, &kept);
        let is_equal = self.compare("EQ", &terms, &spread);
        let (is_a_term, initial) = (reduce(self, &is_equal, "or", 0), self.splat(&maximum, -3));
        let is_initial = self.compare("EQ", &maximum, &initial);
        let (rest, zero) = (self.binary("subtract", &terms, &spread), self.splat(&terms, 0));
        for value in [self.binary("or", &is_a_term, &is_initial), self.compare("LE", &rest, &zero)]
        {
            self.claimed.push(Claimed { value, claim: Claim::Holds, references: Vec::new() });
        }
        maximum
    }
}

/// Checks `results` against those of the reference program at `-O0`.
pub fn check(claims: &[Claim], results: &[HostArray], reference: &[HostArray]) -> TestCaseResult {
    let mut sums = reference[claims.len()..].iter().tuples();
    for (result, (claim, found, expected)) in izip!(claims, results, reference).enumerate() {
        let fault = match *claim {
            Claim::SameBits => first_fault(found, expected, |a, b, _| bits(a) == bits(b)),
            Claim::Holds => first_fault(found, expected, |a, _, _| a == Scalar::Bool(true)),
            Claim::NearSum { terms } => {
                let (exact, magnitudes) = sums.next().expect("a sum has references");
                let magnitudes = magnitudes.as_slice::<f64>()?;
                first_fault(found, exact, |a, b, index| {
                    let bound = error_bound(found.shape().element(), terms, magnitudes[index]);
                    izip!(parts(a), parts(b)).all(|(a, b)| (a - b).abs() <= bound)
                })
            }
            Claim::Nothing => None,
        };
        prop_assert!(fault.is_none(), "result {result} fails {claim:?}: {}", fault.unwrap());
    }
    Ok(())
}

/// Describes the first pair of elements that `agree` refuses. It also gets their position.
pub fn first_fault(
    found: &HostArray,
    expected: &HostArray,
    agree: impl Fn(Scalar, Scalar, usize) -> bool,
) -> Option<String> {
    let mut pairs = found.values().zip_eq(expected.values()).enumerate();
    let (index, (found, expected)) = pairs.find(|&(index, (a, b))| !agree(a, b, index))?;
    Some(format!("it has {found:?} at {index}, and the reference {expected:?}"))
}

fn parts(scalar: Scalar) -> [f64; 2] {
    match scalar {
        Scalar::Float(real) => [real, 0.0],
        Scalar::Complex(number) => [number.re, number.im],
        _ => unreachable!("it is a sum of floats"),
    }
}

/// What tells elements apart, the signs of zeros included.
fn bits(scalar: Scalar) -> [i128; 2] {
    match scalar {
        Scalar::Bool(value) => [value.into(), 0],
        Scalar::Integer(value) => [value, 0],
        _ => parts(scalar).map(|part| part.to_bits().into()),
    }
}

/// How far rounding can move a sum of `terms` whose magnitudes add up to `magnitude`.
fn error_bound(element: ElementType, terms: i64, magnitude: f64) -> f64 {
    let roundoff = |element| 1.0 / limit(element);
    let is_carried_wider = element.bits() < 32 && terms > LONGEST_NARROW_SUM;
    let each = roundoff(if is_carried_wider { F32 } else { element });
    // Two roundings for each term: a complex product's, or the sum's and the reference's.
    let roundings = 2.0 * (terms + 1).min(DEEPEST_SUM) as f64;
    let least_normal = match element {
        F8E4M3FN => 2_f64.powi(-6),
        F16 => 2_f64.powi(-14),
        _ => f32::MIN_POSITIVE.into(),
    };
    (roundings * each + roundoff(element)) * magnitude.max(least_normal)
}
