//! Linear algebra: StableHLO's two ops, XLA's three targets, and the LAPACK calls of JAX.
//!
//! Here each call's operands, results and attributes are matched to a routine of `hloom_numerics`.
//! LAPACK's options are letters, which arrive as integers.

use hloom_numerics::{Matrix, Scalar, Side, Transposition, Triangle, TriangularSystem};
use itertools::{Either, izip};
use num_complex::Complex;
use smallvec::{SmallVec, smallvec};

use super::Function;
use super::batch::Batch;
use crate::artifact::CallSite;
use crate::runtime::CustomCall;
use crate::types::{Element, ElementType, Result, invalid};

/// The types that have routines.
trait Number: Scalar<Real: Element> + Element {
    const NAN: Self;
}

impl Number for f32 {
    const NAN: Self = f32::NAN;
}

impl Number for f64 {
    const NAN: Self = f64::NAN;
}

impl Number for Complex<f32> {
    const NAN: Self = Complex::new(f32::NAN, f32::NAN);
}

impl Number for Complex<f64> {
    const NAN: Self = Complex::new(f64::NAN, f64::NAN);
}

/// What a target does. Those with LAPACK's names also have its conventions.
#[derive(Clone, Copy)]
pub(super) enum Routine {
    Cholesky,
    Potrf,
    Trsm,
    Getrf,
    Gtsv,
    PerturbedGtsv,
    Geqrf,
    Geqp3,
    Orgqr,
    Ormqr,
    Gehrd,
    Sytrd,
    Gees,
    Syevd,
    Eigh,
    Geev,
    Gesdd,
}

impl Routine {
    /// The routine of this call, and the type that its name gives, or else its first operand.
    pub fn of(site: &CallSite) -> Option<(Self, ElementType)> {
        let lapack = site.target.strip_prefix("lapack_").and_then(|name| name.strip_suffix("_ffi"));
        let (name, element) = match lapack.map(|name| name.split_at_checked(1)) {
            Some(Some(("s", name))) => (name, ElementType::F32),
            Some(Some(("d", name))) => (name, ElementType::F64),
            Some(Some(("c", name))) => (name, ElementType::C64),
            Some(Some(("z", name))) => (name, ElementType::C128),
            Some(_) => return None,
            None => (site.target.as_str(), site.operands.first()?.shape.as_ref()?.element()),
        };
        let routine = match (lapack.is_some(), name) {
            (false, "hloom.cholesky") => Self::Cholesky,
            (true, "potrf") => Self::Potrf,
            (true, "trsm") | (false, "hloom.triangular_solve") => Self::Trsm,
            (true, "getrf") => Self::Getrf,
            (true, "gtsv") => Self::Gtsv,
            (false, "tridiagonal_solve_perturbed_ffi") => Self::PerturbedGtsv,
            (true, "geqrf") | (false, "Qr") => Self::Geqrf,
            (true, "geqp3") => Self::Geqp3,
            (true, "orgqr" | "ungqr") | (false, "ProductOfElementaryHouseholderReflectors") => {
                Self::Orgqr
            }
            (true, "ormqr" | "unmqr") => Self::Ormqr,
            (true, "gehrd") => Self::Gehrd,
            (true, "sytrd" | "hetrd") => Self::Sytrd,
            (true, "gees") => Self::Gees,
            (true, "syevd" | "heevd") => Self::Syevd,
            (false, "Eigh") => Self::Eigh,
            (true, "geev") => Self::Geev,
            (true, "gesdd" | "gesvd") => Self::Gesdd,
            _ => return None,
        };
        Some((routine, element))
    }

    fn function<T: Number>(self) -> Function
    where
        Complex<T::Real>: Element,
    {
        match self {
            Self::Cholesky => cholesky::<T>,
            Self::Potrf => potrf::<T>,
            Self::Trsm => trsm::<T>,
            Self::Getrf => getrf::<T>,
            Self::Gtsv => gtsv::<T>,
            Self::PerturbedGtsv => perturbed_gtsv::<T>,
            Self::Geqrf => geqrf::<T>,
            Self::Geqp3 => geqp3::<T>,
            Self::Orgqr => orgqr::<T>,
            Self::Ormqr => ormqr::<T>,
            Self::Gehrd => gehrd::<T>,
            Self::Sytrd => sytrd::<T>,
            Self::Gees => gees::<T>,
            Self::Syevd => syevd::<T>,
            Self::Eigh => eigh::<T>,
            Self::Geev => geev::<T>,
            Self::Gesdd => gesdd::<T>,
        }
    }
}

