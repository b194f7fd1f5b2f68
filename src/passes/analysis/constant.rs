//! Computes ops on small constants when compiling.
//!
//! Invariant: a folded op gives the bits that its kernel would. So only correctly rounded
//! arithmetic is folded, and nothing that meets a NaN or a subnormal.

use itertools::{Itertools, izip};

use crate::ir::ops::{Direction, Elementwise, OpKind};
use crate::ir::{Cursor, Opcode, Value};
use crate::passes::rewrite::edit::{inverse, pick};
use crate::types::{ElementClass, ElementType, Scalar, Shape};

/// The most elements that are computed one by one.
pub const BUDGET: i64 = 64;

/// The bytes of one element.
type Bytes = smallvec::SmallVec<[u8; 16]>;

/// An array that is small, or else holds one value everywhere.
#[derive(Clone)]
pub struct Constant {
    shape: Shape,
    /// Every element, or one for all.
    bytes: Vec<u8>,
}

impl Constant {
    pub fn of(value: Value) -> Option<Self> {
        let op = value.producer()?;
        if op.is(Opcode::Iota) {
            return Self::fold(&OpKind::of(op).ok()?, &[], value.ty().shape()?);
        }
        let (dense, shape) = (value.as_constant()?.as_dense()?, value.ty().shape()?);
        (shape.count() > 0 && dense.bytes.len() <= BUDGET as usize * shape.element().bytes())
            .then(|| Self { shape, bytes: dense.bytes.to_vec() })
    }

