//! Prints arrays for people, as NumPy does: in aligned columns, with the middle of a large one left out.

use std::fmt;

use itertools::Itertools;

use super::{ElementType, HostArray, Scalar};

/// An array with more elements than this is shortened.
const THRESHOLD: i64 = 1000;
/// How many entries stay at each end of a shortened dimension.
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const MAX_DECIMALS: usize = 8;

impl fmt::Display for HostArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.shape().count() == 0 {
            return f.write_str("[]");
        }
        let shorten = self.shape().count() > THRESHOLD;
        let axes: Vec<_> =
            self.shape().dims().iter().map(|&size| shown(size as usize, shorten)).collect();
        let mut positions = vec![0];
        for (axis, &size) in axes.iter().zip(self.shape().dims()) {
            let below = |outer: usize| {
                axis.iter().flatten().map(move |index| outer * size as usize + index)
            };
            positions = positions.into_iter().flat_map(below).collect();
        }
        let values: Vec<_> = positions.into_iter().map(|position| self.value(position)).collect();
        let mut text = String::new();
        write_nested(&mut text, &axes, 0, &mut cells(&values, self.shape().element()).into_iter())?;
        write!(f, "{}", text.lines().map(str::trim_end).format("\n"))
    }
}

/// The indices that are printed along one dimension, with `None` for the gap.
fn shown(size: usize, shorten: bool) -> Vec<Option<usize>> {
    if shorten && size > 2 * EDGE {
        (0..EDGE).map(Some).chain([None]).chain((size - EDGE..size).map(Some)).collect()
    } else {
        (0..size).map(Some).collect()
    }
}

fn write_nested(
    f: &mut impl fmt::Write,
    axes: &[Vec<Option<usize>>],
    depth: usize,
    cells: &mut impl Iterator<Item = String>,
) -> fmt::Result {
    let Some((axis, inner)) = axes.split_first() else {
        return f.write_str(&cells.next().unwrap_or_default());
    };
    let indent = depth + 1;
    f.write_str("[")?;
    let mut column = indent;
    for (position, index) in axis.iter().enumerate() {
        if inner.is_empty() {
            let cell = index.and_then(|_| cells.next()).unwrap_or_else(|| "...".into());
            if position > 0 && column + cell.len() + indent > LINE_WIDTH {
                write!(f, "\n{:indent$}", "")?;
                column = indent;
            } else if position > 0 {
                f.write_str(" ")?;
            }
            column += cell.len() + 1;
            f.write_str(&cell)?;
            continue;
        }
        if position > 0 {
            write!(f, "{}{:indent$}", "\n".repeat(inner.len()), "")?;
        }
        match index {
            Some(_) => write_nested(f, inner, indent, cells),
            None => f.write_str("..."),
        }?;
    }
    f.write_str("]")
}

/// The text of each value, all of one width.
fn cells(values: &[Scalar], element: ElementType) -> Vec<String> {
    let (mut texts, mut real, mut imaginary) = (Vec::new(), Vec::new(), Vec::new());
    for &value in values {
        match value {
            Scalar::Bool(value) => texts.push(value.to_string()),
            Scalar::Integer(value) => texts.push(value.to_string()),
            Scalar::Float(value) => real.push(value),
            Scalar::Complex(value) => {
                real.push(value.re);
                imaginary.push(value.im);
            }
        }
    }
    texts.extend(floats(&real, element.real(), "", ""));
    for (text, part) in texts.iter_mut().zip(floats(&imaginary, element.real(), "+", "j")) {
        text.push_str(&part);
    }
    pad_left(texts)
}

fn pad_left(texts: Vec<String>) -> Vec<String> {
    let width = texts.iter().map(String::len).max().unwrap_or(0);
    texts.iter().map(|text| format!("{text:>width$}")).collect()
}

