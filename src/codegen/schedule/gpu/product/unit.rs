//! The instructions by which a warp multiplies fragments.
//!
//! A fragment of the result has 16 rows and 16 columns. A fragment of a factor has 16 rows or
//! columns, and [`Unit::depth`] values of k.

use super::shape::Product;
use crate::codegen::graph::{Expr, Graph, Node};
use crate::codegen::schedule::gpu::VECTOR_BYTES;
use crate::codegen::schedule::target::{GpuTarget, MatrixUnit};
use crate::ir::ops::Elementwise::{BitcastConvert, Convert};
use crate::types::ElementType::{self, BF16, F16, F32, I8, I32, U8, U16};

pub const FRAGMENT: i64 = 16;

/// How fragments are multiplied. The matrix units take factors of the given type, and sum in f32.
/// `I8` stands for bytes, which are summed in i32.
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
        let is_byte = |ty: &ElementType| ty.is_integer() && ty.bits() <= 8;
        let ty = match (graph.ty(product.sum), sources) {
            (I32, _) if gpu.multiplies_bytes && sources.iter().all(is_byte) => I8,
            (F32, [F16, F16]) => F16,
            (F32, _) if sources.iter().all(fits_bf16) => BF16,
            (F32, _) => F32,
            _ => return Self::scalar(gpu),
        };
        match gpu.matrix_unit {
            Some(MatrixUnit::Mma) if ty != F32 || allows_tf32 => Self::Mma(ty),
            // Its bytes all have signs.
            Some(MatrixUnit::Mfma) if ty != I8 || !sources.contains(&U8) => Self::Mfma(ty),
            _ => Self::scalar(gpu),
        }
    }

    pub fn scalar(gpu: GpuTarget) -> Self {
        Self::Scalar { rows: FRAGMENT * FRAGMENT / 4 / gpu.warp }
    }

    /// `factor` as it is kept in shared memory: a 16-bit float as its bits.
    pub fn operand(self, graph: &mut Graph, factor: Node) -> Node {
        let (Self::Mma(ty) | Self::Mfma(ty)) = self else { return factor };
        let source = unconverted(graph, factor);
        match ty {
            F32 => factor,
            I8 if graph.ty(source) == U8 => source,
            I8 => graph.convert(source, I8),
            _ => {
                let narrow = graph.convert(source, ty);
                graph.apply(BitcastConvert, &[narrow], U16)
            }
        }
    }

    /// A matrix unit takes two vectors of each line at a time, or four.
    pub fn depth(self) -> i64 {
        match self {
            Self::Scalar { .. } => 4,
            Self::Mma(ty) => (2 * VECTOR_BYTES / ty.bytes()) as i64,
            Self::Mfma(ty) => (4 * VECTOR_BYTES / ty.bytes()) as i64,
        }
    }

    /// What rows of sums are padded by, so that a warp's stores of them go to different banks.
    pub fn sums_padding(self) -> i64 {
        match self {
            Self::Scalar { rows } => FRAGMENT / rows,
            Self::Mma(_) => 8,
            Self::Mfma(_) => 4,
        }
    }
}

/// What `node` is converted from, or else itself.
fn unconverted(graph: &Graph, node: Node) -> Node {
    match graph.expr(node) {
        Expr::Apply(Convert, operands) => operands[0],
        _ => node,
    }
}
