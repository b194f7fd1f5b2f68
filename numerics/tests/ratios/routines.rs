//! Runs each routine on a matrix, or on one made from it, and measures the result.

use faer::Mat;
use hloom_numerics::{Result, Side, Transposition, Triangle, TriangularSystem};
use num_complex::Complex;

use crate::dense::*;
use crate::trial::Trial;

pub type Routine = fn(&Trial, &Dense) -> Result;

/// The routines for matrices of this shape.
pub fn routines<T: Number>(is_square: bool) -> Vec<(&'static str, Routine)>
where
    Complex<T::Real>: Element,
{
    let mut all: Vec<(_, Routine)> =
        vec![("svd", svd::<T>), ("qr", qr::<T>), ("pivoted qr", pivoted_qr::<T>), ("lu", lu::<T>)];
    if is_square {
        all.extend::<[(_, Routine); _]>([
            ("eigh", eigh::<T>),
            ("eig", eig::<T>),
            ("schur", schur::<T>),
            ("hessenberg", hessenberg::<T>),
            ("tridiagonal", tridiagonal::<T>),
            ("cholesky", cholesky::<T>),
            ("triangular solve", triangular_solve::<T>),
            ("tridiagonal solve", tridiagonal_solve::<T>),
        ]);
    }
    all
}

fn over(values: &[C], unit: f64) -> Vec<C> {
    values.iter().map(|x| x / unit).collect()
}

fn svd<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let ((m, n), input) = (a.shape(), trial.store::<T>(a));
    let k = m.min(n);
    let (left, right) = if trial.option(1) { (m, n) } else { (k, k) };
    let (mut u, mut vh) = (trial.room(m, left), trial.room(right, n));
    let (mut s, mut alone) = (unwritten(k), unwritten(k));
    let info = T::svd(trial.host, input.read(), &mut s, Some([u.write(), vh.write()]))?;
    trial.require("info", info == 0 && T::svd(trial.host, input.read(), &mut alone, None)? == 0);
    let (u, vh, s, alone) = (u.dense(), vh.dense(), widen(&s), widen(&alone));
    trial.residual("residual", a, |unit| {
        times_diagonal(&corner(&u, m, k), &over(&s, unit)) * corner(&vh, k, n)
    });
    trial.orthogonality("orthogonality", &u);
    trial.orthogonality("orthogonality", &adjoint(&vh));
    for s in [&s, &alone] {
        trial
            .require("order", s.is_sorted_by(|x, y| x.re >= y.re) && s.iter().all(|x| x.re >= 0.0));
    }
    let difference = worst(s.iter().zip(&alone).map(|(x, y)| (x - y).norm()));
    trial.error("values alone", difference, m.max(n), s.first().map_or(0.0, |x| x.re), 1.0);
    Ok(())
}

/// The Hermitian matrix with the same upper triangle as `a`, and a triangle of it to read. The
/// other triangle of the stored matrix is NaN.
fn hermitian<T: Number>(trial: &Trial, a: &Dense) -> (Dense, Stored<T>, Triangle) {
    let whole = map(a, |i, j, x| match i.cmp(&j) {
        std::cmp::Ordering::Less => x,
        std::cmp::Ordering::Equal => x.re.into(),
        std::cmp::Ordering::Greater => a[(j, i)].conj(),
    });
    let triangle = if trial.option(1) { Triangle::Upper } else { Triangle::Lower };
    let half = map(&whole, |i, j, x| if is_in(triangle, i, j) { x } else { NAN });
    (whole, trial.store(&half), triangle)
}

fn is_in(triangle: Triangle, i: usize, j: usize) -> bool {
    if triangle == Triangle::Lower { i >= j } else { i <= j }
}

