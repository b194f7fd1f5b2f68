//! The operands and results of a call, seen as a batch of independent problems.
//!
//! Every array is checked against the sizes that the problem needs before it is split, so the
//! numerical routines never meet sizes that do not fit together.

use bytemuck::checked::try_pod_read_unaligned;
use hloom_numerics::{Host, Matrix, for_each};
use itertools::Itertools;

use super::host::with_host;
use crate::runtime::CustomCall;
use crate::types::{Element, Result, Shape, invalid};

/// The leading dimensions that all arrays of a call share.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    call: &'a CustomCall<'a>,
    dims: &'a [i64],
    /// The sizes of the matrices of the operand that the batch was taken from.
    pub rows: usize,
    pub columns: usize,
}

impl<'a> Batch<'a> {
    /// The batch of the matrices in an operand.
    pub fn of(call: &'a CustomCall<'a>, operand: usize) -> Result<Self> {
        let shape = call.operand_shape(operand)?;
        let Some((dims, &[rows, columns])) = shape.dims().split_last_chunk() else {
            return Err(invalid!("operand {operand} is {shape}, but must hold matrices"));
        };
        Ok(Self { call, dims, rows: rows as usize, columns: columns as usize })
    }

    /// The length of the shorter side.
    pub fn diagonal(self) -> usize {
        self.rows.min(self.columns)
    }

    pub fn read<T: Element, P: Piece>(
        self,
        operand: usize,
        piece: P,
    ) -> Result<impl Iterator<Item = P::Of<&'a [T]>> + Send> {
        let is_row_major = self.check_operand(operand, piece)?;
        let mut rest = self.call.operand::<T>(operand)?;
        let split = move || Some(piece.wrap(rest.split_off(..piece.len())?, is_row_major));
        Ok(std::iter::from_fn(split))
    }

    pub fn write<T: Element, P: Piece>(
        self,
        result: usize,
        piece: P,
    ) -> Result<impl Iterator<Item = P::Of<&'a mut [T]>> + Send> {
        let is_row_major = self.check_result(result, piece)?;
        let elements = self.call.result::<T>(result)?;
        if cfg!(debug_assertions)
            && let Ok(nan) = try_pod_read_unaligned(&[u8::MAX; 16][..size_of::<T>()])
        {
            // So that the tests show a routine that counts on what its results held before.
            elements.fill(nan);
        }
        Ok(split(elements, piece, is_row_major))
    }

    /// A result that starts out as an operand.
    pub fn update<T: Element, P: Piece>(
        self,
        operand: usize,
        result: usize,
        piece: P,
    ) -> Result<impl Iterator<Item = P::Of<&'a mut [T]>> + Send> {
        let is_row_major = self.check_result(result, piece)?;
        let same_type = self.call.operand_shape(operand)?.element() == T::TYPE;
        if self.check_operand(operand, piece)? != is_row_major || !same_type {
            return Err(invalid!("operand {operand} and result {result} differ in type or layout"));
        }
        Ok(split(self.call.update::<T>(operand, result)?, piece, is_row_major))
    }

    /// Solves each problem. `problems` may be longer than the batch, if its pieces are empty.
    pub fn solve<I: Iterator + Send>(
        self,
        problems: I,
        solve: impl Fn(&dyn Host, I::Item) -> hloom_numerics::Result + Sync,
    ) -> Result<()> {
        if self.call.site().results.iter().all(|result| result.bytes() == 0) {
            return Ok(());
        }
        let count = self.dims.iter().product::<i64>() as usize;
        let work = problem_work(self.rows, self.columns);
        with_host(self.call.device(), |host| {
            for_each(host, count, work, problems, |problem| solve(host, problem))
        })
    }

    fn check_operand(self, index: usize, piece: impl Piece) -> Result<bool> {
        self.check(self.call.operand_shape(index)?, self.call.operand_layout(index)?, piece)
            .map_err(|error| error.context(format_args!("operand {index}")))
    }

    fn check_result(self, index: usize, piece: impl Piece) -> Result<bool> {
        self.check(self.call.result_shape(index)?, self.call.result_layout(index)?, piece)
            .map_err(|error| error.context(format_args!("result {index}")))
    }

    /// Tells whether the pieces are row-major.
    fn check(self, shape: &Shape, layout: &[i64], piece: impl Piece) -> Result<bool> {
        let dims = || self.dims.iter().copied().chain(piece.dims().map(|size| size as i64));
        if !dims().eq(shape.dims().iter().copied()) {
            return Err(invalid!(
                "it is {shape}, but must have the sizes [{}]",
                dims().format(",")
            ));
        }
        let (inner, outer) = layout.split_at(layout.len() - self.dims.len());
        if !outer.iter().rev().copied().eq(0..self.dims.len() as i64) {
            return Err(invalid!("the layout {layout:?} must have the batch outermost, in order"));
        }
        Ok(inner.is_sorted_by(|minor, major| minor > major))
    }
}

/// About how many operations a matrix takes. The smallest take longer to set up than to solve.
pub(super) fn problem_work(rows: usize, columns: usize) -> usize {
    let sides = [rows, columns, rows.min(columns)];
    sides.into_iter().fold(1, |work: usize, side| work.saturating_mul(side + 4))
}

fn split<T: Send, P: Piece>(
    mut rest: &mut [T],
    piece: P,
    is_row_major: bool,
) -> impl Iterator<Item = P::Of<&mut [T]>> + Send {
    std::iter::from_fn(move || Some(piece.wrap(rest.split_off_mut(..piece.len())?, is_row_major)))
}

/// The sizes of one problem's part of an array: `()` for a number, a length, or rows and columns.
pub(super) trait Piece: Copy + Send + 'static {
    /// How a slice of this size is handed on.
    type Of<S>;

    fn dims(self) -> impl Iterator<Item = usize>;
    fn wrap<S>(self, elements: S, is_row_major: bool) -> Self::Of<S>;

    fn len(self) -> usize {
        self.dims().fold(1, usize::saturating_mul)
    }
}

impl Piece for () {
    type Of<S> = S;

    fn dims(self) -> impl Iterator<Item = usize> {
        std::iter::empty()
    }

    fn wrap<S>(self, elements: S, _: bool) -> S {
        elements
    }
}

impl Piece for usize {
    type Of<S> = S;

    fn dims(self) -> impl Iterator<Item = usize> {
        std::iter::once(self)
    }

    fn wrap<S>(self, elements: S, _: bool) -> S {
        elements
    }
}

impl Piece for [usize; 2] {
    type Of<S> = Matrix<S>;

    fn dims(self) -> impl Iterator<Item = usize> {
        self.into_iter()
    }

    fn wrap<S>(self, elements: S, is_row_major: bool) -> Matrix<S> {
        Matrix { elements, rows: self[0], columns: self[1], is_row_major }
    }
}
