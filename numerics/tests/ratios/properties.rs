//! What the routines promise beside small ratios.

use std::sync::atomic::Ordering::Relaxed;

use hloom_numerics::{
    Error, Host, Result, Scalar, Side, Transposition, Triangle, TriangularSystem, Work,
};

use crate::dense::{C, Dense, Element, Stored, map, unwritten, widen};
use crate::families::Maker;
use crate::hosts::TestHost;
use crate::routines::routines;
use crate::trial::{THRESHOLD, Trial};

fn gaussian(rows: usize, columns: usize) -> Dense {
    Maker::new(rows, columns, f64::FORMAT, 0).gaussian()
}

/// A routine, with all that it writes.
type Run = fn(&dyn Host, Stored<f64>) -> Result<Vec<Dense>>;

const LU: Run = |host, mut a| {
    let mut pivots = vec![0; a.read().columns];
    f64::lu(host, a.write(), &mut pivots).map(|_| vec![a.dense()])
};

const CHOLESKY: Run = |host, mut a| {
    let n = a.read().rows;
    a.write().elements.iter_mut().step_by(n + 1).for_each(|x| *x += n as f64);
    assert_eq!(f64::cholesky(host, a.write(), Triangle::Lower)?, 0);
    Ok(vec![a.dense()])
};

const TRIANGULAR_SOLVE: Run = |host, a| {
    let (side, triangle, transposition) = (Side::Left, Triangle::Upper, Transposition::None);
    let system = TriangularSystem { side, triangle, transposition, unit_diagonal: true };
    let mut b = Stored::new(&a.dense(), false);
    f64::solve_triangular(host, system, a.read(), b.write()).map(|()| vec![b.dense()])
};

const QR: Run = |host, mut a| {
    let mut taus = unwritten(a.read().columns);
    f64::qr(host, a.write(), &mut taus).map(|()| vec![a.dense()])
};

const EIGH: Run = |host, mut a| {
    let mut values = unwritten(a.read().rows);
    f64::hermitian_eigen(host, a.write(), Triangle::Lower, &mut values).map(|_| vec![a.dense()])
};

const SVD: Run = |host, a| {
    let (m, n) = (a.read().rows, a.read().columns);
    let [mut u, mut vh] = [m, n].map(|rows| Stored::unwritten(rows, n, false));
    f64::svd(host, a.read(), &mut unwritten(n), Some([u.write(), vh.write()]))?;
    Ok(vec![u.dense(), vh.dense()])
};

const EIG: Run = |host, a| {
    let n = a.read().rows;
    let mut vectors = Stored::unwritten(n, n, false);
    f64::eigen(host, a.read(), &mut unwritten(n), None, Some(vectors.write()))?;
    Ok(vec![vectors.dense()])
};

#[test]
fn results_have_the_same_bits_with_any_number_of_threads() {
    let factorisations = [LU, CHOLESKY, TRIANGULAR_SOLVE, QR].map(|run| (run, 340, 340));
    let others = [(QR, 20000, 20), (EIGH, 130, 130), (SVD, 130, 100), (EIG, 80, 80)];
    for (case, (run, m, n)) in factorisations.into_iter().chain(others).enumerate() {
        let (a, hosts) = (gaussian(m, n), [1, 5].map(TestHost::new));
        let [alone, shared] =
            hosts.each_ref().map(|host| run(host, Stored::new(&a, false)).unwrap());
        assert!(alone == shared, "case {case}");
        assert!(!hosts[1].task_counts.lock().unwrap().is_empty(), "case {case}");
    }
}

#[test]
fn the_tally_of_work_has_the_tasks_that_are_run() {
    const N: usize = 400;
    type Tally = fn(&mut Work);
    let cases: [(Run, Tally); _] = [
        (LU, |work| work.lu(N, N)),
        (CHOLESKY, |work| work.cholesky(N)),
        (TRIANGULAR_SOLVE, |work| work.solve_triangular(Side::Left, N, N)),
        (QR, |work| work.qr(N, N)),
    ];
    for (run, tally) in cases {
        let (host, mut work) = (TestHost::new(1), Work::default());
        run(&host, Stored::new(&gaussian(N, N), false)).unwrap();
        tally(&mut work);
        assert!(work.phases(false).iter().any(|phase| phase.tasks > 1));
        host.assert_has_run(&work);
    }
}

#[test]
fn a_lack_of_memory_at_any_point_is_an_error() {
    let a = gaussian(92, 92);
    for run in [LU, QR, EIGH, SVD, EIG] {
        let host = TestHost::new(1);
        run(&host, Stored::new(&a, true)).unwrap();
        let blocks = host.blocks.load(Relaxed);
        assert!(blocks > 0);
        for block in 0..blocks {
            let outcome = run(&TestHost::refusing(block), Stored::new(&a, true));
            assert!(matches!(outcome, Err(Error::OutOfMemory(_))), "block {block}");
        }
    }
}

/// Here long sums are cut, and so are the rows of one reflector.
#[test]
fn very_tall_matrices() {
    let host = TestHost::new(2);
    let trial = Trial::new::<C>(&host, (16500, 3), 0);
    let all = routines::<C>(false).into_iter();
    for (name, run) in all.filter(|(name, _)| ["svd", "pivoted qr"].contains(name)) {
        run(&trial, &trial.maker.gaussian()).unwrap();
        assert!(trial.ratios.take().iter().all(|ratio| ratio.1 <= THRESHOLD), "{name}");
    }
}

#[test]
fn scaling_rows_and_columns_does_not_move_eigenvalues() {
    for (n, step) in [(6, 100f64), (30, 3.0), (80, 1.5)] {
        let a = gaussian(n, n);
        let scaled = map(&a, |i, j, x| x * step.powi(i as i32 - j as i32));
        let (host, mut exact, mut found) = (TestHost::new(1), unwritten(n), unwritten(n));
        f64::eigen(&host, Stored::new(&a, false).read(), &mut exact, None, None).unwrap();
        f32::eigen(&host, Stored::new(&scaled, false).read(), &mut found, None, None).unwrap();
        let (found, allowed) = (widen(&found), 100.0 * n as f64 * f32::FORMAT.epsilon);
        assert!(exact.iter().all(|x| found.iter().any(|y| (x - y).norm() < allowed)), "{n}");
    }
}

#[test]
fn a_matrix_that_is_not_finite_gives_nan() {
    for (n, bad) in [(3, f64::NAN), (40, f64::INFINITY), (90, f64::NAN)] {
        let a = map(&gaussian(n, n), |i, j, x| if (i, j) == (2, 1) { bad.into() } else { x });
        for run in [EIGH, SVD, EIG] {
            for result in run(&TestHost::new(1), Stored::new(&a, false)).unwrap() {
                assert!(result.col_iter().all(|column| column.iter().all(|x| x.re.is_nan())));
            }
        }
    }
}
