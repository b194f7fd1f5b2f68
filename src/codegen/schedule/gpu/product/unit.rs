//! The instructions by which a warp multiplies fragments.
//!
//! A fragment of the result has 16 rows and 16 columns. A fragment of a factor has 16 rows or
//! columns, and [`Unit::depth`] values of k.

use super::shape::Product;
use crate::codegen::graph::{Expr, Graph, Node};
use crate::codegen::schedule::target::{GpuTarget, MatrixUnit};
use crate::ir::ops::Elementwise::{BitcastConvert, Convert};
use crate::types::ElementType::{self, BF16, F16, F32, U16};

pub const FRAGMENT: i64 = 16;

/// How fragments are multiplied. The matrix units take factors of the given type, and sum in f32.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// Ordinary arithmetic, on any type. Each lane has so many rows, and four columns.
    Scalar { rows: i64 },
    /// NVIDIA's tensor cores, to which f32 means TF32.
    Mma(ElementType),
    /// AMD's matrix cores, which are exact for f32.
    Mfma(ElementType),
}

impl Unit {
    /// The fastest that keeps to the precision of `product`.
    pub fn choose(graph: &Graph, product: &Product, gpu: GpuTarget) -> Self {
        let allows_tf32 =
            graph.fold_at(product.sum).precision.is_some_and(|it| gpu.allows_tf32(it));
        let sources = product.factors.map(|factor| graph.ty(unconverted(graph, factor)));
        let fits_bf16 = |ty: &ElementType| *ty == BF16 || ty.is_float() && ty.bits() <= 8;
        let ty = match sources {
            [F16, F16] => F16,
            _ if sources.iter().all(fits_bf16) => BF16,
            _ => F32,
        };
        match gpu.matrix_unit.filter(|_| graph.ty(product.sum) == F32) {
            Some(MatrixUnit::Mma) if ty != F32 || allows_tf32 => Self::Mma(ty),
            Some(MatrixUnit::Mfma) => Self::Mfma(ty),
            _ => Self::scalar(gpu),
        }
    }

    pub fn scalar(gpu: GpuTarget) -> Self {
        Self::Scalar { rows: FRAGMENT * FRAGMENT / 4 / gpu.warp }
    }

    /// `factor` as it is kept in shared memory: a 16-bit float as its bits.
    pub fn operand(self, graph: &mut Graph, factor: Node) -> Node {
        let (Self::Mma(ty @ (F16 | BF16)) | Self::Mfma(ty @ (F16 | BF16))) = self else {
            return factor;
        };
        let narrow = graph.convert(unconverted(graph, factor), ty);
        graph.apply(BitcastConvert, &[narrow], U16)
    }

    pub fn depth(self) -> i64 {
        match self {
            Self::Scalar { .. } => 4,
            Self::Mma(F32) => 8,
            Self::Mma(_) | Self::Mfma(_) => 16,
        }
    }

    /// The vectors of padding between the lines of a stage.
    pub fn padding(self, is_along_k: bool) -> i64 {
        if self == Self::Mma(F32) && !is_along_k { 2 } else { 1 }
    }
}

/// What `node` is converted from, or else itself.
fn unconverted(graph: &Graph, node: Node) -> Node {
    match graph.expr(node) {
        Expr::Apply(Convert, operands) => operands[0],
        _ => node,
    }
}
