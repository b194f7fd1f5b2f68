//! Complex arithmetic.

use crate::codegen::emit::Lanes;
use crate::ir::ops::Elementwise;

#[derive(Clone, Copy)]
pub struct Complex<'e> {
    pub re: Lanes<'e>,
    pub im: Lanes<'e>,
}

impl<'e> Complex<'e> {
    pub fn abs(self) -> Lanes<'e> {
        unimplemented!("abs")
    }
}

pub fn apply<'e>(op: Elementwise, z: Complex<'e>, w: Complex<'e>) -> Complex<'e> {
    let (re, im) = match op {
        Elementwise::Add => (z.re + w.re, z.im + w.im),
        Elementwise::Subtract => (z.re - w.re, z.im - w.im),
        Elementwise::Multiply => (z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re),
        _ => unimplemented!("{}", op.name()),
    };
    Complex { re, im }
}
