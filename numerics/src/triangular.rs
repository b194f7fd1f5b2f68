//! Triangular systems of equations.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place_with_conj, solve_unit_lower_triangular_in_place_with_conj,
};
use faer::{Conj, MatMut, MatRef, Par};

use crate::field::Field;
use crate::matrix::SMALL;
use crate::{Matrix, Side, Transposition, Triangle};

/// The form of `op(A) X = B` or `X op(A) = B`.
#[derive(Clone, Copy, Debug)]
pub struct TriangularSystem {
    /// Where A stands.
    pub side: Side,
    /// The half of A that is read.
    pub triangle: Triangle,
    /// What `op` does.
    pub transposition: Transposition,
    /// Whether A's diagonal is taken to be ones.
    pub unit_diagonal: bool,
}

/// Transposes and reverses the views until the system is a lower one, with A on the left.
pub fn solve_triangular<T: Field>(system: TriangularSystem, a: Matrix<&[T]>, b: Matrix<&mut [T]>) {
    let (mut a, mut b) = (a.view(), b.view());
    let on_right = system.side == Side::Right;
    let transposed = (system.transposition != Transposition::None) != on_right;
    if on_right {
        b = b.transpose_mut();
    }
    if transposed {
        a = a.transpose();
    }
    if (system.triangle == Triangle::Upper) != transposed {
        (a, b) = (a.reverse_rows_and_cols(), b.reverse_rows_mut());
    }
    let conj = if system.transposition == Transposition::Adjoint { Conj::Yes } else { Conj::No };
    solve_lower(a, conj, system.unit_diagonal, b);
}

pub fn solve_lower<T: Field>(a: MatRef<T>, conj: Conj, unit_diagonal: bool, b: MatMut<T>) {
    if a.nrows() <= SMALL && b.ncols() <= 4 * SMALL {
        substitute(a, conj, unit_diagonal, b);
    } else if unit_diagonal {
        solve_unit_lower_triangular_in_place_with_conj(a, conj, b, Par::Seq);
    } else {
        solve_lower_triangular_in_place_with_conj(a, conj, b, Par::Seq);
    }
}

fn substitute<T: Field>(a: MatRef<T>, conj: Conj, unit_diagonal: bool, b: MatMut<T>) {
    let at = |i, j| if conj == Conj::Yes { T::conjugate(a[(i, j)]) } else { a[(i, j)] };
    for mut x in b.col_iter_mut() {
        for i in 0..a.nrows() {
            let rest = (0..i).fold(x[i], |rest, k| rest - at(i, k) * x[k]);
            x[i] = if unit_diagonal { rest } else { rest.over(at(i, i)) };
        }
    }
}
