//! A scalar or a vector, and what can be done to it besides the operators and conversions.

use super::{Emitter, Splat};
use crate::ir::{Attr, Value};
use crate::types::{ElementClass, ElementType};

/// An SSA value: a scalar (one lane) or a vector of booleans, 8- to 64-bit integers, f32 or f64.
#[derive(Clone, Copy)]
pub struct Lanes<'e> {
    pub(super) emitter: &'e Emitter,
    pub(super) value: Value,
    pub(super) ty: ElementType,
    pub(super) lanes: usize,
}

/// What can be combined with [`Lanes`]: other lanes, or a literal, which takes their type.
pub trait Operand<'e>: Copy {
    fn like(self, model: Lanes<'e>) -> Lanes<'e>;
}

impl<'e> Operand<'e> for Lanes<'e> {
    fn like(self, model: Self) -> Self {
        assert_eq!(self.ty, model.ty, "operands have one type");
        self.splat(self.lanes.max(model.lanes))
    }
}

impl<'e> Operand<'e> for i64 {
    fn like(self, model: Lanes<'e>) -> Lanes<'e> {
        model.emitter.int_splat(model.ty, self, model.lanes)
    }
}

impl<'e> Operand<'e> for f64 {
    fn like(self, model: Lanes<'e>) -> Lanes<'e> {
        model.emitter.float_splat(model.ty, self, model.lanes)
    }
}

impl<'e> Lanes<'e> {
    pub fn emitter(self) -> &'e Emitter {
        self.emitter
    }

    pub fn value(self) -> Value {
        self.value
    }

    /// Another value of the same type, such as a loop's argument.
    pub fn with_value(self, value: Value) -> Self {
        self.emitter.wrap(value, self.ty, self.lanes)
    }

    pub fn lanes(self) -> usize {
        self.lanes
    }

    pub fn ty(self) -> ElementType {
        self.ty
    }

    /// A constant with the type and the lane count of `self`.
    pub fn constant(self, literal: impl Operand<'e>) -> Self {
        literal.like(self)
    }

    /// The value of every lane, if this is an integer constant. It is extended by its sign.
    pub fn as_int(self) -> Option<i64> {
        self.payload().filter(|_| !self.ty.is_float())
    }

    /// The value of every lane, if this is a floating-point constant.
    pub fn as_float(self) -> Option<f64> {
        let value = f64::from_bits(self.payload().filter(|_| self.ty.is_float())? as u64);
        Some(if self.ty == ElementType::F32 { f64::from(value as f32) } else { value })
    }

    fn payload(self) -> Option<i64> {
        self.emitter.payloads.borrow().get(&self.value).copied()
    }

    /// Emits an op whose result has the lane count of `self` and the type `ty`.
    pub(super) fn emit(
        self,
        name: &str,
        operands: &[Value],
        ty: ElementType,
        attributes: &[(&str, Attr)],
    ) -> Self {
        let result = self.emitter.ty(ty, self.lanes);
        Self { value: self.emitter.cursor().value(name, operands, result, attributes), ty, ..self }
    }

    pub(super) fn unary(self, name: &str) -> Self {
        self.emit(name, &[self.value], self.ty, &[])
    }

    pub(super) fn binary(self, name: &str, rhs: impl Operand<'e>) -> Self {
        let rhs = rhs.like(self);
        match (name, self.as_int(), rhs.as_int()) {
            // Indices are full of these, and every op takes time to compile.
            ("arith.muli", _, Some(1)) | ("arith.addi", _, Some(0)) => self.splat(rhs.lanes),
            ("arith.addi", Some(0), _) => rhs,
            _ => self.binary_with(name, rhs, self.ty, &[]),
        }
    }

    fn binary_with(
        self,
        name: &str,
        rhs: impl Operand<'e>,
        ty: ElementType,
        attributes: &[(&str, Attr)],
    ) -> Self {
        let rhs = rhs.like(self);
        rhs.emit(name, &[self.splat(rhs.lanes).value, rhs.value], ty, attributes)
    }

