//! Products of matrices, by faer, cut into tiles for threads. faer's own threads are rayon's, and
//! its order of summation depends on how many there are.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs;
use std::sync::LazyLock;

use faer::linalg::matmul::matmul_with_conj;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::ReborrowMut;
use faer::{Accum, Conj, MatMut, MatRef, Par};

use crate::field::Field;
use crate::host::{Host, MOST_TASKS, Result, for_each};
use crate::matrix::{Strip, strips};
use crate::scratch::{ScratchMatrix, probe};
use crate::vector::LONGEST_RUN;
use crate::work::{Work, volume};

/// The multiply-adds that make a tile worth a task.
const TILE_WORK: usize = 1 << 18;

/// The rows of the tallest of faer's kernels.
const TILE_HEIGHT: usize = 96;

/// Each tile packs its left factor anew, which costs too much if it has fewer columns.
const LEAST_TILE_WIDTH: usize = 128;

/// The terms that faer sums before it adds to the result.
const LEAST_TILE_DEPTH: usize = 512;

/// What a product does to the matrix that takes it.
#[derive(Clone, Copy)]
pub enum Update {
    Replace,
    /// Likewise, but slower, and accurate even if the terms are all equal.
    ReplaceInRuns,
    Subtract,
}

/// A matrix that may be conjugated as it is read.
#[derive(Clone, Copy)]
pub struct Factor<'a, T> {
    pub elements: MatRef<'a, T>,
    pub conj: Conj,
}