fn eigh<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let ((a, mut z, triangle), mut w) = (hermitian::<T>(trial, a), unwritten(a.nrows()));
    trial.require("info", T::hermitian_eigen(trial.host, z.write(), triangle, &mut w)? == 0);
    let (z, w) = (z.dense(), widen(&w));
    trial.residual("residual", &a, |unit| times_diagonal(&z, &over(&w, unit)) * adjoint(&z));
    trial.orthogonality("orthogonality", &z);
    trial.require("order", w.is_sorted_by(|x, y| x.re <= y.re));
    Ok(())
}

fn eig<T: Number>(trial: &Trial, a: &Dense) -> Result
where
    Complex<T::Real>: Element,
{
    let (n, input) = (a.nrows(), trial.store::<T>(a));
    let (mut left, mut right) = (trial.room(n, n), trial.room(n, n));
    let (mut w, mut alone) = (unwritten(n), unwritten(n));
    let info = T::eigen(trial.host, input.read(), &mut w, Some(left.write()), Some(right.write()))?;
    trial.require(
        "info",
        info == 0 && T::eigen(trial.host, input.read(), &mut alone, None, None)? == 0,
    );
    let (w, alone, unit) = (widen(&w), widen(&alone), magnitude(a));
    let conjugates = w.iter().map(C::conj).collect();
    for (a, x, w) in [(a.clone(), right.dense(), w.clone()), (adjoint(a), left.dense(), conjugates)]
    {
        let a = divided(&a, unit);
        let error = norm(&(&a * &x - times_diagonal(&x, &over(&w, unit))));
        trial.error("residual", error / norm(&x).max(1.0), n, norm(&a), unit);
        for x in (0..n).map(|k| x.col_as_slice(k)) {
            let length = x.iter().map(C::norm_sqr).sum::<f64>().sqrt();
            trial.error("length", (length - 1.0).abs(), n, 1.0, 1.0);
            let largest_real = worst(x.iter().filter(|x| x.im == 0.0).map(|x| x.re.abs()));
            let excess = worst(x.iter().map(|x| x.norm())) - largest_real;
            trial.error("real component", excess, 1, 1.0, 1.0);
        }
    }
    // Eigenvalues may be too sensitive to compare, but the traces of powers are not.
    let a = divided(a, unit);
    let size = norm(&a).max(norm(&adjoint(&a)));
    for (power, a) in [(1, a.clone()), (2, &a * &a)] {
        let trace: C = (0..n).map(|k| a[(k, k)]).sum();
        let sum: C = over(&alone, unit).iter().map(|x| x.powi(power)).sum();
        let error = (trace - sum).norm() / (n as f64 * size.powi(power - 1)).max(f64::MIN_POSITIVE);
        trial.error("values alone", error, n, size, unit);
    }
    trial.require("pairs", trial.format.is_complex || are_paired(&w) && are_paired(&alone));
    Ok(())
}

fn are_paired(mut values: &[C]) -> bool {
    loop {
        values = match values {
            [] => return true,
            [x, rest @ ..] if x.im == 0.0 => rest,
            [x, y, rest @ ..] if x.im > 0.0 && *y == x.conj() => rest,
            _ => return false,
        }
    }
}

fn schur<T: Number>(trial: &Trial, a: &Dense) -> Result
where
    Complex<T::Real>: Element,
{
    let n = a.nrows();
    let (mut t, mut z, mut w) = (trial.store::<T>(a), trial.room(n, n), unwritten(n));
    trial.require("info", T::schur(trial.host, t.write(), z.write(), &mut w)? == 0);
    let (t, z, w) = (t.dense(), z.dense(), widen(&w));
    trial.residual("residual", a, |unit| &z * divided(&t, unit) * adjoint(&z));
    trial.orthogonality("orthogonality", &z);
    let starts_pair = |k: usize| !trial.format.is_complex && w[k].im > 0.0;
    let is_allowed = |i, j| i <= j || i == j + 1 && starts_pair(j);
    trial.require("form", largest(&masked(&t, |i, j| !is_allowed(i, j))) == 0.0);
    trial.require("pairs", trial.format.is_complex || are_paired(&w));
    for k in 0..n {
        trial.require("values", w[k].re == t[(k, k)].re);
        if starts_pair(k) {
            let (b, c) = (t[(k, k + 1)].re, t[(k + 1, k)].re);
            trial.require("form", b.signum() != c.signum());
            let size = b.abs().max(c.abs()).max(w[k].im);
            trial.error("values", (w[k].im - b.abs().sqrt() * c.abs().sqrt()).abs(), n, size, 1.0);
        } else if trial.format.is_complex {
            trial.require("values", w[k] == t[(k, k)]);
        }
    }
    Ok(())
}