    /// An array of no elements.
    pub fn empty(shape: Shape) -> Self {
        Self { shape, bytes: Vec::new() }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Every element of a small array of integers or booleans.
    pub fn integers(&self) -> Option<Vec<i64>> {
        let count = Some(self.shape.count()).filter(|&count| count <= BUDGET)?;
        let scalars = self.scalars().collect_vec().into_iter().cycle().take(count as usize);
        scalars.map(|scalar| integer(scalar)?.try_into().ok()).collect()
    }

    pub fn build(&self, cursor: Cursor) -> Value {
        cursor.constant(&self.shape, &self.bytes)
    }

    /// This splat, or these elements in their order, with other dimensions.
    pub fn resized(&self, dims: &[i64]) -> Self {
        Self { shape: self.shape.with_dims(dims), bytes: self.bytes.clone() }
    }

    /// Every element, or one for all.
    pub fn scalars(&self) -> impl Iterator<Item = Scalar> {
        let element = self.shape.element();
        self.bytes.chunks(element.bytes()).map(move |bytes| Scalar::decode(element, bytes))
    }

    /// The result, of `shape`, of an op on these operands.
    pub fn fold(kind: &OpKind, operands: &[Self], shape: Shape) -> Option<Self> {
        use OpKind::*;
        let is_splat = match kind {
            Elementwise(_)
            | BroadcastInDim { .. }
            | Reshape
            | Reverse { .. }
            | Slice(_)
            | Transpose { .. } => operands.iter().all(Self::is_splat),
            Concatenate { .. } | Pad(_) => {
                operands[0].is_splat() && operands.iter().map(|part| &part.bytes).all_equal()
            }
            Iota { .. } => false,
            _ => return None,
        };
        let bytes = if is_splat && !matches!(kind, Elementwise(_)) {
            operands[0].bytes.clone()
        } else if is_splat || (1..=BUDGET).contains(&shape.count()) {
            let count = if is_splat { 1 } else { shape.count() };
            let element = |position| element_of(kind, operands, &shape, position);
            (0..count).map(element).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()
        } else {
            return None;
        };
        Some(Self { shape, bytes })
    }

    fn is_splat(&self) -> bool {
        self.bytes.len() == self.shape.element().bytes()
    }

    fn element(&self, position: i64) -> &[u8] {
        let size = self.shape.element().bytes();
        if self.is_splat() { &self.bytes } else { &self.bytes[position as usize * size..][..size] }
    }

    fn at(&self, index: impl IntoIterator<Item = i64>) -> &[u8] {
        let position = izip!(index, self.shape.dims())
            .fold(0, |position: i64, (at, &dim)| position.saturating_mul(dim).saturating_add(at));
        self.element(position)
    }
}

/// The number that an integer or a boolean is.
pub fn integer(scalar: Scalar) -> Option<i128> {
    match scalar {
        Scalar::Bool(value) => Some(value.into()),
        Scalar::Integer(value) => Some(value),
        _ => None,
    }
}

fn element_of(kind: &OpKind, operands: &[Constant], shape: &Shape, position: i64) -> Option<Bytes> {
    let dims = shape.dims();
    let along = |axis: usize| match position {
        0 => 0,
        _ => position / dims[axis + 1..].iter().product::<i64>() % dims[axis],
    };
    let mut index = (0..dims.len()).map(along).collect_vec();
    let bytes = match kind {
        OpKind::Iota { axis } if shape.element().is_integer() => {
            return Some(Scalar::Integer(index[*axis].into()).encode(shape.element()));
        }
        OpKind::Elementwise(function) => return compute(*function, operands, position, shape),
        OpKind::Reshape => operands[0].element(position),
        OpKind::BroadcastInDim { axes } => {
            let own = izip!(pick(&index, axes), operands[0].shape.dims());
            operands[0].at(own.map(|(at, dim)| at.min(dim - 1)))
        }
        OpKind::Transpose { permutation } => operands[0].at(pick(&index, &inverse(permutation))),
        OpKind::Slice(axes) => {
            operands[0].at(izip!(index, axes).map(|(at, axis)| axis.start + at * axis.stride))
        }
        OpKind::Reverse { axes } => {
            axes.iter().for_each(|&axis| index[axis] = dims[axis] - 1 - index[axis]);
            operands[0].at(index)
        }
        &OpKind::Concatenate { axis } => {
            let part = operands.iter().find(|part| {
                let is_inside = index[axis] < part.shape.dims()[axis];
                index[axis] -= if is_inside { 0 } else { part.shape.dims()[axis] };
                is_inside
            })?;
            part.at(index)
        }
        _ => return None,
    };
    Some(bytes.into())
}

fn compute(
    function: Elementwise,
    operands: &[Constant],
    position: i64,
    shape: &Shape,
) -> Option<Bytes> {
    let (from, to) = (operands[0].shape.element(), shape.element());
    let bytes = |operand: usize| operands[operand].element(position);
    let scalar = |operand: usize| Scalar::decode(operands[operand].shape.element(), bytes(operand));
    let (a, b) = (scalar(0), scalar(operands.len() - 1));
    let result = match (function, a, b) {
        (Elementwise::Select, ..) => {
            return Some(bytes(if a == Scalar::Bool(true) { 1 } else { 2 }).into());
        }
        (Elementwise::BitcastConvert, ..) => {
            return (from.bits() == to.bits()).then(|| bytes(0).into());
        }
        (Elementwise::Clamp, ..) => {
            Scalar::Integer(integer(scalar(1))?.max(integer(a)?).min(integer(b)?))
        }
        (Elementwise::Fma, ..) => fused([a, scalar(1), b], from)?,
        (_, Scalar::Float(a), Scalar::Float(b)) if is_plain(a, from) && is_plain(b, from) => {
            on_floats(function, a, b, to)?
        }
        _ => on_integers(function, integer(a)?, integer(b)?, from, to)?,
    };
    let encoded = result.encode(to);
    match Scalar::decode(to, &encoded) {
        Scalar::Float(rounded) if !is_plain(rounded, to) => None,
        // Only the rounding to `f32` is trusted to match the kernels'.
        rounded @ Scalar::Float(_) if to.bits() < 32 && rounded != result => None,
        Scalar::Complex(_) => None,
        _ => Some(encoded),
    }
}

/// Whether every target treats the number alike, under every option.
fn is_plain(number: f64, element: ElementType) -> bool {
    let smallest = match element {
        ElementType::F64 => f64::MIN_POSITIVE,
        ElementType::F32 | ElementType::BF16 | ElementType::F16 => f32::MIN_POSITIVE.into(),
        _ => return false,
    };
    number == 0.0 || number.abs() >= smallest
}

/// Rounding first to a wider type would do harm here, so only the host's own types are folded.
fn fused(operands: [Scalar; 3], element: ElementType) -> Option<Scalar> {
    let [a, b, c] = operands.map(|operand| match operand {
        Scalar::Float(number) if is_plain(number, element) => Some(number),
        _ => None,
    });
    Some(Scalar::Float(match element {
        ElementType::F32 => (a? as f32).mul_add(b? as f32, c? as f32).into(),
        ElementType::F64 => a?.mul_add(b?, c?),
        _ => return None,
    }))
}

/// For `f32`, rounding first to `f64` does no harm to any of these ops.
fn on_floats(function: Elementwise, a: f64, b: f64, to: ElementType) -> Option<Scalar> {
    use Elementwise::*;
    Some(Scalar::Float(match function {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide => a / b,
        Sqrt => a.sqrt(),
        Negate => -a,
        Abs => a.abs(),
        Floor => a.floor(),
        Ceil => a.ceil(),
        Maximum => std::cmp::max_by(a, b, f64::total_cmp),
        Minimum => std::cmp::min_by(a, b, f64::total_cmp),
        Convert if to.is_float() => a,
        Convert if to.is_integer() => {
            let (least, most) = limits(to);
            return Some(Scalar::Integer((a as i128).clamp(least, most)));
        }
        Compare { direction, total_order } => {
            let order = if total_order { a.total_cmp(&b) } else { a.partial_cmp(&b)? };
            return Some(Scalar::Bool(holds(direction, order)));
        }
        _ => return None,
    }))
}

fn on_integers(
    function: Elementwise,
    a: i128,
    b: i128,
    from: ElementType,
    to: ElementType,
) -> Option<Scalar> {
    use Elementwise::*;
    let (bits, is_bool) = (from.bits(), from == ElementType::Bool);
    let shift = (0..bits.into()).contains(&b).then_some(b);
    let result = match function {
        Convert if to.is_float() => return (a.abs() < 1 << 53).then_some(Scalar::Float(a as f64)),
        Compare { direction, .. } => holds(direction, a.cmp(&b)).into(),
        Convert => a,
        Add => a + b,
        Subtract => a - b,
        Multiply => a.wrapping_mul(b),
        Divide => a.checked_div(b)?,
        Remainder => a.checked_rem(b)?,
        Negate => -a,
        Abs => a.abs(),
        Sign => a.signum(),
        Maximum => a.max(b),
        Minimum => a.min(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not if is_bool => 1 - a,
        Not => !a,
        ShiftLeft => a << shift?,
        ShiftRightLogical => a.rem_euclid(1 << bits) >> shift?,
        ShiftRightArithmetic => (a << (128 - bits) >> (128 - bits)) >> shift?,
        _ => return None,
    };
    Some(if to == ElementType::Bool { Scalar::Bool(result != 0) } else { Scalar::Integer(result) })
}

/// Whether two numbers in this order pass the comparison.
pub fn holds(direction: Direction, order: std::cmp::Ordering) -> bool {
    match direction {
        Direction::Eq => order.is_eq(),
        Direction::Ne => order.is_ne(),
        Direction::Ge => order.is_ge(),
        Direction::Gt => order.is_gt(),
        Direction::Le => order.is_le(),
        Direction::Lt => order.is_lt(),
    }
}

/// The least and the greatest value of an integer or boolean type.
pub fn limits(element: ElementType) -> (i128, i128) {
    let count = 1_i128 << element.bits().min(64);
    if element.class() == ElementClass::Signed {
        (-count / 2, count / 2 - 1)
    } else {
        (0, count - 1)
    }
}
