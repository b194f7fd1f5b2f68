//! The instructions by which a CPU multiplies a tile.

use std::rc::Rc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::orientation::Orientation;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Expr, Fold, Graph, Node};
use crate::codegen::schedule::{Machine, Units};
use crate::ir::ops::{Elementwise, Precision};
use crate::types::ElementType::{self, BF16, F32, I8, I16, I32, I64, U8};

/// The rows of a tile register, and the words in each.
pub const TILE_SIDE: i64 = 16;

/// With fewer rows, or fewer words in a run of k, tiles would multiply mostly nothing.
const LEAST_TILE: (i64, i64) = (4, 8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// A multiplication and an addition, fused where the type allows.
    #[default]
    Vector,
    /// In each lane, the dot product of the narrow elements in two words: VNNI, AVX512-BF16, and
    /// Arm's `sdot` and `bfdot`. A step takes as many values of k as a word holds.
    Dot,
    /// The same on words of 64 bits, for two rows by two columns at once: Arm's `smmla` and `bfmmla`.
    Blocks,
    /// The same for a square of words at once, in registers that each hold one: AMX.
    Tiles,
}

/// How a unit takes the factors of a product.
#[derive(Clone, Copy)]
pub struct Words {
    /// The factors in their narrow types.
    pub factors: [Node; 2],
    /// The loop along which they are grouped, and how many of its values a word holds.
    pub along: Var,
    pub count: i64,
}

impl Unit {
    const FASTEST_FIRST: [Self; 4] = [Self::Tiles, Self::Blocks, Self::Dot, Self::Vector];

    /// The fastest unit that can multiply `product`, and the product in its steps.
    pub fn best(
        graph: &mut Graph,
        machine: &Machine,
        product: &Orientation,
    ) -> (Self, Orientation) {
        let adapt = |unit: Self| Some((unit, unit.adapt(graph, machine, product)?));
        Self::FASTEST_FIRST.into_iter().find_map(adapt).expect("vectors multiply anything")
    }

    /// The types in which some unit takes `factors` as they are, or at least not widened to `sum`.
    pub fn narrow_types(
        machine: &Machine,
        factors: [ElementType; 2],
        sum: ElementType,
        precision: [Precision; 2],
    ) -> Option<[ElementType; 2]> {
        Self::FASTEST_FIRST
            .into_iter()
            .find_map(|it| it.types(machine.units, factors, sum, precision))
    }

    fn types(
        self,
        units: Units,
        factors: [ElementType; 2],
        sum: ElementType,
        precision: [Precision; 2],
    ) -> Option<[ElementType; 2]> {
        // The units count subnormal numbers as zero.
        let is_bf16 = factors == [BF16; 2] && sum == F32 && precision == [Precision::Default; 2];
        let are = |types: &[_]| sum == I32 && factors.iter().all(|ty| types.contains(ty));
        let has_bytes = if factors[0] == factors[1] { units.like_bytes } else { units.mixed_bytes };
        match self {
            Self::Tiles if units.tiles && (is_bf16 || are(&[I8, U8])) => Some(factors),
            Self::Blocks if units.blocks && (is_bf16 || are(&[I8, U8]) && factors != [I8, U8]) => {
                Some(factors)
            }
            Self::Dot if units.bf16 && is_bf16 || has_bytes && are(&[I8, U8]) => Some(factors),
            Self::Dot if units.i16 && are(&[I8, U8, I16]) => Some([I16; 2]),
            _ => None,
        }
    }

    fn word_type(self) -> ElementType {
        if self == Self::Blocks { I64 } else { I32 }
    }

    /// How it groups the factors of `product`, if it is no vector unit and can multiply them.
    pub fn words(
        self,
        graph: &mut Graph,
        machine: &Machine,
        product: &Orientation,
    ) -> Option<Words> {
        let fold = product.fold(graph).clone();
        let narrow = |factor: Node| match graph.expr(factor) {
            Expr::Apply(Elementwise::Convert, from) => Some(from[0]),
            _ => None,
        };
        let factors = [narrow(product.left(graph)?)?, narrow(product.right)?];
        let (sum, precision) = (graph.ty(product.sum), fold.precision?);
        let types = self.types(machine.units, factors.map(|it| graph.ty(it)), sum, precision)?;
        let factors = [0, 1].map(|side| graph.convert(factors[side], types[side]));
        let count = (self.word_type().bytes() / types[0].bytes()) as i64;
        let fitting = fold.vars.iter().copied().filter(|var| var.extent % count == 0);
        let along = fitting.max_by_key(|&var| factors.map(|it| is_contiguous(graph, it, var)))?;
        (fold.length() > count).then_some(Words { factors, along, count })
    }

    /// `product` in the steps that this unit takes, if it can.
    pub fn adapt(
        self,
        graph: &mut Graph,
        machine: &Machine,
        product: &Orientation,
    ) -> Option<Orientation> {
        if self == Self::Vector {
            return Some(product.clone());
        }
        let Words { factors, along, count } = self.words(graph, machine, product)?;
        let (fold, (own, index)) =
            (product.fold(graph).clone(), graph.sweep(&[along.extent / count]));
        let mut vars =
            fold.vars.iter().copied().filter(|&var| var != along).chain(own).collect_vec();
        if self == Self::Tiles {
            // The last loop fills the rows of the left tile.
            let last = vars.iter().position_max_by_key(|var| var.extent.min(TILE_SIDE))?;
            vars[last..].rotate_left(1);
        }
        let (rows, run) = (product.row_count(), vars[vars.len() - 1].extent);
        let starts_at_zero = matches!(graph.expr(fold.initial[0]), Expr::Constant(0 | 0x8000_0000));
        let is_filled = match self {
            Self::Tiles => rows >= LEAST_TILE.0 && run >= LEAST_TILE.1 && starts_at_zero,
            Self::Blocks => rows >= 2 && starts_at_zero,
            _ => true,
        };
        is_filled.then_some(())?;
        let first: Index = index[0].clone() * count;
        let (ty, words) = (
            graph.ty(product.sum),
            factors.map(|it| graph.word(it, along, &first, self.word_type())),
        );
        let inputs = vec![graph.add(Expr::Dot(factors.map(|it| graph.ty(it)), words), ty)];
        let sum = graph.add(Expr::Fold(Rc::new(Fold { vars, inputs, ..fold }), 0), ty);
        let roots = graph.replace(&product.roots, product.sum, sum);
        Some(Orientation { roots, sum, right: words[1], ..product.clone() })
    }

    /// The time of one step on one vector of the sums of `product`, in vector instructions.
    pub fn instructions(self, graph: &Graph, machine: &Machine, product: &Orientation) -> f64 {
        let ty = graph.ty(product.sum);
        match (self, product.word_types(graph)) {
            (Self::Tiles, _) => {
                machine.issue_width * machine.lanes(ty) as f64 / TILE_SIDE.pow(2) as f64
            }
            (_, Some([I16, _])) => 2.0,
            _ if ty.is_complex() => 4.0,
            (Self::Vector, _) if !ty.is_float() => 3.0,
            _ => 1.0,
        }
    }
}

/// Whether all that `node` loads along `var` lies side by side.
pub fn is_contiguous(graph: &Graph, node: Node, var: Var) -> bool {
    graph.varying(&[node], &[var]).into_iter().all(|node| match graph.expr(node) {
        Expr::Load(access) => access.offset.stride(var) == Some(1),
        _ => true,
    })
}
