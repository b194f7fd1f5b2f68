//! Multiplies in tile registers: four of sums, and two for each factor.
//!
//! A processor without AMX keeps the same tiles in scratch memory, and so tests all that is around.

use itertools::{Itertools, iproduct};

use crate::codegen::cpu::evaluate::{Evaluator, Loop, Role};
use crate::codegen::emit::{Amx, Lanes, Pointer};
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::graph::{Access, Expr, Fold, Memory, Node};
use crate::codegen::schedule::cpu::{Gemm, TILE_SIDE};
use crate::types::ElementType::{self, I32, U8};

const ROW_BYTES: i64 = 4 * TILE_SIDE;
const REGISTERS: i64 = 8;

/// The first register for `left`, and that for `right`.
const FACTORS: [i64; 2] = [4, 6];

#[derive(Clone, Copy)]
pub enum Tiles<'e> {
    Amx(Amx<'e>),
    Portable(Pointer<'e>),
}

impl<'e> Tiles<'e> {
    pub fn acquire(evaluator: &mut Evaluator<'e>) -> Self {
        let room = Memory::Scratch(evaluator.reserve((REGISTERS * TILE_SIDE * ROW_BYTES) as usize));
        let room = evaluator.base(room);
        Amx::configure(evaluator.emitter, room).map_or(Self::Portable(room), Self::Amx)
    }

    pub fn release(self) {
        if let Self::Amx(amx) = self {
            amx.release();
        }
    }

    /// Sums the `steps` of `fold` for the current tile of `gemm`, and stores the totals at `sums`.
    pub fn sum(
        self,
        evaluator: &mut Evaluator<'e>,
        gemm: &Gemm,
        fold: &Fold,
        steps: &[Loop<'e>],
        sums: &Access,
    ) {
        let (m, n) = (gemm.product.m.expect("tiles have rows"), gemm.product.n);
        let &Expr::Dot(types, factors) = evaluator.graph.expr(fold.inputs[0]) else {
            unreachable!("tiles multiply words")
        };
        let [down, across] = [evaluator.rows(&[m]), evaluator.lane_count(&[n])]
            .map(|it| ceil_div(it as i64, TILE_SIDE));
        let grid = iproduct!(0..down, 0..across).collect_vec();
        let (ty, access) = (evaluator.graph.ty(gemm.product.sum), |node: Node| {
            evaluator.graph.expr(node).access().cloned()
        });
        let [left, right] = factors.map(|factor| access(factor).expect("tiles are loaded"));
        // The address of a tile, and the bytes from each of its rows to the next.
        let place =
            |evaluator: &mut Evaluator<'e>, at: &Access, rows: Var, (row, column): (i64, i64)| {
                let corner = at.offset.clone() + (row * at.offset.weight(m) + column) * TILE_SIDE;
                (evaluator.address(at.memory, I32, &corner, 0), 4 * at.offset.weight(rows))
            };

        grid.iter().for_each(|&(row, column)| self.zero(evaluator, 2 * row + column));
        let mut steps = steps.to_vec();
        let k = steps.last_mut().expect("a fold has a loop");
        k.role = Role::Unroll(TILE_SIDE);
        let k = k.var;
        evaluator.each(&steps, &mut |evaluator| {
            gemm.prefetches.loads.iter().for_each(|&load| evaluator.prefetch(load, 1));
            for &(row, column) in &grid {
                let [a, b] = [FACTORS[0] + row, FACTORS[1] + column];
                if column == 0 {
                    let from = place(evaluator, &left, m, (row, 0));
                    self.load(evaluator, a, from);
                }
                if row == 0 {
                    let from = place(evaluator, &right, k, (0, column));
                    self.load(evaluator, b, from);
                }
                self.multiply(evaluator, [2 * row + column, a, b], types, ty);
            }
        });
        for &(row, column) in &grid {
            let to = place(evaluator, sums, m, (row, column));
            self.store(evaluator, 2 * row + column, to);
        }
    }

    fn zero(self, evaluator: &mut Evaluator<'e>, tile: i64) {
        let zeros = evaluator.emitter.int(I32, 0).splat(TILE_SIDE as usize);
        match self {
            Self::Amx(amx) => amx.zero(tile),
            Self::Portable(room) => {
                each_row(evaluator, |_, row| row_of(register(room, tile), row).store(zeros))
            }
        }
    }

    fn load(self, evaluator: &mut Evaluator<'e>, tile: i64, from: Rows<'e>) {
        match self {
            Self::Amx(amx) => amx.load(tile, from.0, from.1),
            Self::Portable(room) => copy(evaluator, from, register(room, tile)),
        }
    }

    fn store(self, evaluator: &mut Evaluator<'e>, tile: i64, to: Rows<'e>) {
        match self {
            Self::Amx(amx) => amx.store(tile, to.0, to.1),
            Self::Portable(room) => copy(evaluator, register(room, tile), to),
        }
    }

    fn multiply(
        self,
        evaluator: &mut Evaluator<'e>,
        tiles: [i64; 3],
        types: [ElementType; 2],
        ty: ElementType,
    ) {
        let [sums, left, right] = match self {
            Self::Amx(amx) => return amx.multiply(tiles, types),
            Self::Portable(room) => tiles.map(|tile| register(room, tile)),
        };
        each_row(evaluator, |evaluator, row| {
            each_row(evaluator, |_, k| {
                let (total, lanes) = (row_of(sums, row), TILE_SIDE as usize);
                let words = [
                    row_of(left, row).offset(k, I32).load(I32, 1),
                    row_of(right, k).load(I32, lanes),
                ];
                total.store(total.load(ty, lanes).dot(types, words));
            });
        });
    }
}

/// The first row of a tile in memory, and the bytes from each to the next.
type Rows<'e> = (Pointer<'e>, i64);

fn register(room: Pointer, tile: i64) -> Rows {
    (room.plus(tile * TILE_SIDE * ROW_BYTES, U8), ROW_BYTES)
}

fn row_of<'e>((first, pitch): Rows<'e>, row: Lanes<'e>) -> Pointer<'e> {
    first.offset(row * pitch, U8)
}

fn each_row<'e>(evaluator: &mut Evaluator<'e>, body: impl FnOnce(&mut Evaluator<'e>, Lanes<'e>)) {
    evaluator.count((evaluator.number(0), evaluator.number(TILE_SIDE), 1), body);
}

fn copy<'e>(evaluator: &mut Evaluator<'e>, from: Rows<'e>, to: Rows<'e>) {
    each_row(evaluator, |_, row| {
        row_of(to, row).store(row_of(from, row).load(I32, TILE_SIDE as usize))
    });
}
