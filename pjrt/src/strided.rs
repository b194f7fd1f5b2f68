//! Host arrays in any layout.

use hloom::Shape;

/// The bytes between neighbours along each dimension, when `minor_to_major` orders them densely.
pub fn dense(shape: &Shape, minor_to_major: impl Iterator<Item = usize>) -> Vec<i64> {
    let mut strides = vec![0; shape.rank()];
    let mut stride = shape.element().bytes() as i64;
    for axis in minor_to_major {
        strides[axis] = stride;
        stride = stride.saturating_mul(shape.dims()[axis]);
    }
    strides
}

pub fn row_major(shape: &Shape) -> Vec<i64> {
    dense(shape, (0..shape.rank()).rev())
}

/// Whether these strides put every element where the row-major ones do.
pub fn is_row_major(shape: &Shape, strides: &[i64]) -> bool {
    let mut expected = shape.element().bytes() as i64;
    let fits = |(&dim, &stride): (&i64, &i64)| {
        let fits = dim == 1 || stride == expected;
        expected = expected.saturating_mul(dim);
        fits
    };
    shape.count() == 0 || shape.dims().iter().zip(strides).rev().all(fits)
}

/// Copies an array from one layout to another.
///
/// # Safety
///
/// Each pointer, with its strides, must reach an array of `shape`, and the two must not overlap.
pub unsafe fn copy(shape: &Shape, from: (*const u8, &[i64]), to: (*mut u8, &[i64])) {
    let axis = |at: usize| Axis { size: shape.dims()[at], from: from.1[at], to: to.1[at] };
    let axes: Vec<_> = (0..shape.rank()).map(axis).collect();
    let copy = match shape.element().bytes() {
        1 => copy_elements::<1>,
        2 => copy_elements::<2>,
        4 => copy_elements::<4>,
        8 => copy_elements::<8>,
        _ => copy_elements::<16>,
    };
    // SAFETY: the caller vouches for both arrays, whose elements have this width.
    unsafe { copy(&axes, from.0, to.0) }
}

#[derive(Clone, Copy)]
struct Axis {
    size: i64,
    from: i64,
    to: i64,
}

/// # Safety
///
/// As for [`copy`].
unsafe fn copy_elements<const WIDTH: usize>(axes: &[Axis], from: *const u8, to: *mut u8) {
    let (axis, inner) = axes.split_first().unwrap_or((&Axis { size: 1, from: 0, to: 0 }, &[]));
    for index in 0..axis.size {
        let from = from.wrapping_offset((index * axis.from) as isize);
        let to = to.wrapping_offset((index * axis.to) as isize);
        match inner {
            // SAFETY: these are an element of each array.
            [] => unsafe { to.copy_from_nonoverlapping(from, WIDTH) },
            // SAFETY: these are a slice of each array.
            _ => unsafe { copy_elements::<WIDTH>(inner, from, to) },
        }
    }
}