pub(super) fn function(site: &CallSite) -> Option<Function> {
    let (routine, element) = Routine::of(site)?;
    Some(match element {
        ElementType::F64 => routine.function::<f64>(),
        ElementType::C64 => routine.function::<Complex<f32>>(),
        ElementType::C128 => routine.function::<Complex<f64>>(),
        _ => routine.function::<f32>(),
    })
}

/// The meaning of the letter in the attribute `name`.
fn option<V: Copy>(call: &CustomCall<'_>, name: &str, meanings: &[(u8, V)]) -> Result<V> {
    let given = call.attributes().integer(name)?;
    let meaning = meanings.iter().find(|&&(letter, _)| i64::from(letter) == given);
    meaning.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let letters: String = meanings.iter().map(|&(letter, _)| char::from(letter)).collect();
        invalid!(
            "the attribute `{name}` is {given}, but must be the code of a letter in `{letters}`"
        )
    })
}

fn triangle(call: &CustomCall<'_>) -> Result<Triangle> {
    option(call, "uplo", &[(b'L', Triangle::Lower), (b'U', Triangle::Upper)])
}

fn wants_vectors(call: &CustomCall<'_>, name: &str) -> Result<bool> {
    option(call, name, &[(b'V', true), (b'N', false)])
}

/// The number of reflectors whose factors are in operand 1.
fn reflector_count(call: &CustomCall<'_>, batch: Batch<'_>) -> Result<usize> {
    let count = call.operand_shape(1)?.dims().last().map_or(0, |&count| count as usize);
    if count > batch.diagonal() {
        let Batch { rows, columns, .. } = batch;
        return Err(invalid!("a {rows} by {columns} matrix cannot hold {count} reflectors"));
    }
    Ok(count)
}

/// Unlike LAPACK, StableHLO clears the other triangle, and shows a failure as NaN.
fn cholesky<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let (batch, triangle) = (Batch::of(call, 0)?, triangle(call)?);
    let n = batch.rows;
    batch.solve(batch.update::<T, _>(0, 0, [n, n])?, |host, a| {
        if T::cholesky(host, Matrix { elements: &mut *a.elements, ..a }, triangle)? != 0 {
            a.elements.fill(T::NAN);
            return Ok(());
        }
        let keeps_start = (triangle == Triangle::Lower) == a.is_row_major;
        for (k, line) in a.elements.chunks_exact_mut(n).enumerate() {
            line[if keeps_start { k + 1..n } else { 0..k }].fill(T::default());
        }
        Ok(())
    })
}

fn potrf<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let (batch, triangle) = (Batch::of(call, 0)?, triangle(call)?);
    let problems = izip!(batch.update(0, 0, [batch.rows; 2])?, batch.write(1, ())?);
    batch.solve(problems, |host, (a, info)| T::cholesky(host, a, triangle).map(|it| info[0] = it))
}

fn trsm<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let transpositions = [
        (b'N', Transposition::None),
        (b'T', Transposition::Transpose),
        (b'C', Transposition::Adjoint),
    ];
    let system = TriangularSystem {
        side: option(call, "side", &[(b'L', Side::Left), (b'R', Side::Right)])?,
        triangle: triangle(call)?,
        transposition: option(call, "trans_x", &transpositions)?,
        unit_diagonal: option(call, "diag", &[(b'U', true), (b'N', false)])?,
    };
    // Older versions of JAX pass a factor for the right-hand side.
    let factor = if call.operand_count() > 2 { call.operand::<T>(2)?.first() } else { None };
    let batch = Batch::of(call, 1)?;
    let n = if system.side == Side::Left { batch.rows } else { batch.columns };
    let sides = batch.update::<T, _>(1, 0, [batch.rows, batch.columns])?;
    batch.solve(izip!(batch.read(0, [n, n])?, sides), |host, (a, b)| {
        if let Some(&factor) = factor {
            b.elements.iter_mut().for_each(|x| *x = *x * factor);
        }
        T::solve_triangular(host, system, a, b)
    })
}

fn getrf<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 0)?;
    let matrices = batch.update(0, 0, [batch.rows, batch.columns])?;
    let problems = izip!(matrices, batch.write(1, batch.diagonal())?, batch.write(2, ())?);
    batch.solve(problems, |host, (a, pivots, info)| T::lu(host, a, pivots).map(|it| info[0] = it))
}

