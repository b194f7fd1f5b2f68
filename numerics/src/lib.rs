//! Fourier transforms and matrix factorisations on plain slices, for hloom's runtime.
//!
//! Every routine is a method of [`Scalar`] or [`Fourier`], implemented for each type by name. So
//! the generic code of faer and rustfft is compiled here, once, and not in the crate that calls it.
//!
//! Pivots, reflectors and status codes follow LAPACK. No routine allocates for a small matrix once
//! its thread has run it before, and none iterates on input that is not finite. A lack of memory is
//! an [`Error`]. Sizes that do not fit together are the caller's fault, and panic.

mod cholesky;
mod field;
mod fourier;
mod host;
mod householder;
mod lu;
mod matrix;
mod nonsymmetric;
mod product;
mod qr;
mod reduction;
mod scaling;
mod scratch;
mod simd;
mod spectral;
mod triangular;
mod tridiagonal;
mod vector;
mod work;

pub use fourier::{Direction, Fourier};
pub use host::{Block, Error, Host, Result, for_each};
pub use matrix::{Matrix, Side, Transposition, Triangle};
use num_complex::Complex;
pub use triangular::TriangularSystem;
pub use work::{Phase, Work};

/// LAPACK's status: 0, or else a positive number that tells where the routine failed.
pub type Info = i32;

macro_rules! routines {
    ($($(#[$doc:meta])* fn $module:ident::$name:ident($($argument:ident: $ty:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        /// The element types that matrices can have, and the routines on such matrices.
        pub trait Scalar: Copy + Default + std::ops::Mul<Output = Self> + 'static {
            /// The type of the real part.
            type Real: Scalar;
            $($(#[$doc])* fn $name(host: &dyn Host, $($argument: $ty),*) -> Result$(<$result>)?;)*
        }

        macro_rules! implement {
            ($scalar:ty, $real:ty) => {
                impl Scalar for $scalar {
                    type Real = $real;
                    $(
                        #[inline(never)]
                        fn $name(host: &dyn Host, $($argument: $ty),*) -> Result$(<$result>)? {
                            $module::$name::<Self>(host, $($argument),*)
                        }
                    )*
                }
            };
        }
    };
}

routines! {
    /// `potrf`: overwrites one triangle of `a` with its Cholesky factor, and leaves the other alone.
    fn cholesky::cholesky(a: Matrix<&mut [Self]>, triangle: Triangle) -> Info;

    /// `trsm`: overwrites `b` with the solution.
    fn triangular::solve_triangular(
        system: TriangularSystem,
        a: Matrix<&[Self]>,
        b: Matrix<&mut [Self]>,
    );

    /// `getrf`: row `i` was swapped with row `pivots[i]`, which counts from 1.
    fn lu::lu(a: Matrix<&mut [Self]>, pivots: &mut [i32]) -> Info;

    /// `gtsv`: overwrites `b` with the solution. The diagonals come lowest first, and the outer ones
    /// are one shorter than the middle.
    fn tridiagonal::solve_tridiagonal(diagonals: [&mut [Self]; 3], b: Matrix<&mut [Self]>) -> Info;

    /// Likewise, but a pivot by which the solution would overflow is moved away from zero.
    fn tridiagonal::solve_tridiagonal_perturbed(diagonals: [&[Self]; 3], b: Matrix<&mut [Self]>);

    /// `geqrf`: leaves R on and above the diagonal, and the reflectors that make Q below it.
    fn qr::qr(a: Matrix<&mut [Self]>, taus: &mut [Self]);

    /// `geqp3`: columns marked nonzero in `order` go first; then it tells, from 1, where each came from.
    fn qr::pivoted_qr(a: Matrix<&mut [Self]>, order: &mut [i32], taus: &mut [Self]);

    /// `orgqr`: overwrites the reflectors in `a` with the first columns of their product.
    fn qr::form_q(a: Matrix<&mut [Self]>, taus: &[Self]);

    /// `ormqr`: multiplies `c` by the product of the reflectors, or by its adjoint.
    fn qr::multiply_by_q(
        reflectors: Matrix<&[Self]>,
        taus: &[Self],
        side: Side,
        adjoint: bool,
        c: Matrix<&mut [Self]>,
    );

    /// `gehrd`: reduces the rows and columns in `active` to upper Hessenberg form.
    fn reduction::hessenberg(
        a: Matrix<&mut [Self]>,
        active: std::ops::Range<usize>,
        taus: &mut [Self],
    );

    /// `sytrd`: reduces a Hermitian matrix to real tridiagonal form.
    fn reduction::tridiagonalise(
        a: Matrix<&mut [Self]>,
        triangle: Triangle,
        diagonal: &mut [Self::Real],
        off_diagonal: &mut [Self::Real],
        taus: &mut [Self],
    );

    /// `gees`: overwrites `a` with its Schur form, which for a real matrix may have 2 by 2 blocks.
    fn nonsymmetric::schur(
        a: Matrix<&mut [Self]>,
        vectors: Matrix<&mut [Self]>,
        values: &mut [Complex<Self::Real>],
    ) -> Info;

    /// `syevd`: gives the eigenvalues in ascending order, and overwrites `a` with the vectors.
    fn spectral::hermitian_eigen(
        a: Matrix<&mut [Self]>,
        triangle: Triangle,
        values: &mut [Self::Real],
    ) -> Info;

    /// `geev`: each vector has length 1, and its largest component is real.
    fn nonsymmetric::eigen(
        a: Matrix<&[Self]>,
        values: &mut [Complex<Self::Real>],
        left: Option<Matrix<&mut [Complex<Self::Real>]>>,
        right: Option<Matrix<&mut [Complex<Self::Real>]>>,
    ) -> Info;

    /// `gesdd`: the sizes of `vectors`, U and the adjoint of V, say whether they are thin or full.
    fn spectral::svd(
        a: Matrix<&[Self]>,
        values: &mut [Self::Real],
        vectors: Option<[Matrix<&mut [Self]>; 2]>,
    ) -> Info;
}

implement!(f32, f32);
implement!(f64, f64);
implement!(Complex<f32>, f32);
implement!(Complex<f64>, f64);
