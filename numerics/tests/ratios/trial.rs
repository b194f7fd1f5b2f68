//! One matrix under test, and the measures that LAPACK's own tests take.

use std::cell::RefCell;

use hloom_numerics::Host;

use crate::dense::{Dense, Element, Format, Stored, adjoint, divided, magnitude, norm};
use crate::families::Maker;

/// No ratio may be larger. LAPACK's own tests allow from 20 to 50.
pub const THRESHOLD: f64 = 10.0;

pub struct Trial<'a> {
    pub host: &'a dyn Host,
    pub format: Format,
    /// For right-hand sides and the like.
    pub maker: Maker,
    /// Its bits choose the layout, and among the options of a routine.
    pub variant: usize,
    /// An error over the one that rounding is entitled to, for each thing measured.
    pub ratios: RefCell<Vec<(&'static str, f64)>>,
}

impl<'a> Trial<'a> {
    pub fn new<T: Element>(host: &'a dyn Host, (m, n): (usize, usize), variant: usize) -> Self {
        let maker = Maker::new(m, n, T::FORMAT, variant as u64);
        Self { host, format: T::FORMAT, maker, variant, ratios: RefCell::default() }
    }

    pub fn option(&self, bit: usize) -> bool {
        self.variant >> bit & 1 == 1
    }

    pub fn store<T: Element>(&self, a: &Dense) -> Stored<T> {
        Stored::new(a, self.option(0))
    }

    pub fn room<T: Element>(&self, rows: usize, columns: usize) -> Stored<T> {
        Stored::unwritten(rows, columns, self.option(0))
    }

    pub fn require(&self, name: &'static str, holds: bool) {
        self.record(name, if holds { 0.0 } else { f64::INFINITY });
    }

    /// `error / (n ε size)`. The numbers were divided by `unit`; before that, no rounding error
    /// could be less than the gap between subnormal numbers.
    pub fn error(&self, name: &'static str, error: f64, n: usize, size: f64, unit: f64) {
        let size = size.max(n as f64 * (self.format.least_normal / unit));
        self.record(
            name,
            if error == 0.0 { 0.0 } else { error / size / (n as f64 * self.format.epsilon) },
        );
    }

    /// `‖a - product‖ / (n ε ‖a‖)`. `product` takes a power of two to divide one of its factors by,
    /// so that the test itself does not overflow.
    pub fn residual(&self, name: &'static str, a: &Dense, product: impl FnOnce(f64) -> Dense) {
        let unit = magnitude(a);
        let a = divided(a, unit);
        self.error(name, norm(&(&a - product(unit))), a.nrows().max(a.ncols()), norm(&a), unit);
    }

    /// `‖I - qᴴ q‖ / (n ε)`.
    pub fn orthogonality(&self, name: &'static str, q: &Dense) {
        let error = norm(&(Dense::identity(q.ncols(), q.ncols()) - adjoint(q) * q));
        self.error(name, error, q.nrows(), 1.0, 1.0);
    }

    /// `‖b - a x‖ / (n ε ‖a‖ ‖x‖)`.
    pub fn solution(&self, name: &'static str, a: &Dense, x: &Dense, b: &Dense) {
        let unit = magnitude(a);
        let a = divided(a, unit);
        let (error, size) = (norm(&(divided(b, unit) - &a * x)), norm(x));
        self.error(name, if size > 0.0 { error / size } else { error }, a.nrows(), norm(&a), unit);
    }

    fn record(&self, name: &'static str, ratio: f64) {
        self.ratios.borrow_mut().push((name, if ratio.is_nan() { f64::INFINITY } else { ratio }));
    }
}
