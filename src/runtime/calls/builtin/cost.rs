//! How much a built-in call computes, and how far threads can share that.

use hloom_numerics::{Phase, Side, Work};

use super::batch::problem_work;
use super::linalg::Routine;
use crate::artifact::{CallSite, Slot};

/// The arithmetic of a Fourier transform or of linear algebra; any other call has no phases.
///
/// Phases run one after another. With `N` threads, one takes `flops / tasks * ceil(tasks / N)`.
pub(crate) fn phases(site: &CallSite) -> Vec<Phase> {
    let is_empty = site.results.iter().all(|result| result.bytes() == 0);
    match site.target.as_str() {
        _ if is_empty => None,
        "hloom.fft" => fourier(site),
        _ => linear_algebra(site),
    }
    .unwrap_or_default()
}

/// The number of problems in an array, and the last `N` sizes, which are those of each.
fn sizes<const N: usize>(slots: &[Slot], index: usize) -> Option<(usize, [usize; N])> {
    let (batch, last) = slots.get(index)?.shape.as_ref()?.dims().split_last_chunk::<N>()?;
    let count = batch.iter().fold(1, |count: usize, &size| count.saturating_mul(size as usize));
    Some((count, last.map(|size| size as usize)))
}

fn fourier(site: &CallSite) -> Option<Vec<Phase>> {
    let ((rows, [from]), (_, [to])) = (sizes(&site.operands, 0)?, sizes(&site.results, 0)?);
    let mut work = Work::default();
    work.fft(rows, from.max(to), site.attributes.string("kind").ok()?.ends_with("RFFT"));
    Some(work.phases(false))
}

fn linear_algebra(site: &CallSite) -> Option<Vec<Phase>> {
    let (routine, element) = Routine::of(site)?;
    let has =
        |name, letter: u8| site.attributes.integer(name).is_ok_and(|it| it == i64::from(letter));
    let side = |is_left| if is_left { Side::Left } else { Side::Right };
    let reflectors = |most: usize| sizes(&site.operands, 1).map(|(_, [count])| most.min(count));
    let operand = match routine {
        Routine::Trsm => 1,
        Routine::Gtsv | Routine::PerturbedGtsv => 3,
        _ => 0,
    };
    let (count, [m, n]) = sizes(&site.operands, operand)?;
    let mut work = Work::default();
    match routine {
        Routine::Cholesky | Routine::Potrf => work.cholesky(m),
        Routine::Trsm if has("side", b'L') => work.solve_triangular(Side::Left, m, n),
        Routine::Trsm => work.solve_triangular(Side::Right, n, m),
        Routine::Getrf => work.lu(m, n),
        Routine::Gtsv | Routine::PerturbedGtsv => work.solve_tridiagonal(m, n),
        Routine::Geqrf => work.qr(m, n),
        Routine::Geqp3 => work.pivoted_qr(m, n),
        Routine::Orgqr => work.form_q([m, reflectors(m.min(n))?], n),
        Routine::Ormqr => {
            let (is_left, (_, [rows, columns])) =
                (site.attributes.scalar("left").ok()?, sizes(&site.operands, 2)?);
            let breadth = if is_left { columns } else { rows };
            work.multiply_by_q(side(is_left), [m, reflectors(m.min(n))?], breadth);
        }
        Routine::Gehrd => work.hessenberg(m),
        Routine::Sytrd => work.tridiagonalise(m),
        Routine::Gees => work.schur(m, true),
        Routine::Syevd | Routine::Eigh => work.hermitian_eigen(m),
        Routine::Geev => {
            let sides = ["compute_left", "compute_right"].into_iter().filter(|it| has(it, b'V'));
            work.eigen(m, sides.count());
        }
        Routine::Gesdd => {
            let vectors = if has("mode", b'A') { m.max(n) } else { m.min(n) };
            work.svd(m, n, (!has("mode", b'N')).then_some(vectors));
        }
    }
    Some(work.repeated(count, problem_work(m, n)).phases(element.is_complex()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::artifact::Attributes;
    use crate::types::{ElementType, Shape};

    /// The flops of a call whose result is like its operand, and their speed-up on 64 threads.
    fn totals(target: &str, dims: &[i64], attributes: Attributes) -> (f64, f64) {
        let slots = vec![Slot { shape: Some(Shape::new(ElementType::F32, dims)), layout: vec![] }];
        let (target, operands, results) = (target.into(), slots.clone(), slots);
        let phases =
            phases(&CallSite { target, operands, results, attributes, ..CallSite::default() });
        let flops: f64 = phases.iter().map(|phase| phase.flops).sum();
        let time =
            |phase: &Phase| phase.flops / phase.tasks as f64 * phase.tasks.div_ceil(64) as f64;
        (flops, flops / phases.iter().map(time).sum::<f64>())
    }

    #[test]
    fn large_calls_have_their_known_flops_and_many_tasks() {
        let cube = 4000f64.powi(3);
        let fft = || Attributes::default().with("kind", "FFT");
        for (target, dims, attributes, expected) in [
            ("lapack_sgetrf_ffi", &[4000, 4000][..], Attributes::default(), cube * 2.0 / 3.0),
            ("lapack_cgetrf_ffi", &[4000, 4000], Attributes::default(), cube * 8.0 / 3.0),
            ("hloom.cholesky", &[4000, 4000], Attributes::default(), cube / 3.0),
            ("Qr", &[4000, 4000], Attributes::default(), cube * 4.0 / 3.0),
            ("lapack_spotrf_ffi", &[1 << 20, 12, 12], Attributes::default(), f64::from(576 << 20)),
            ("hloom.fft", &[1 << 22], fft(), f64::from(110 << 22)),
            ("hloom.fft", &[1 << 12, 1 << 10], fft(), f64::from(50 << 22)),
        ] {
            let (flops, speed_up) = totals(target, dims, attributes);
            assert!((flops / expected - 1.0).abs() < 0.15, "{target}: {flops}");
            assert!(speed_up >= 32.0, "{target}: {speed_up}");
        }
    }

    #[test]
    fn small_calls_have_one_task_and_other_calls_nothing() {
        assert_eq!(totals("lapack_sgesdd_ffi", &[2, 5, 3], Attributes::default()).1, 1.0);
        assert_eq!(totals("hloom.rng_seed", &[2, 2], Attributes::default()).0, 0.0);
        assert_eq!(totals("lapack_sgetrf_ffi", &[7], Attributes::default()).0, 0.0);
    }
}