/// Measures `a = q middle qᴴ`, where `packed` has the reflectors of `q` below its subdiagonal.
fn measure_similarity(trial: &Trial, a: &Dense, packed: &Dense, taus: &[C], middle: &Dense) {
    let shifted = map(packed, |i, j, _| if j > 0 { packed[(i, j - 1)] } else { ZERO });
    let taus: Vec<C> = [ZERO].iter().chain(taus).copied().take(a.nrows()).collect();
    let q = product_of_reflectors(&shifted, &taus, a.nrows());
    trial.residual("residual", a, |unit| &q * divided(middle, unit) * adjoint(&q));
    trial.orthogonality("orthogonality", &q);
}

fn hessenberg<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let n = a.nrows();
    let active = if trial.option(1) && trial.option(2) { n / 5..n - n / 4 } else { 0..n };
    let a = masked(a, |i, j| i <= j || active.contains(&i) && active.contains(&j));
    let (mut packed, mut taus) = (trial.store::<T>(&a), unwritten(n.saturating_sub(1)));
    T::hessenberg(trial.host, packed.write(), active, &mut taus)?;
    let packed = packed.dense();
    measure_similarity(trial, &a, &packed, &widen(&taus), &masked(&packed, |i, j| i <= j + 1));
    Ok(())
}

fn tridiagonal<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let (n, (mut a, mut packed, triangle)) = (a.nrows(), hermitian::<T>(trial, a));
    let shorter = n.saturating_sub(1);
    let (mut d, mut e, mut taus) = (unwritten(n), unwritten(shorter), unwritten(shorter));
    T::tridiagonalise(trial.host, packed.write(), triangle, &mut d, &mut e, &mut taus)?;
    let (mut packed, mut lists) = (packed.dense(), [widen(&d), widen(&e), widen(&taus)]);
    if triangle == Triangle::Upper {
        [a, packed] = [a, packed].map(|a| map(&a, |i, j, _| a[(n - 1 - i, n - 1 - j)]));
        lists.iter_mut().for_each(|list| list.reverse());
    }
    let [d, e, taus] = lists;
    let band = |i: usize, j| [&d, &e].get(i.abs_diff(j)).map_or(ZERO, |list| list[i.min(j)]);
    measure_similarity(trial, &a, &packed, &taus, &Mat::from_fn(n, n, band));
    Ok(())
}

fn qr<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let (m, n) = a.shape();
    let (mut packed, mut taus) = (trial.store::<T>(a), unwritten(m.min(n)));
    T::qr(trial.host, packed.write(), &mut taus)?;
    let reflectors = packed.dense();
    let q = product_of_reflectors(&reflectors, &widen(&taus), m);
    trial.residual("residual", a, |unit| &q * divided(&masked(&reflectors, |i, j| i <= j), unit));
    trial.orthogonality("orthogonality", &q);

    let columns = if trial.option(1) { m } else { m.min(n) };
    let padded = Mat::from_fn(m, columns, |i, j| if j < n { reflectors[(i, j)] } else { NAN });
    let mut formed = trial.store::<T>(&padded);
    T::form_q(trial.host, formed.write(), &taus)?;
    trial.residual("forming q", &corner(&q, m, columns), |unit| divided(&formed.dense(), unit));

    let (is_adjoint, breadth) = (trial.option(2), if trial.option(3) { 3 } else { n });
    let q = if is_adjoint { adjoint(&q) } else { q };
    for (side, rows, columns) in [(Side::Left, m, breadth), (Side::Right, breadth, m)] {
        let c = rounded::<T>(&trial.maker.random(rows, columns));
        let mut product = trial.store::<T>(&c);
        T::multiply_by_q(trial.host, packed.read(), &taus, side, is_adjoint, product.write())?;
        let expected = if side == Side::Left { &q * c } else { c * &q };
        trial.residual("multiplying by q", &expected, |unit| divided(&product.dense(), unit));
    }
    Ok(())
}