pub fn plain<T>(elements: MatRef<'_, T>) -> Factor<'_, T> {
    Factor { elements, conj: Conj::No }
}

pub fn adjoint<T>(a: MatRef<'_, T>) -> Factor<'_, T> {
    Factor { elements: a.transpose(), conj: Conj::Yes }
}

impl<T: Field> Factor<'_, T> {
    #[inline(always)]
    pub fn at(self, i: usize, j: usize) -> T {
        let element = self.elements[(i, j)];
        if self.conj == Conj::Yes { element.conjugate() } else { element }
    }

    fn rows(self, start: usize, count: usize) -> Self {
        Self { elements: self.elements.subrows(start, count), ..self }
    }

    fn transposed(self) -> Self {
        Self { elements: self.elements.transpose(), ..self }
    }

    fn columns(self, start: usize, count: usize) -> Self {
        Self { elements: self.elements.subcols(start, count), ..self }
    }
}

/// `c = a b`, or `c -= a b`.
pub fn multiply<T: Field>(
    host: &dyn Host,
    c: MatMut<T>,
    update: Update,
    a: Factor<T>,
    b: Factor<T>,
) -> Result {
    let (c, a, b) = match c.row_stride().abs() <= c.col_stride().abs() {
        true => (c, a, b),
        false => (c.transpose_mut(), b.transposed(), a.transposed()),
    };
    let sizes @ [rows, columns, depth] = [c.nrows(), c.ncols(), a.elements.ncols()];
    let tile @ [height, width, length] = tile_shape(sizes);
    if tile == sizes {
        return multiply_tile(c, update, a, b);
    }
    let (count, work) = (rows.div_ceil(height) * columns.div_ceil(width), product_work(tile));
    if length == depth {
        return for_each(host, count, work, tiles(c, height, width), |(i, (j, tile))| {
            let (a, b) = (a.rows(i, tile.nrows()), b.columns(j, tile.ncols()));
            multiply_tile(tile, update, a, b)
        });
    }

    // Each part of the sum has a result of its own, and these are added in order.
    let parts = depth.div_ceil(length);
    let of_part = if let Update::Subtract = update { Update::Replace } else { update };
    let mut sums = ScratchMatrix::arbitrary(host, rows, columns * parts)?;
    let tasks = strips(sums.view(), columns).enumerate().flat_map(|(part, (_, sum))| {
        tiles(sum, height, width).map(move |tile| (part * length, tile))
    });
    for_each(host, count * parts, work, tasks, |(k, (i, (j, tile)))| {
        let terms = length.min(depth - k);
        let (a, b) =
            (a.rows(i, tile.nrows()).columns(k, terms), b.rows(k, terms).columns(j, tile.ncols()));
        multiply_tile(tile, of_part, a, b)
    })?;
    let sums = sums.read();
    for_each(host, count, height * width * parts, tiles(c, height, width), |(i, (j, mut tile))| {
        for part in 0..parts {
            let sum = sums.submatrix(i, part * columns + j, tile.nrows(), tile.ncols());
            match (update, part) {
                (Update::Subtract, _) => combine(tile.rb_mut(), sum, |x, term| x - term),
                (_, 0) => combine(tile.rb_mut(), sum, |_, term| term),
                _ => combine(tile.rb_mut(), sum, |x, term| x + term),
            }
        }
        Ok(())
    })
}

fn combine<T: Field>(c: MatMut<T>, terms: MatRef<T>, new: impl Fn(T, T) -> T) {
    faer::zip!(c, terms).for_each(|faer::unzip!(x, term)| *x = new(*x, *term));
}

/// Each tile, after the positions of its first row and its first column.
fn tiles<T>(
    c: MatMut<'_, T>,
    height: usize,
    width: usize,
) -> impl Iterator<Item = (usize, Strip<'_, T>)> {
    strips(c, width).flat_map(move |(j, strip)| {
        strips(strip.transpose_mut(), height).map(move |(i, tile)| (i, (j, tile.transpose_mut())))
    })
}

/// `c -= a b` on and below the diagonal.
pub fn subtract_lower<T: Field>(
    host: &dyn Host,
    c: MatMut<T>,
    a: Factor<T>,
    b: Factor<T>,
) -> Result {
    let (n, depth) = (c.nrows(), a.elements.ncols());
    if n == 0 {
        return Ok(());
    }
    let side = lower_tile_side(n, depth);
    let tiles = strips(c, side).flat_map(|(j, strip)| {
        let tiles = strips(strip.get_mut(j.., ..).transpose_mut(), side);
        tiles.map(move |(i, tile)| (j + i, j, tile.transpose_mut()))
    });
    let across = n.div_ceil(side);
    for_each(
        host,
        across * (across + 1) / 2,
        product_work([side, side, depth]),
        tiles,
        |(i, j, tile)| {
            let (a, b) = (a.rows(i, tile.nrows()), b.columns(j, tile.ncols()));
            if i > j {
                return multiply_tile(tile, Update::Subtract, a, b);
            }
            prepare_thread()?;
            let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            let (Factor { elements: a, conj: of_a }, Factor { elements: b, conj: of_b }) = (a, b);
            let (add, sign) = (Accum::Add, -T::one());
            triangular::matmul_with_conj(
                tile,
                lower,
                add,
                a,
                whole,
                of_a,
                b,
                whole,
                of_b,
                sign,
                Par::Seq,
            );
            Ok(())
        },
    )
}

/// A thin product waits for memory, and takes as long as one of this thickness.
fn product_work(sizes: [usize; 3]) -> usize {
    sizes.into_iter().fold(1, |work, size| work.saturating_mul(size.max(8)))
}

/// Cuts the rows, then the columns and last the sum, until there are enough tiles.
fn tile_shape(sizes @ [rows, columns, depth]: [usize; 3]) -> [usize; 3] {
    let mut wanted = (product_work(sizes) / TILE_WORK).min(MOST_TASKS);
    if wanted < 2 || sizes.contains(&0) {
        return sizes;
    }
    let height = rows.div_ceil(wanted).next_multiple_of(TILE_HEIGHT).min(rows);
    wanted /= rows.div_ceil(height);
    let cut = |size: usize, parts: usize| size.div_ceil(parts.max(1)).next_multiple_of(8).min(size);
    let width = cut(columns, wanted.min(columns / LEAST_TILE_WIDTH));
    wanted /= columns.div_ceil(width);
    // The parts of a result of one tile stay in the cache, so there may be more of them.
    let least = if [height, width] == [rows, columns] { 2 * LONGEST_RUN } else { LEAST_TILE_DEPTH };
    [height, width, cut(depth, wanted.min(depth / least))]
}

fn lower_tile_side(n: usize, depth: usize) -> usize {
    let wanted = (product_work([n, n, depth]) / 2 / TILE_WORK).clamp(1, MOST_TASKS);
    n.div_ceil((2 * wanted).isqrt()).max(TILE_HEIGHT).next_multiple_of(TILE_HEIGHT / 2)
}

impl Work {
    /// A product whose result is stored by columns.
    pub(crate) fn multiply(&mut self, sizes: [usize; 3]) {
        let tile = tile_shape(sizes);
        let count = (0..3).map(|k| sizes[k].div_ceil(tile[k].max(1))).product();
        self.for_each(count, product_work(tile), volume(sizes));
    }

    pub(crate) fn subtract_lower(&mut self, n: usize, depth: usize) {
        let side = lower_tile_side(n, depth);
        let (across, work) = (n.div_ceil(side), product_work([side, side, depth]));
        self.for_each(across * (across + 1) / 2, work, volume([n, n, depth]) / 2.0);
    }
}

fn multiply_tile<T: Field>(mut c: MatMut<T>, update: Update, a: Factor<T>, b: Factor<T>) -> Result {
    if c.nrows() * c.ncols() * a.elements.ncols() > UNPACKED_WORK {
        prepare_thread()?;
    }
    let depth = a.elements.ncols();
    let (mut accumulation, sign, run) = match update {
        Update::Replace => (Accum::Replace, T::one(), depth),
        Update::ReplaceInRuns => (Accum::Replace, T::one(), LONGEST_RUN),
        Update::Subtract => (Accum::Add, -T::one(), depth),
    };
    for k in (0..depth.max(1)).step_by(run.max(1)) {
        let (a, b) = (a.columns(k, run.min(depth - k)), b.rows(k, run.min(depth - k)));
        matmul_with_conj(
            c.rb_mut(),
            accumulation,
            a.elements,
            a.conj,
            b.elements,
            b.conj,
            sign,
            Par::Seq,
        );
        accumulation = Accum::Add;
    }
    Ok(())
}

/// faer does a product of no more multiply-adds without memory of its own.
const UNPACKED_WORK: usize = 16 * 16 * 16;

/// At a thread's first larger product faer reserves twice the machine's last-level cache, to pack
/// factors in, and aborts if it cannot. Here that is an error instead.
pub fn prepare_thread() -> Result {
    static RESERVED: LazyLock<usize> = LazyLock::new(|| 2 * last_level_cache().max(8 << 20));
    thread_local! {
        static IS_PREPARED: Cell<bool> = const { Cell::new(false) };
    }
    if IS_PREPARED.get() {
        return Ok(());
    }
    // One thread at a time, lest two count on the same memory.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    probe(*RESERVED + (1 << 20))?;
    let (zeros, mut product) = ([0f32; 32 * 32], [0f32; 32 * 32]);
    let a = MatRef::from_column_major_slice(&zeros, 32, 32);
    let c = MatMut::from_column_major_slice_mut(&mut product, 32, 32);
    matmul_with_conj(c, Accum::Replace, a, Conj::No, a, Conj::No, 1.0, Par::Seq);
    IS_PREPARED.set(true);
    Ok(())
}

/// The bytes in all third-level caches together.
fn last_level_cache() -> usize {
    let processors = fs::read_dir("/sys/devices/system/cpu").into_iter().flatten().flatten();
    let kilobytes_by_users: HashMap<String, usize> = processors
        .filter_map(|processor| {
            let read = |name| fs::read_to_string(processor.path().join("cache/index3").join(name));
            let kilobytes = read("size").ok()?.trim().strip_suffix('K')?.parse().ok()?;
            Some((read("shared_cpu_list").ok()?, kilobytes))
        })
        .collect();
    kilobytes_by_users.values().sum::<usize>() << 10
}