/// Floats with their points in one column, in scientific notation if their sizes call for it.
fn floats(values: &[f64], element: ElementType, plus: &str, suffix: &str) -> Vec<String> {
    let sizes =
        values.iter().map(|value| value.abs()).filter(|size| size.is_finite() && *size > 0.0);
    let (least, most) =
        sizes.fold((f64::INFINITY, 0.0), |(least, most), size| (size.min(least), size.max(most)));
    let scientific = most >= 1e8 || least < 1e-4 || most > least * 1e3;
    let text = |value: f64, decimals| match scientific {
        true => format!("{value:.decimals$e}"),
        false => format!("{value:.decimals$}"),
    };
    let needed = |value: f64| {
        let exact = |decimals: &usize| identifies(&text(value, *decimals), value, element);
        let enough = (0..MAX_DECIMALS).find(exact).unwrap_or(MAX_DECIMALS);
        let rounded = |decimals| text(value, decimals).parse::<f64>();
        (0..enough).find(|&fewer| rounded(fewer) == rounded(enough)).unwrap_or(enough)
    };
    let finite = values.iter().copied().filter(|value| value.is_finite());
    let widest = finite.map(needed).max().unwrap_or(0);
    let cell = |&value: &f64| {
        let sign = if value.is_sign_negative() && !value.is_nan() { "-" } else { plus };
        if !value.is_finite() {
            return format!("{sign}{}{suffix}", if value.is_nan() { "nan" } else { "inf" });
        }
        let decimals = needed(value);
        let (digits, missing) = (text(value.abs(), decimals), widest - decimals);
        let point = if decimals == 0 { "." } else { "" };
        match digits.split_once('e') {
            Some((mantissa, exponent)) => {
                let exponent: i32 = exponent.parse().unwrap_or(0);
                format!("{sign}{mantissa}{point}{:0<missing$}e{exponent:+03}{suffix}", "")
            }
            None => format!("{sign}{digits}{point}{suffix}{:missing$}", ""),
        }
    };
    pad_left(values.iter().map(cell).collect())
}

/// Whether `text` reads back as `value`. Types that Rust lacks are printed as `f32` is.
fn identifies(text: &str, value: f64, element: ElementType) -> bool {
    text.parse().is_ok_and(|read: f64| match element {
        ElementType::F64 => read == value,
        ElementType::F16 => half::f16::from_f64(read).to_f64() == value,
        _ => f64::from(read as f32) == value,
    })
}

#[cfg(test)]
mod tests {
    use num_complex::Complex;

    use super::*;

    #[test]
    fn numbers_line_up() {
        let matrix = HostArray::new([2, 2], &[0.1f32, -2.25, 30.0, f32::NAN]).unwrap();
        assert_eq!(matrix.to_string(), "[[ 0.1  -2.25]\n [30.     nan]]");
        assert_eq!(HostArray::vector(&[1e-5, 1.5]).to_string(), "[1.0e-05 1.5e+00]");
        assert_eq!(
            HostArray::vector(&[0.1 + 0.2, 1.0 / 3.0]).to_string(),
            "[0.3        0.33333333]"
        );
        assert_eq!(HostArray::vector(&[Complex::new(1.0, -0.5)]).to_string(), "[1.-0.5j]");
        assert_eq!(HostArray::scalar(true).to_string(), "true");
    }

    #[test]
    fn long_lines_wrap_and_large_arrays_lose_their_middle() {
        let counting = |dims: &[i64]| {
            let values: Vec<i32> = (0..dims.iter().product::<i64>() as i32).collect();
            HostArray::new(dims, &values).unwrap().to_string()
        };
        assert_eq!(counting(&[2, 1, 2]), "[[[0 1]]\n\n [[2 3]]]");
        assert_eq!(counting(&[0, 2]), "[]");
        assert!(counting(&[26]).ends_with(" 22 23\n 24 25]"));
        assert_eq!(counting(&[2000]), "[   0    1    2 ... 1997 1998 1999]");
        assert_eq!(
            counting(&[1001, 1]),
            "[[   0]\n [   1]\n [   2]\n ...\n [ 998]\n [ 999]\n [1000]]"
        );
    }
}