    /// The choice for the kind of `self`. A boolean counts as unsigned.
    pub(super) fn by_class<T>(self, float: T, signed: T, unsigned: T) -> T {
        match self.ty.class() {
            ElementClass::Float => float,
            ElementClass::Signed => signed,
            _ => unsigned,
        }
    }

    /// A scalar in each of `lanes` lanes. A value that has so many already is itself.
    pub fn splat(self, lanes: usize) -> Self {
        if self.lanes == lanes {
            return self;
        }
        assert_eq!(self.lanes, 1, "only a scalar can be broadcast to {lanes} lanes");
        match self.payload() {
            Some(payload) => self.emitter.constant(Splat { ty: self.ty, payload, lanes }),
            None => Self { lanes, ..self }.unary("vector.broadcast"),
        }
    }

    /// One lane, as a scalar.
    pub fn extract(self, lane: usize) -> Self {
        self.extract_at(self.emitter.int(ElementType::I32, lane as i64))
    }

    /// The lane whose number is the scalar `lane`, which must exist.
    pub fn extract_at(self, lane: Self) -> Self {
        match self.lanes {
            1 => self,
            _ => lane.emit("llvm.extractelement", &[self.value, lane.value], self.ty, &[]),
        }
    }

    /// `self` with `scalar` in one lane.
    pub fn insert(self, lane: usize, scalar: Self) -> Self {
        if self.lanes == 1 {
            return scalar;
        }
        let lane = self.emitter.int(ElementType::I32, lane as i64);
        self.emit("llvm.insertelement", &[self.value, scalar.value, lane.value], self.ty, &[])
    }

    /// The lanes at `picks` in the concatenation of `self` and `other`, which may differ in length.
    pub fn shuffle(self, other: Self, picks: &[usize]) -> Self {
        if let &[pick] = picks {
            return pick
                .checked_sub(self.lanes)
                .map_or_else(|| self.extract(pick), |lane| other.extract(lane));
        }
        // LLVM shuffles two vectors of one length.
        let width = self.lanes.max(other.lanes).max(2).next_power_of_two();
        let widened = |part: Self| match part.lanes.next_power_of_two() {
            1 => part.splat(width).value,
            padded if padded == width => part.value,
            padded => self.emitter.shuffle([part.value; 2], (0..width).map(|lane| lane % padded)),
        };
        let position = |&pick: &usize| pick.checked_sub(self.lanes).map_or(pick, |at| width + at);
        // The padding goes on from the last pick, which makes taking a prefix free.
        let last = position(&picks[picks.len() - 1]);
        let padding = (1..).map(|ahead| last / width * width + (last + ahead) % width);
        let mask = picks.iter().map(position).chain(padding).take(picks.len().next_power_of_two());
        let value = self.emitter.shuffle([widened(self), widened(other)], mask);
        Self { value, lanes: picks.len(), ..self }
    }

    /// `then` in the lanes where the boolean `self` is true, and `otherwise` in the rest.
    pub fn select(self, then: Self, otherwise: impl Operand<'e>) -> Self {
        let then = then.splat(then.lanes.max(self.lanes));
        let otherwise = otherwise.like(then);
        let then = then.splat(otherwise.lanes);
        if self.lanes == 1 && then.is_long_mask() {
            // This becomes a branch.
            return self.select(then.in_transit(), otherwise.in_transit()).arrived(then.ty);
        }
        self.select_by_registers(then, otherwise).unwrap_or_else(|| {
            then.emit("arith.select", &[self.value, then.value, otherwise.value], then.ty, &[])
        })
    }

    /// `self`, but for `replacement` in the lanes where `condition` is true.
    pub fn unless(self, condition: Self, replacement: impl Operand<'e>) -> Self {
        condition.select(replacement.like(self), self)
    }

