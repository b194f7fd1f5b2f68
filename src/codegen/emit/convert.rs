//! Conversions between the types of [`Lanes`], and rounding to whole numbers.

use super::Lanes;
use crate::types::ElementType::{self, *};

impl<'e> Lanes<'e> {
    /// The machine's conversion. Integers wrap or are extended by their own signedness, and
    /// anything but zero is true. A float that becomes an integer is truncated and must fit.
    pub fn cast(self, ty: ElementType) -> Self {
        if ty == self.ty {
            return self;
        }
        if ty == Bool {
            return self.ne(0);
        }
        let target = Self { ty, ..self };
        let widens = ty.bits() > self.ty.bits();
        let name = match (self.ty.is_float(), ty.is_float()) {
            (true, true) if widens => "arith.extf",
            (true, true) => "arith.truncf",
            (true, false) => target.by_class("", "arith.fptosi", "arith.fptoui"),
            (false, true) => self.by_class("", "arith.sitofp", "arith.uitofp"),
            (false, false) if ty.bits() == self.ty.bits() => return target,
            (false, false) if widens => self.by_class("", "arith.extsi", "arith.extui"),
            (false, false) => "arith.trunci",
        };
        self.emit(name, &[self.value], ty, &[])
    }

    /// The same bits as another type of the same width.
    pub fn bitcast(self, ty: ElementType) -> Self {
        assert_eq!(self.ty.bits(), ty.bits(), "{} cannot be read as {ty}", self.ty);
        match ty.is_float() == self.ty.is_float() {
            true => Self { ty, ..self },
            false => self.emit("arith.bitcast", &[self.value], ty, &[]),
        }
    }

    /// The same bits as a signed integer.
    pub fn signed(self) -> Self {
        self.bitcast(self.by_width([I8, I16, I32, I64]))
    }

    /// The same bits as an unsigned integer.
    pub fn unsigned(self) -> Self {
        self.bitcast(self.by_width([U8, U16, U32, U64]))
    }

    fn by_width(self, types: [ElementType; 4]) -> ElementType {
        types[self.ty.bytes().ilog2() as usize]
    }

    /// The nearest whole number; a tie goes to the even one.
    pub fn round_even(self) -> Self {
        if self.emitter.features.rounding {
            return self.unary("llvm.intr.roundeven");
        }
        // From here up every float is whole, so adding this rounds the fraction away.
        let whole = if self.ty == F32 { 1.0 / f64::from(f32::EPSILON) } else { 1.0 / f64::EPSILON };
        let magnitude = self.abs();
        magnitude.lt(whole).select((magnitude + whole - whole).copysign(self), self)
    }

    pub fn floor(self) -> Self {
        if self.emitter.features.rounding {
            return self.unary("llvm.intr.floor");
        }
        let nearest = self.round_even();
        nearest.unless(nearest.gt(self), nearest - 1.0)
    }

    pub fn ceil(self) -> Self {
        if self.emitter.features.rounding { self.unary("llvm.intr.ceil") } else { -(-self).floor() }
    }

    pub fn trunc(self) -> Self {
        match self.emitter.features.rounding {
            true => self.unary("llvm.intr.trunc"),
            false => self.abs().floor().copysign(self),
        }
    }
}
