//! Rust's operators on [`Lanes`].
//!
//! Integers wrap around. As in LLVM, the caller must rule out a division by zero and a shift by
//! the width or more. There is no `%` for floats, which would call the C library.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use super::{Lanes, Operand};

macro_rules! operators {
    ($($trait:ident $method:ident: $float:literal $signed:literal $unsigned:literal;)*) => {$(
        impl<'e, Rhs: Operand<'e>> $trait<Rhs> for Lanes<'e> {
            type Output = Self;
            fn $method(self, rhs: Rhs) -> Self {
                self.binary(self.by_class($float, $signed, $unsigned), rhs)
            }
        }

        operators!(@literal i64, $trait $method);
        operators!(@literal f64, $trait $method);
    )*};
    (@literal $literal:ty, $trait:ident $method:ident) => {
        impl<'e> $trait<Lanes<'e>> for $literal {
            type Output = Lanes<'e>;
            fn $method(self, rhs: Lanes<'e>) -> Lanes<'e> {
                self.like(rhs).$method(rhs)
            }
        }
    };
}

operators! {
    Add add: "arith.addf" "arith.addi" "arith.addi";
    Sub sub: "arith.subf" "arith.subi" "arith.subi";
    Mul mul: "arith.mulf" "arith.muli" "arith.muli";
    Div div: "arith.divf" "arith.divsi" "arith.divui";
    Rem rem: "" "arith.remsi" "arith.remui";
    BitAnd bitand: "" "arith.andi" "arith.andi";
    BitOr bitor: "" "arith.ori" "arith.ori";
    BitXor bitxor: "" "arith.xori" "arith.xori";
    Shl shl: "" "arith.shli" "arith.shli";
    Shr shr: "" "arith.shrsi" "arith.shrui";
}

impl Neg for Lanes<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.ty.is_float() { self.unary("arith.negf") } else { 0 - self }
    }
}

impl Not for Lanes<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self ^ -1
    }
}