    /// Whether any lane of a boolean is true.
    pub fn any(self) -> Self {
        if self.lanes == 1 {
            return self;
        }
        let scalar = Self { lanes: 1, ..self };
        let all = self.pick((0..self.lanes.next_power_of_two()).map(|lane| lane % self.lanes));
        scalar.emit("llvm.intr.vector.reduce.or", &[all.value], self.ty, &[])
    }

    /// Compares by arith's predicate for floats, for signed integers or for unsigned ones.
    fn compare(self, rhs: impl Operand<'e>, [float, signed, unsigned]: [i64; 3]) -> Self {
        let name = self.by_class("arith.cmpf", "arith.cmpi", "arith.cmpi");
        let predicate = Attr::i64(self.emitter.context(), self.by_class(float, signed, unsigned));
        self.binary_with(name, rhs, ElementType::Bool, &[("predicate", predicate)])
    }

    pub fn eq(self, rhs: impl Operand<'e>) -> Self {
        self.compare(rhs, [1, 0, 0])
    }

    /// The only comparison that is true for a NaN.
    pub fn ne(self, rhs: impl Operand<'e>) -> Self {
        self.compare(rhs, [13, 1, 1])
    }

    pub fn lt(self, rhs: impl Operand<'e>) -> Self {
        self.compare(rhs, [4, 2, 6])
    }

    pub fn le(self, rhs: impl Operand<'e>) -> Self {
        self.compare(rhs, [5, 3, 7])
    }

    pub fn gt(self, rhs: impl Operand<'e>) -> Self {
        self.compare(rhs, [2, 4, 8])
    }

    pub fn ge(self, rhs: impl Operand<'e>) -> Self {
        self.compare(rhs, [3, 5, 9])
    }

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// The smaller. Floats that are equal or unordered give `self`, as one x86 instruction does.
    pub fn min(self, rhs: impl Operand<'e>) -> Self {
        let rhs = rhs.like(self);
        match self.ty.is_float() {
            true => rhs.lt(self).select(rhs, self),
            false => self.binary(self.by_class("", "arith.minsi", "arith.minui"), rhs),
        }
    }

    /// The larger. Floats that are equal or unordered give `self`, as one x86 instruction does.
    pub fn max(self, rhs: impl Operand<'e>) -> Self {
        let rhs = rhs.like(self);
        match self.ty.is_float() {
            true => rhs.gt(self).select(rhs, self),
            false => self.binary(self.by_class("", "arith.maxsi", "arith.maxui"), rhs),
        }
    }

    /// IEEE 754's minimum of floats, in which a NaN wins and -0 is below +0.
    pub fn minimum(self, rhs: Self) -> Self {
        self.extreme("arith.minimumf", rhs, Self::min, |a, b| a | b)
    }

    /// IEEE 754's maximum of floats, in which a NaN wins and -0 is below +0.
    pub fn maximum(self, rhs: Self) -> Self {
        self.extreme("arith.maximumf", rhs, Self::max, |a, b| a & b)
    }

    /// The op `name`. For two scalars LLVM would branch on a sign, which no processor can predict,
    /// so both orders of `pick` are taken, and the bits of two zeros are joined.
    fn extreme(
        self,
        name: &str,
        rhs: Self,
        pick: fn(Self, Self) -> Self,
        join: fn(Self, Self) -> Self,
    ) -> Self {
        let is_variable = |it: Self| it.lanes == 1 && it.payload().is_none();
        if self.emitter.features.ieee_extrema || !(is_variable(self) && is_variable(rhs)) {
            return self.binary(name, rhs);
        }
        let bits = if self.ty == ElementType::F32 { ElementType::I32 } else { ElementType::I64 };
        let joined = join(pick(self, rhs).bitcast(bits), pick(rhs, self).bitcast(bits));
        joined.bitcast(self.ty).unless(rhs.is_nan(), rhs).unless(self.is_nan(), self)
    }

