//! Fourier transforms, against their definition.

use std::f64::consts::TAU;

use hloom_numerics::{Direction, Error, Fourier, Work};
use num_complex::Complex;

use crate::dense::{C, Element, unwritten, widen};
use crate::families::Maker;
use crate::hosts::TestHost;

#[test]
fn short_rows() {
    for (rows, length) in [(1, 1), (3, 2), (2, 15), (300, 64), (1, 10007)] {
        check::<f32>(rows, length);
        check::<f64>(rows, length);
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn rows_that_threads_share() {
    for (rows, length) in [(2, 1 << 22), (1, 2 * 1485 * 1617)] {
        check::<f32>(rows, length);
        check::<f64>(rows, length);
    }
}

fn check<R: Fourier + Element>(rows: usize, length: usize)
where
    Complex<R>: Element,
{
    let (host, format, width) = (&TestHost::new(3), Complex::<R>::FORMAT, length / 2 + 1);
    let points = Maker::new(rows * length, 1, format, 0).gaussian();
    let signal: Vec<Complex<R>> =
        points.col_as_slice(0).iter().map(|&x| Element::narrow(x)).collect();
    let real: Vec<R> = widen(&signal).into_iter().map(R::narrow).collect();
    let allowed = 8.0 * format.epsilon * (2.0 * length as f64).log2();
    let assert_near = |found: &[C], expected: &[C], size: f64| {
        let is_near = |(x, y): (&C, &C)| (x - y).l1_norm() <= allowed * size;
        assert!(
            found.iter().zip(expected).all(is_near),
            "{rows} rows of {length} in {}",
            format.name
        );
    };
    let assert_spectrum = |spectrum: &[C], signal: &[C]| {
        for k in [0, length / 4, length / 2 - length / 7, spectrum.len() - 1] {
            let turn = |j: usize| C::cis(-TAU * (j * k % length) as f64 / length as f64);
            let terms: Vec<C> = signal.iter().enumerate().map(|(j, x)| x * turn(j)).collect();
            let sum = terms.chunks(512).map(|part| part.iter().sum::<C>()).sum();
            assert_near(&spectrum[k..=k], &[sum], (length as f64).sqrt());
        }
    };
    let last = rows - 1;

    let mut data = signal.clone();
    R::fft(host, &mut data, length, Direction::Forward).unwrap();
    assert_spectrum(&widen(&data[last * length..]), &widen(&signal[last * length..]));
    let mut work = Work::default();
    work.fft(rows, length, false);
    host.assert_has_run(&work);
    R::fft(host, &mut data, length, Direction::Inverse).unwrap();
    assert_near(&widen(&data), &widen(&signal), 1.0);

    let (mut spectrum, mut restored) = (unwritten(rows * width), unwritten(rows * length));
    R::rfft(host, &real, &mut spectrum, length).unwrap();
    assert_spectrum(&widen(&spectrum[last * width..]), &widen(&real[last * length..]));
    spectrum[0] = Element::narrow(spectrum[0].widen() + C::I);
    R::irfft(host, &spectrum, &mut restored, length).unwrap();
    assert_near(&widen(&restored), &widen(&real), 1.0);
}

#[test]
fn a_lack_of_memory_is_an_error() {
    let (host, length, width) = (|| TestHost::refusing(0), 1 << 15, (1 << 14) + 1);
    let (mut real, mut complex) = (vec![0f32; length], vec![Complex::ZERO; length]);
    for outcome in [
        f32::fft(&host(), &mut complex, length, Direction::Forward),
        f32::rfft(&host(), &real, &mut complex[..width], length),
        f32::irfft(&host(), &complex[..width], &mut real, length),
    ] {
        assert!(matches!(outcome, Err(Error::OutOfMemory(_))));
    }
}
