//! What each elementwise op means, for every element type, lane count and target.
//!
//! Invariant: no input makes the emitted code trap, call a library or give LLVM's poison, and a
//! lane's result depends neither on the other lanes nor on how many there are.

mod convert;
mod cost;
mod float;
mod integer;
mod narrow;
mod storage;

pub use self::cost::{cost, is_callable};
pub use self::storage::{register_type, stored_type};
use super::emit::Lanes;
use super::math::{self, Complex, complex};
use crate::ir::ops::{Direction, Elementwise, MathFunction};
use crate::types::{ElementClass, ElementType};
use smallvec::SmallVec;

/// The one part of a real element, or the real and the imaginary part of a complex one.
pub type Parts<'e> = SmallVec<[Lanes<'e>; 2]>;

/// Lanes of any element type, in the form in which they are computed on.
///
/// Each part is of [`register_type`], and holds only values that the element type has.
#[derive(Clone, Copy)]
pub struct Element<'e> {
    ty: ElementType,
    real: Lanes<'e>,
    imaginary: Option<Lanes<'e>>,
    /// The encoding of a narrow float, where it is at hand, so that a move converts nothing.
    stored: Option<Lanes<'e>>,
}

impl<'e> Element<'e> {
    /// An element from its parts. If only one of them is a scalar, it is broadcast.
    pub fn from_parts(ty: ElementType, parts: impl IntoIterator<Item = Lanes<'e>>) -> Self {
        let parts: Parts = parts.into_iter().collect();
        assert_eq!(parts.len(), 1 + usize::from(ty.is_complex()), "the parts of {ty}");
        assert!(parts.iter().all(|part| part.ty() == register_type(ty)), "the parts of {ty}");
        let lanes = parts[0].lanes().max(parts[parts.len() - 1].lanes());
        let imaginary = parts.get(1).map(|part| part.splat(lanes));
        Self { ty, real: parts[0].splat(lanes), imaginary, stored: None }
    }

    pub fn ty(self) -> ElementType {
        self.ty
    }

    pub fn lanes(self) -> usize {
        self.real.lanes()
    }

    pub fn parts(self) -> Parts<'e> {
        [self.real].into_iter().chain(self.imaginary).collect()
    }

    /// The only part of an element that is not complex.
    pub fn part(self) -> Lanes<'e> {
        assert!(self.imaginary.is_none(), "{} has two parts", self.ty);
        self.real
    }

    pub fn map_parts(self, map: impl FnMut(Lanes<'e>) -> Lanes<'e>) -> Self {
        Self::from_parts(self.ty, self.parts().into_iter().map(map))
    }

    /// A scalar in each of `lanes` lanes. An element that has so many already is itself.
    pub fn splat(self, lanes: usize) -> Self {
        let stored = self.stored.map(|stored| stored.splat(lanes));
        Self { stored, ..self.map_parts(|part| part.splat(lanes)) }
    }

    /// `then` in the lanes where `condition` is true, and `otherwise` in the rest.
    pub fn select(condition: Lanes<'e>, then: Self, otherwise: Self) -> Self {
        let choose = |(then, otherwise): (Lanes<'e>, Lanes<'e>)| condition.select(then, otherwise);
        let parts = then.parts().into_iter().zip(otherwise.parts()).map(choose);
        let stored = then.stored.zip(otherwise.stored).map(choose);
        Self { stored, ..Self::from_parts(then.ty, parts) }
    }

    /// The element as a complex number, whose imaginary part is zero if it has none.
    fn complex(self) -> Complex<'e> {
        Complex { re: self.real, im: self.imaginary.unwrap_or_else(|| self.real.constant(0)) }
    }
}

impl<'e> From<Lanes<'e>> for Element<'e> {
    fn from(lanes: Lanes<'e>) -> Self {
        Self::from_parts(lanes.ty(), [lanes])
    }
}

impl<'e> From<Complex<'e>> for Element<'e> {
    fn from(Complex { re, im }: Complex<'e>) -> Self {
        let ty = if re.ty() == ElementType::F32 { ElementType::C64 } else { ElementType::C128 };
        Self::from_parts(ty, [re, im])
    }
}