fn pivoted_qr<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let (m, n) = a.shape();
    let k = m.min(n);
    let (mut packed, mut order, mut taus) = (trial.store::<T>(a), vec![0; n], unwritten(k));
    T::pivoted_qr(trial.host, packed.write(), &mut order, &mut taus)?;
    let packed = packed.dense();
    let q = product_of_reflectors(&packed, &widen(&taus), k);
    let r = masked(&corner(&packed, k, n), |i, j| i <= j);
    let permuted = map(a, |i, j, _| a[(i, order[j] as usize - 1)]);
    trial.residual("residual", &permuted, |unit| &q * divided(&r, unit));
    trial.orthogonality("orthogonality", &q);
    for j in 1..k {
        let (earlier, later) = (r[(j - 1, j - 1)].norm(), r[(j, j)].norm());
        trial.error("order", worst([later - earlier]), m, earlier, 1.0);
    }
    order.sort_unstable();
    trial.require("permutation", order.into_iter().eq(1..=n as i32));
    Ok(())
}

fn lu<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let (m, n) = a.shape();
    let k = m.min(n);
    let (mut packed, mut pivots) = (trial.store::<T>(a), vec![0; k]);
    let info = T::lu(trial.host, packed.write(), &mut pivots)?;
    let packed = packed.dense();
    let l = Dense::identity(m, k) + masked(&corner(&packed, m, k), |i, j| i > j);
    let u = masked(&corner(&packed, k, n), |i, j| i <= j);
    let mut rows: Vec<usize> = (0..m).collect();
    pivots.iter().enumerate().for_each(|(i, &pivot)| rows.swap(i, pivot as usize - 1));
    trial.residual("residual", &map(a, |i, j, _| a[(rows[i], j)]), |unit| &l * divided(&u, unit));
    trial.require("pivots", largest(&l) <= if trial.format.is_complex { 1.5 } else { 1.0 });
    trial
        .require("info", info as usize == (0..k).find(|&j| u[(j, j)] == ZERO).map_or(0, |j| j + 1));
    Ok(())
}

/// Factors `a aᴴ`, at the size of `a` and with a diagonal that is raised just enough for rounding.
fn cholesky<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let (n, unit, format) = (a.nrows(), magnitude(a), trial.format);
    let gram = divided(a, unit) * adjoint(&divided(a, unit));
    let size = largest(&gram).max(1.0);
    let raised = |x: C| {
        let least = n as f64 * format.epsilon * (x.re + format.least_normal * unit.max(1.0));
        x + 8.0 * least
    };
    let gram = map(&gram, |i, j, x| if i == j { raised(x / size * unit) } else { x / size * unit });
    let gram = rounded::<T>(&gram);
    let (whole, mut factor, triangle) = hermitian::<T>(trial, &gram);
    trial.require("info", T::cholesky(trial.host, factor.write(), triangle)? == 0);
    let factor = factor.dense();
    let is_untouched = |(i, j)| is_in(triangle, i, j) || factor[(i, j)].re.is_nan();
    trial.require("other triangle", (0..n * n).map(|k| (k % n, k / n)).all(is_untouched));
    let factor = masked(&factor, |i, j| is_in(triangle, i, j));
    let l = if triangle == Triangle::Lower { factor } else { adjoint(&factor) };
    trial.residual("residual", &whole, |unit| divided(&l, unit) * adjoint(&l));

    if n > 0 {
        let bad = trial.variant % n;
        let spoiled = map(&gram, |i, j, x| if (i, j) == (bad, bad) { -x } else { x });
        let (_, mut spoiled, _) = hermitian::<T>(trial, &spoiled);
        trial
            .require("info", T::cholesky(trial.host, spoiled.write(), triangle)? == bad as i32 + 1);
    }
    Ok(())
}