    /// `self * factor + addend`, rounded once if the target has a fused multiply-add.
    pub fn fma(self, factor: impl Operand<'e>, addend: impl Operand<'e>) -> Self {
        if !(self.ty.is_float() && self.emitter.features.fma) {
            return self * factor + addend;
        }
        let factor = factor.like(self);
        let addend = addend.like(factor);
        let operands = [self, factor, addend].map(|operand| operand.splat(addend.lanes).value);
        addend.emit("llvm.intr.fma", &operands, self.ty, &[])
    }

    /// The magnitude. That of the least integer is itself.
    pub fn abs(self) -> Self {
        match self.ty.class() {
            ElementClass::Float => self.unary("llvm.intr.fabs"),
            ElementClass::Signed => self.max(-self),
            _ => self,
        }
    }

    /// The same scalar of 32 or 64 bits, of which LLVM knows nothing. It is for NVIDIA's GPUs.
    pub fn opaque(self) -> Self {
        let (context, bits) = (self.emitter.context(), self.ty.bits());
        let attributes = [
            ("asm_string", Attr::string(context, format!("mov.b{bits} $0, $1;"))),
            ("constraints", Attr::string(context, if bits == 64 { "=l,l" } else { "=r,r" })),
        ];
        let (cursor, value) = (self.emitter.cursor(), self.value());
        self.with_value(cursor.value("llvm.inline_asm", &[value], value.ty(), &attributes))
    }

    /// The magnitude of `self` with the sign of `sign`.
    pub fn copysign(self, sign: Self) -> Self {
        self.binary("llvm.intr.copysign", sign)
    }

    pub fn sqrt(self) -> Self {
        self.unary("llvm.intr.sqrt")
    }

    /// `self` times 2 to the whole power `exponent`, if the target has instructions for as much.
    pub fn native_scale(self, exponent: Self) -> Option<Self> {
        let width = 64 / self.ty.bytes();
        let padded = self.lanes.next_power_of_two();
        if !self.emitter.features.avx512 || padded < width {
            return None;
        }
        let exponent = exponent.like(self);
        if padded > width {
            let lanes: Vec<_> = (0..self.lanes).collect();
            let (low, high) = lanes.split_at(padded / 2);
            let half = |at| self.shuffle(self, at).native_scale(exponent.shuffle(exponent, at));
            return Some(half(low)?.shuffle(half(high)?, &lanes));
        }
        let (suffix, mask) = match self.ty {
            ElementType::F32 => ("ps", ElementType::I16),
            _ => ("pd", ElementType::I8),
        };
        let (all_lanes, usual_rounding) =
            (self.emitter.int(mask, -1), self.emitter.int(ElementType::I32, 4));
        let operands = [self, exponent, self, all_lanes, usual_rounding].map(Self::value);
        let name = format!("llvm.x86.avx512.mask.scalef.{suffix}.512");
        let call = self.emitter.cursor().intrinsic(&name, &operands, &[self.value.ty()]);
        Some(self.with_value(call.result(0)))
    }

    pub fn count_ones(self) -> Self {
        self.unary("llvm.intr.ctpop")
    }

    pub fn leading_zeros(self) -> Self {
        let defined_at_zero = [("is_zero_poison", Attr::bool(self.emitter.context(), false))];
        self.emit("llvm.intr.ctlz", &[self.value], self.ty, &defined_at_zero)
    }

    /// The high half of the double-width product.
    pub fn mul_high(self, rhs: impl Operand<'e>) -> Self {
        let rhs = rhs.like(self);
        let name = self.by_class("", "arith.mulsi_extended", "arith.mului_extended");
        let operands = [self.splat(rhs.lanes).value, rhs.value];
        let op = self.emitter.cursor().create(name, &operands, &[rhs.value.ty(); 2], &[], &[]);
        rhs.with_value(op.result(1))
    }
}
