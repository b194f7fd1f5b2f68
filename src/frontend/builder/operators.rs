//! Rust's operators, for every type that has the methods of ops.

/// Implements the operators for `$operand`, which is the receiver `$output` or a reference to it.
macro_rules! operators {
    (<$($life:lifetime)?> $operand:ty => $output:ty) => {
        const _: () = {
            use std::ops;

            use $crate::frontend::builder::{ElementwiseOps, Operand, Receiver};

            #[track_caller]
            fn shift_right<R: Receiver>(operand: &R, amount: impl Operand<R>) -> R {
                if operand.is_unsigned() {
                    operand.shift_right_logical(amount)
                } else {
                    operand.shift_right_arithmetic(amount)
                }
            }

            operators!(@binary [$($life)?] $operand, $output, Add::add, ElementwiseOps::add);
            operators!(@binary [$($life)?] $operand, $output, Sub::sub, ElementwiseOps::subtract);
            operators!(@binary [$($life)?] $operand, $output, Mul::mul, ElementwiseOps::multiply);
            operators!(@binary [$($life)?] $operand, $output, Div::div, ElementwiseOps::divide);
            operators!(@binary [$($life)?] $operand, $output, Rem::rem, ElementwiseOps::remainder);
            operators!(@binary [$($life)?] $operand, $output, BitAnd::bitand, ElementwiseOps::and);
            operators!(@binary [$($life)?] $operand, $output, BitOr::bitor, ElementwiseOps::or);
            operators!(@binary [$($life)?] $operand, $output, BitXor::bitxor, ElementwiseOps::xor);
            operators!(@binary [$($life)?] $operand, $output, Shl::shl, ElementwiseOps::shift_left);
            operators!(@binary [$($life)?] $operand, $output, Shr::shr, shift_right);
            operators!(@unary [$($life)?] $operand, $output, Neg::neg, ElementwiseOps::negate);
            operators!(@unary [$($life)?] $operand, $output, Not::not, ElementwiseOps::not);
        };
    };
    (@unary [$($life:lifetime)?] $operand:ty, $output:ty, $operator:ident::$method:ident, $op:path) => {
        impl<$($life)?> ops::$operator for $operand {
            type Output = $output;

            #[track_caller]
            fn $method(self) -> $output {
                let operand: &$output = &self;
                $op(operand)
            }
        }
    };
    (@binary [$($life:lifetime)?] $operand:ty, $output:ty, $operator:ident::$method:ident, $op:path) => {
        impl<$($life,)? T: Operand<$output>> ops::$operator<T> for $operand {
            type Output = $output;

            #[track_caller]
            fn $method(self, rhs: T) -> $output {
                let lhs: &$output = &self;
                $op(lhs, rhs)
            }
        }

        operators!(@number [$($life)?] f64, $operand, $output, $operator::$method, $op);
        operators!(@number [$($life)?] i64, $operand, $output, $operator::$method, $op);
    };
    (@number [$($life:lifetime)?] $number:ty, $operand:ty, $output:ty, $operator:ident::$method:ident, $op:path) => {
        impl<$($life)?> ops::$operator<$operand> for $number {
            type Output = $output;

            #[track_caller]
            fn $method(self, rhs: $operand) -> $output {
                let rhs: &$output = &rhs;
                $op(&Operand::<$output>::beside(self, rhs), rhs)
            }
        }
    };
}

pub(crate) use operators;
