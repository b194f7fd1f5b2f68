//! Every routine on every family of matrices, in four types.

use std::collections::BTreeMap;
use std::env;

use num_complex::Complex;

use crate::dense::{Element, Number, rounded};
use crate::families::FAMILIES;
use crate::hosts::TestHost;
use crate::routines::routines;
use crate::trial::{THRESHOLD, Trial};

type Shape = (usize, usize);

/// On both sides of each size at which a routine changes its method or its blocks.
const SMALL_SQUARES: &[usize] =
    &[0, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 20, 21, 32, 33, 34, 48, 49, 65];
const MIDDLE_SQUARES: &[usize] = &[75, 76, 100, 128, 129, 160, 161];
const LARGE_SQUARES: &[usize] = &[191, 192, 257, 363, 383, 384, 513, 600];
const SMALL_TALL: &[Shape] =
    &[(3, 0), (2, 1), (5, 3), (16, 8), (17, 8), (40, 1), (49, 25), (50, 25)];
const MIDDLE_TALL: &[Shape] = &[(90, 70), (200, 17), (160, 80)];
const LARGE_TALL: &[Shape] = &[(259, 130), (260, 130), (600, 40), (600, 290), (600, 400)];

fn shapes(squares: &[usize], tall: &[Shape]) -> Vec<Shape> {
    let tall_and_wide = tall.iter().flat_map(|&(m, n)| [(m, n), (n, m)]);
    squares.iter().map(|&n| (n, n)).chain(tall_and_wide).collect()
}

#[test]
fn a_sample_of_small_matrices() {
    sweep(&shapes(SMALL_SQUARES, SMALL_TALL), 31);
}

#[test]
fn a_sample_of_middle_sized_matrices() {
    sweep(&shapes(MIDDLE_SQUARES, MIDDLE_TALL), 401);
}

#[test]
#[ignore = "needs an optimised build"]
fn all_small_matrices() {
    sweep(&shapes(SMALL_SQUARES, SMALL_TALL), 1);
}

#[test]
#[ignore = "needs an optimised build"]
fn all_middle_sized_matrices() {
    sweep(&shapes(MIDDLE_SQUARES, MIDDLE_TALL), 1);
}

#[test]
#[ignore = "needs an optimised build"]
fn a_sample_of_large_matrices() {
    sweep(&shapes(LARGE_SQUARES, LARGE_TALL), 9);
}

#[test]
#[ignore = "takes an hour in an optimised build"]
fn all_large_matrices() {
    sweep(&shapes(LARGE_SQUARES, LARGE_TALL), 1);
}

/// Tries one matrix in `period`, and prints the worst ratio of each measure.
fn sweep(shapes: &[Shape], period: usize) {
    let seed =
        env::var("HLOOM_RANDOM_SEED").map_or(0, |seed| seed.parse().expect("a seed is a number"));
    let filter = env::var("HLOOM_ONLY").unwrap_or_default();
    let mut sweep = Sweep { seed, filter, period, ..Sweep::default() };
    for &shape in shapes {
        sweep.families::<f32>(shape);
        sweep.families::<f64>(shape);
        sweep.families::<Complex<f32>>(shape);
        sweep.families::<Complex<f64>>(shape);
    }
    for ((routine, measure), (ratio, case)) in sweep.worst.iter().filter(|it| it.1.0 > 0.0) {
        println!("{routine}, {measure}: {ratio:.2} on {case}");
    }
    println!("{} runs of a routine", sweep.runs);
    assert!(sweep.runs > 0 && sweep.failures == 0, "{} of {} failed", sweep.failures, sweep.runs);
}

#[derive(Default)]
struct Sweep {
    seed: usize,
    /// A part of the names of the cases to try.
    filter: String,
    period: usize,
    matrices: usize,
    runs: usize,
    failures: usize,
    worst: BTreeMap<(&'static str, &'static str), (f64, String)>,
}

impl Sweep {
    fn families<T: Number>(&mut self, (m, n): Shape)
    where
        Complex<T::Real>: Element,
    {
        let (host, format) = (&TestHost::new(1), T::FORMAT);
        for (family, make) in FAMILIES {
            self.matrices += 1;
            if !(self.matrices + self.seed).is_multiple_of(self.period) {
                continue;
            }
            let variant =
                (self.matrices + (self.seed << 20)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
            let trial = Trial::new::<T>(host, (m, n), variant);
            let (mut a, case) = (None, format!("{family} {m}x{n} {}", format.name));
            for (routine, run) in routines::<T>(m == n) {
                if format!("{routine} of {case}").contains(&self.filter) {
                    let a = a.get_or_insert_with(|| rounded::<T>(&make(&trial.maker)));
                    run(&trial, a).expect("there is memory enough");
                    self.judge(routine, &case, trial.ratios.take());
                }
            }
        }
    }

    fn judge(&mut self, routine: &'static str, case: &str, ratios: Vec<(&'static str, f64)>) {
        self.runs += 1;
        if let Some((measure, ratio)) = ratios.iter().find(|it| it.1 > THRESHOLD) {
            println!("FAILED {routine} of {case}: {measure} {ratio:.3e}");
            self.failures += 1;
        }
        for (measure, ratio) in ratios {
            let worst = self.worst.entry((routine, measure)).or_default();
            if ratio > worst.0 {
                *worst = (ratio, case.into());
            }
        }
    }
}