/// All three diagonals have the full length: the first below and the last above are unused.
fn gtsv<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 3)?;
    let (n, sides) = (batch.rows, batch.update(3, 3, [batch.rows, batch.columns])?);
    let diagonal = |index| batch.update::<T, _>(index, index, n);
    let problems = izip!(diagonal(0)?, diagonal(1)?, diagonal(2)?, sides, batch.write(4, ())?);
    batch.solve(problems, |host, (below, middle, above, b, info)| {
        let unused = n.min(1);
        let diagonals = [&mut below[unused..], middle, &mut above[..n - unused]];
        T::solve_tridiagonal(host, diagonals, b).map(|it| info[0] = it)
    })
}

/// Inverse iteration needs a solution even of a singular system. The operands are those of `gtsv`.
fn perturbed_gtsv<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 3)?;
    let (n, sides) = (batch.rows, batch.update(3, 0, [batch.rows, batch.columns])?);
    let diagonal = |index| batch.read::<T, _>(index, n);
    let problems = izip!(diagonal(0)?, diagonal(1)?, diagonal(2)?, sides);
    batch.solve(problems, |host, (below, middle, above, b)| {
        let unused = n.min(1);
        T::solve_tridiagonal_perturbed(host, [&below[unused..], middle, &above[..n - unused]], b)
    })
}

fn geqrf<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 0)?;
    let matrices = batch.update(0, 0, [batch.rows, batch.columns])?;
    batch.solve(izip!(matrices, batch.write(1, batch.diagonal())?), |host, (a, taus)| {
        T::qr(host, a, taus)
    })
}

fn geqp3<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 0)?;
    let problems = izip!(
        batch.update(0, 0, [batch.rows, batch.columns])?,
        batch.update(1, 1, batch.columns)?,
        batch.write(2, batch.diagonal())?,
    );
    batch.solve(problems, |host, (a, order, taus)| T::pivoted_qr(host, a, order, taus))
}

fn orgqr<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 0)?;
    let matrices = batch.update(0, 0, [batch.rows, batch.columns])?;
    let taus = batch.read(1, reflector_count(call, batch)?)?;
    batch.solve(izip!(matrices, taus), |host, (a, taus)| T::form_q(host, a, taus))
}

fn ormqr<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let (batch, other) = (Batch::of(call, 0)?, Batch::of(call, 2)?);
    let adjoint = call.attributes().scalar("transpose")?;
    let (side, sizes) = if call.attributes().scalar("left")? {
        (Side::Left, [batch.rows, other.columns])
    } else {
        (Side::Right, [other.rows, batch.rows])
    };
    let problems = izip!(
        batch.read(0, [batch.rows, batch.columns])?,
        batch.read(1, reflector_count(call, batch)?)?,
        batch.update(2, 0, sizes)?,
    );
    batch.solve(problems, |host, (a, taus, c)| T::multiply_by_q(host, a, taus, side, adjoint, c))
}

fn gehrd<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 0)?;
    let (low, high) = (call.attributes().integer("low")?, call.attributes().integer("high")?);
    let n = batch.rows;
    if low < 1 || low - 1 > high || high > n as i64 {
        return Err(invalid!("rows {low} to {high} do not lie in a matrix of {n} rows"));
    }
    let taus = batch.write(1, n.saturating_sub(1))?;
    let problems = izip!(batch.update(0, 0, [n, n])?, taus, batch.write(2, ())?);
    batch.solve(problems, |host, (a, taus, info)| {
        info[0] = 0i32;
        T::hessenberg(host, a, low as usize - 1..high as usize, taus)
    })
}

fn sytrd<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let (batch, triangle) = (Batch::of(call, 0)?, triangle(call)?);
    let (n, shorter) = (batch.rows, batch.rows.saturating_sub(1));
    let problems = izip!(
        batch.update(0, 0, [n, n])?,
        batch.write(1, n)?,
        batch.write(2, shorter)?,
        batch.write(3, shorter)?,
        batch.write(4, ())?,
    );
    batch.solve(problems, |host, (a, diagonal, off_diagonal, taus, info)| {
        info[0] = 0i32;
        T::tridiagonalise(host, a, triangle, diagonal, off_diagonal, taus)
    })
}

/// Where one matrix's eigenvalues go: a complex routine has one result, a real one has two.
enum Eigenvalues<'a, R> {
    Whole(&'a mut [Complex<R>]),
    Parts(&'a mut [R], &'a mut [R]),
}