/// Solves with a triangle of `a`, changed so that the solution cannot overflow.
fn triangular_solve<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let transpositions = [Transposition::None, Transposition::Transpose, Transposition::Adjoint];
    let system = TriangularSystem {
        side: if trial.option(1) { Side::Right } else { Side::Left },
        triangle: if trial.option(2) { Triangle::Upper } else { Triangle::Lower },
        transposition: transpositions[trial.variant % 3],
        unit_diagonal: trial.option(3),
    };
    let (n, unit) = (a.nrows(), magnitude(a));
    let a = divided(a, unit);
    let size = if system.unit_diagonal { 1.0 } else { unit.min(trial.format.largest / 64.0) };
    let (norm, phases) = (norm(&a).max(f64::MIN_POSITIVE), trial.maker.random(n, 1));
    let t = rounded::<T>(&map(&a, |i, j, x| match i == j {
        true if system.unit_diagonal => C::ONE,
        true => phases[(i, 0)] / phases[(i, 0)].norm() * size,
        false if is_in(system.triangle, i, j) => x / norm * size,
        false => ZERO,
    }));
    let is_read = |i, j| is_in(system.triangle, i, j) && !(system.unit_diagonal && i == j);
    let stored = trial.store::<T>(&map(&t, |i, j, x| if is_read(i, j) { x } else { NAN }));
    let t = match system.transposition {
        Transposition::None => t,
        Transposition::Transpose => map(&adjoint(&t), |_, _, x| x.conj()),
        Transposition::Adjoint => adjoint(&t),
    };
    // On the right, the adjoint of the system is one on the left.
    let oriented = |a: &Dense| if system.side == Side::Left { a.clone() } else { adjoint(a) };
    for count in [1, 5, n] {
        let b = rounded::<T>(&map(&trial.maker.random(n, count), |_, _, x| x * size));
        let mut x = trial.store::<T>(&oriented(&b));
        T::solve_triangular(trial.host, system, stored.read(), x.write())?;
        trial.solution("residual", &oriented(&t), &oriented(&x.dense()), &b);
    }
    Ok(())
}

/// Solves with the band of `a`, for a right-hand side that has a modest solution.
fn tridiagonal_solve<T: Number>(trial: &Trial, a: &Dense) -> Result {
    let (n, t) = (a.nrows(), masked(a, |i, j| i.abs_diff(j) <= 1));
    let b = rounded::<T>(&(&t * divided(&trial.maker.random(n, 2), 16.0)));
    let [mut below, mut middle, mut above] = [(1, 0), (0, 0), (0, 1)].map(|(i, j)| {
        (0..n.saturating_sub(i + j)).map(|k| T::narrow(t[(k + i, k + j)])).collect::<Vec<_>>()
    });
    let (mut x, mut perturbed) = (trial.store::<T>(&b), trial.store::<T>(&b));
    T::solve_tridiagonal_perturbed(trial.host, [&below, &middle, &above], perturbed.write())?;
    let info = T::solve_tridiagonal(trial.host, [&mut below, &mut middle, &mut above], x.write())?;
    let first_zero = middle.iter().position(|pivot| pivot.widen() == ZERO);
    trial.require("info", info as usize == first_zero.map_or(0, |k| k + 1));
    // Where the band is singular in all but name, rounding errors can still make it overflow,
    // or come so near that a pivot is moved far.
    let solutions = [x.dense(), perturbed.dense()];
    for x in solutions
        .iter()
        .skip(usize::from(info > 0))
        .filter(|x| norm(x) < trial.format.largest / 4.0)
    {
        trial.solution("residual", &t, x, &b);
    }
    Ok(())
}