/// Emits a verified `op`. Each operand has one lane or as many as the result.
pub fn apply<'e>(op: Elementwise, operands: &[Element<'e>], result: ElementType) -> Element<'e> {
    use Elementwise::*;
    let lanes = operands.iter().map(|operand| operand.lanes()).max().expect("an op has operands");
    let element = match (op, operands) {
        (Convert, &[x]) => convert::convert(x, result),
        (BitcastConvert, &[x]) => convert::bitcast(x, result),
        (Select, &[condition, x, y]) => {
            Element::select(condition.part().unpredictable(lanes), x, y)
        }
        (Clamp, &[low, x, high]) => {
            apply(Minimum, &[apply(Maximum, &[x, low], result), high], result)
        }
        (Fma, &[a, b, c]) => {
            let [a, b, c] = [a, b, c].map(|operand| operand.part().splat(lanes));
            match result.bits() < 32 {
                true => convert::convert(math::fma_to_odd(a, b, c).into(), result),
                false => math::fma(a, b, c).into(),
            }
        }
        (Compare { direction, total_order }, &[x, y]) => {
            compare(direction, total_order, x, y).into()
        }
        (Real, &[x]) => Element::from_parts(result, [x.real]),
        (Imag, &[x]) => Element::from_parts(result, [x.complex().im]),
        (Complex, &[re, im]) => Element::from_parts(result, [re.part(), im.part()]),
        (Math(MathFunction::Square), &[x]) if !result.is_complex() => {
            apply(Multiply, &[x, x], result)
        }
        (Math(MathFunction::Conj), &[x]) if !result.is_complex() => x,
        _ => match operands[0].ty.class() {
            ElementClass::Float => float::apply(op, operands),
            ElementClass::Complex => apply_complex(op, operands),
            _ => integer::apply(op, operands),
        },
    };
    assert_eq!(element.ty, result, "the result of {}", op.name());
    element.splat(lanes)
}

/// One step of a sum of products: `total + a * b`, fused where the target and the type allow.
pub fn multiply_add<'e>(a: Element<'e>, b: Element<'e>, total: Element<'e>) -> Element<'e> {
    let ty = total.ty;
    let lanes = [a, b, total].map(Element::lanes).into_iter().fold(1, usize::max);
    let [a, b, total] = [a, b, total].map(|operand| operand.splat(lanes));
    match ty {
        ElementType::F32 | ElementType::F64 => a.real.fma(b.real, total.real).into(),
        ElementType::C64 | ElementType::C128 => {
            let [a, b, total] = [a, b, total].map(Element::complex);
            let re = (-a.im).fma(b.im, a.re.fma(b.re, total.re));
            Complex { re, im: a.im.fma(b.re, a.re.fma(b.im, total.im)) }.into()
        }
        _ => apply(Elementwise::Add, &[total, apply(Elementwise::Multiply, &[a, b], ty)], ty),
    }
}

fn apply_complex<'e>(op: Elementwise, operands: &[Element<'e>]) -> Element<'e> {
    use Elementwise::*;
    let (x, y) = (operands[0], operands[operands.len() - 1]);
    let (z, w) = (x.complex(), y.complex());
    match op {
        Maximum => Element::select(compare(Direction::Ge, false, x, y), x, y),
        Minimum => Element::select(compare(Direction::Le, false, x, y), x, y),
        Abs => z.abs().into(),
        _ => complex::apply(op, z, w).into(),
    }
}

fn compare<'e>(direction: Direction, total: bool, x: Element<'e>, y: Element<'e>) -> Lanes<'e> {
    let holds = |direction, x: Lanes<'e>, y: Lanes<'e>| {
        let [x, y] = [x, y].map(|x| if total && x.ty().is_float() { float::rank(x) } else { x });
        match direction {
            Direction::Eq => x.eq(y),
            Direction::Ne => x.ne(y),
            Direction::Ge => x.ge(y),
            Direction::Gt => x.gt(y),
            Direction::Le => x.le(y),
            Direction::Lt => x.lt(y),
        }
    };
    let by_real = holds(direction, x.real, y.real);
    match x.imaginary.zip(y.imaginary) {
        // Complex numbers are ordered by their real parts first.
        Some((a, b)) => {
            holds(Direction::Eq, x.real, y.real).select(holds(direction, a, b), by_real)
        }
        None => by_real,
    }
}
