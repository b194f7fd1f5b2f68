//! Matrices in `Complex<f64>`, in which inputs are made and results are judged, whatever the type
//! of the routine.

use faer::Mat;
use hloom_numerics::{Matrix, Scalar};
use num_complex::Complex;

pub type C = Complex<f64>;
pub type Dense = Mat<C>;

/// What the tests need to know of a type.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    pub is_complex: bool,
    pub epsilon: f64,
    pub least_normal: f64,
    pub largest: f64,
}

pub trait Number: Scalar<Real: Element> + Element {}

impl<T: Scalar<Real: Element> + Element> Number for T {}

pub trait Element: Copy {
    const FORMAT: Format;
    fn narrow(x: C) -> Self;
    fn widen(self) -> C;
}

macro_rules! numbers {
    ($($real:ident $complex:literal),*) => {$(
        impl Element for $real {
            const FORMAT: Format = Format {
                name: stringify!($real),
                is_complex: false,
                epsilon: $real::EPSILON as f64,
                least_normal: $real::MIN_POSITIVE as f64,
                largest: $real::MAX as f64,
            };

            fn narrow(x: C) -> Self {
                x.re as $real
            }

            fn widen(self) -> C {
                C::from(self as f64)
            }
        }

        impl Element for Complex<$real> {
            const FORMAT: Format = Format { name: $complex, is_complex: true, ..$real::FORMAT };

            fn narrow(x: C) -> Self {
                Self::new(x.re as $real, x.im as $real)
            }

            fn widen(self) -> C {
                C::new(self.re as f64, self.im as f64)
            }
        }
    )*};
}

numbers!(f32 "c64", f64 "c128");

pub const ZERO: C = C::new(0.0, 0.0);
pub const NAN: C = C::new(f64::NAN, f64::NAN);

/// A matrix as a routine takes it.
pub struct Stored<T>(Matrix<Vec<T>>);

impl<T: Element> Stored<T> {
    pub fn new(a: &Dense, is_row_major: bool) -> Self {
        let lines = if is_row_major { a.transpose() } else { a.as_ref() };
        let elements =
            lines.col_iter().flat_map(|line| line.iter().map(|&x| T::narrow(x))).collect();
        Self(Matrix { elements, rows: a.nrows(), columns: a.ncols(), is_row_major })
    }

    /// Room for a result. It shows if a routine counts on what that held before.
    pub fn unwritten(rows: usize, columns: usize, is_row_major: bool) -> Self {
        Self(Matrix { elements: unwritten(rows * columns), rows, columns, is_row_major })
    }

    pub fn read(&self) -> Matrix<&[T]> {
        let Matrix { ref elements, rows, columns, is_row_major } = self.0;
        Matrix { elements, rows, columns, is_row_major }
    }

    pub fn write(&mut self) -> Matrix<&mut [T]> {
        let Matrix { ref mut elements, rows, columns, is_row_major } = self.0;
        Matrix { elements, rows, columns, is_row_major }
    }

    pub fn dense(&self) -> Dense {
        let Matrix { ref elements, rows, columns, is_row_major } = self.0;
        let position = |i, j| if is_row_major { i * columns + j } else { i + j * rows };
        Mat::from_fn(rows, columns, |i, j| elements[position(i, j)].widen())
    }
}

pub fn unwritten<T: Element>(count: usize) -> Vec<T> {
    vec![T::narrow(NAN); count]
}

pub fn widen<T: Element>(values: &[T]) -> Vec<C> {
    values.iter().map(|x| x.widen()).collect()
}

pub fn rounded<T: Element>(a: &Dense) -> Dense {
    map(a, |_, _, x| T::narrow(x).widen())
}

pub fn map(a: &Dense, new: impl Fn(usize, usize, C) -> C) -> Dense {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| new(i, j, a[(i, j)]))
}

/// The elements for which `keep` holds, and zeros.
pub fn masked(a: &Dense, keep: impl Fn(usize, usize) -> bool) -> Dense {
    map(a, |i, j, x| if keep(i, j) { x } else { ZERO })
}

pub fn corner(a: &Dense, rows: usize, columns: usize) -> Dense {
    Mat::from_fn(rows, columns, |i, j| a[(i, j)])
}

pub fn adjoint(a: &Dense) -> Dense {
    Mat::from_fn(a.ncols(), a.nrows(), |i, j| a[(j, i)].conj())
}

pub fn times_diagonal(a: &Dense, diagonal: &[C]) -> Dense {
    map(a, |_, j, x| x * diagonal[j])
}

pub fn divided(a: &Dense, divisor: f64) -> Dense {
    map(a, |_, _, x| x / divisor)
}

/// The maximum, which is infinite if there is a NaN.
pub fn worst(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, x| if x.is_nan() { f64::INFINITY } else { most.max(x) })
}

pub fn largest(a: &Dense) -> f64 {
    worst(a.col_iter().flat_map(|column| column.iter().flat_map(|x| [x.re.abs(), x.im.abs()])))
}

/// A power of two near the largest element.
pub fn magnitude(a: &Dense) -> f64 {
    match largest(a) {
        0.0 => 1.0,
        largest => largest.max(f64::MIN_POSITIVE).log2().floor().exp2(),
    }
}

/// The 1-norm, with LAPACK's measure of a complex number.
pub fn norm(a: &Dense) -> f64 {
    worst(a.col_iter().map(|column| column.iter().map(C::l1_norm).sum()))
}

/// The first columns of the product of the reflectors below the diagonal, by their definition.
pub fn product_of_reflectors(packed: &Dense, taus: &[C], columns: usize) -> Dense {
    let m = packed.nrows();
    let mut q = Dense::identity(m, columns);
    for (k, &tau) in taus.iter().enumerate().rev() {
        let mut v = packed.col_as_slice(k)[k..].to_vec();
        v[0] = C::ONE;
        for j in k..columns {
            let x = &mut q.col_as_slice_mut(j)[k..];
            let weight = tau * v.iter().zip(&*x).map(|(v, x)| v.conj() * x).sum::<C>();
            x.iter_mut().zip(&v).for_each(|(x, v)| *x -= v * weight);
        }
    }
    q
}