impl<'a, R: Element + Default> Eigenvalues<'a, R>
where
    Complex<R>: Element,
{
    /// The eigenvalues in the results from `first` on, and the position of the result after them.
    fn of(
        batch: Batch<'a>,
        first: usize,
        element: ElementType,
    ) -> Result<(impl Iterator<Item = Self> + Send, usize)> {
        let n = batch.rows;
        Ok(if element.is_complex() {
            (Either::Left(batch.write(first, n)?.map(Self::Whole)), first + 1)
        } else {
            let parts = izip!(batch.write(first, n)?, batch.write(first + 1, n)?);
            (Either::Right(parts.map(|(re, im)| Self::Parts(re, im))), first + 2)
        })
    }

    fn fill<Outcome>(self, compute: impl FnOnce(&mut [Complex<R>]) -> Outcome) -> Outcome {
        match self {
            Self::Whole(values) => compute(values),
            Self::Parts(real_parts, imaginary_parts) => {
                let mut values: SmallVec<[_; 16]> = smallvec![Complex::default(); real_parts.len()];
                let outcome = compute(&mut values);
                for (value, re, im) in izip!(values, real_parts, imaginary_parts) {
                    (*re, *im) = (value.re, value.im);
                }
                outcome
            }
        }
    }
}

fn gees<T: Number>(call: &CustomCall<'_>) -> Result<()>
where
    Complex<T::Real>: Element,
{
    option(call, "sort", &[(b'N', ())])?;
    let batch = Batch::of(call, 0)?;
    let square = [batch.rows; 2];
    let (values, next) = Eigenvalues::of(batch, 2, T::TYPE)?;
    let (sorted, info) = (batch.write(next, ())?, batch.write(next + 1, ())?);
    let problems =
        izip!(batch.update(0, 0, square)?, batch.write(1, square)?, values, sorted, info);
    batch.solve(problems, |host, (a, vectors, values, sorted, info)| {
        sorted[0] = 0i32;
        values.fill(|values| T::schur(host, a, vectors, values)).map(|it| info[0] = it)
    })
}

fn geev<T: Number>(call: &CustomCall<'_>) -> Result<()>
where
    Complex<T::Real>: Element,
{
    let batch = Batch::of(call, 0)?;
    let wanted = [wants_vectors(call, "compute_left")?, wants_vectors(call, "compute_right")?];
    let square = [batch.rows; 2];
    let (values, next) = Eigenvalues::of(batch, 0, T::TYPE)?;
    let (left, right) = (batch.write(next, square)?, batch.write(next + 1, square)?);
    let problems = izip!(batch.read(0, square)?, values, left, right, batch.write(next + 2, ())?);
    batch.solve(problems, |host, (a, values, left, right, info)| {
        let (left, right) = (wanted[0].then_some(left), wanted[1].then_some(right));
        values.fill(|values| T::eigen(host, a, values, left, right)).map(|it| info[0] = it)
    })
}

fn syevd<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let (batch, triangle) = (Batch::of(call, 0)?, triangle(call)?);
    let n = batch.rows;
    let problems = izip!(batch.update(0, 0, [n, n])?, batch.write(1, n)?, batch.write(2, ())?);
    batch.solve(problems, |host, (a, values, info)| {
        T::hermitian_eigen(host, a, triangle, values).map(|it| info[0] = it)
    })
}

/// The configuration is `lower,sort,sweeps,tolerance`; only the first matters to a direct method.
fn eigh<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let triangle = if call.opaque().starts_with(b"0") { Triangle::Upper } else { Triangle::Lower };
    let batch = Batch::of(call, 0)?;
    let problems = izip!(batch.update(0, 0, [batch.rows; 2])?, batch.write(1, batch.rows)?);
    batch.solve(problems, |host, (a, values)| {
        T::hermitian_eigen(host, a, triangle, values).map(drop)
    })
}

fn gesdd<T: Number>(call: &CustomCall<'_>) -> Result<()> {
    let batch = Batch::of(call, 0)?;
    let (m, n, k) = (batch.rows, batch.columns, batch.diagonal());
    let widths = option(call, "mode", &[(b'A', Some((m, n))), (b'S', Some((k, k))), (b'N', None)])?;
    let mut vectors = match widths {
        Some((u, v)) => Some(izip!(batch.write(2, [m, u])?, batch.write(3, [v, n])?)),
        None => None,
    };
    let vectors = std::iter::repeat_with(move || vectors.as_mut()?.next().map(<[_; 2]>::from));
    let matrices = batch.update::<T, _>(0, 0, [m, n])?;
    let problems = izip!(matrices, batch.write(1, k)?, vectors, batch.write(4, ())?);
    batch.solve(problems, |host, (a, values, vectors, info)| {
        let Matrix { elements, rows, columns, is_row_major } = a;
        let a = Matrix { elements: &*elements, rows, columns, is_row_major };
        T::svd(host, a, values, vectors).map(|it| info[0] = it)
    })
}
