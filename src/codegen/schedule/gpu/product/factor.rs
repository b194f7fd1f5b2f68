//! How a factor lies in shared memory.
//!
//! A *stage* there holds one step's part of it, in lines along the axis on which the factor is
//! consecutive in global memory, so that it is both read and written in vectors. The vectors within
//! each row of the banks are rotated, so that the lines which a warp reads together lie in different
//! banks.

use super::shape::Product;
use super::tiling::Tiling;
use super::unit::Unit;
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Graph, Node};
use crate::codegen::schedule::gpu::VECTOR_BYTES;
use crate::codegen::schedule::target::GpuTarget;
use crate::types::ElementType;

/// The vectors in one row of shared memory's banks.
const BANK_VECTORS: i64 = 8;

/// The least that an asynchronous copy moves.
const LEAST_COPY_BYTES: i64 = 4;

#[derive(Clone, Copy)]
pub struct Factor {
    /// 0 for the left factor, and 1 for the right.
    pub side: usize,
    pub unit: Unit,
    /// The element as it is staged.
    pub node: Node,
    pub ty: ElementType,
    pub is_along_k: bool,
    /// The most elements of a line that can be fetched as one vector.
    width: i64,
    /// Whether such a vector could go into shared memory without passing through registers.
    can_be_copied: bool,
    /// What computing an element takes.
    pub code_size: i64,
    pub loads: i64,
}

impl Factor {
    pub fn new(
        graph: &mut Graph,
        product: &Product,
        side: usize,
        unit: Unit,
        gpu: GpuTarget,
    ) -> Self {
        let computed = Self::computed(graph, product, side, unit);
        let (nodes, axes) = (graph.reachable(&[computed.node]), [&product.sides[side], &product.k]);
        let [across, along] = axes.map(|axis| axis.run(graph, &nodes));
        let width = computed.vector().min(1 << along.max(across).trailing_zeros());
        let run = axes[usize::from(along > across)].0.last().copied();
        let can_be_copied =
            gpu.has_async_copies && graph.as_copy(computed.node, run, width).is_some();
        Self { is_along_k: along > across, width, can_be_copied, ..computed }
    }

    /// A factor that the block computes for itself, and so may lay out as it is best read.
    pub fn computed(graph: &mut Graph, product: &Product, side: usize, unit: Unit) -> Self {
        let node = unit.operand(graph, product.factors[side]);
        let loads =
            graph.reachable(&[node]).into_iter().filter_map(|it| graph.expr(it).access()).count()
                as i64;
        let (ty, code_size) = (graph.ty(node), graph.size(&[node]));
        Self {
            side,
            unit,
            node,
            ty,
            is_along_k: true,
            width: 1,
            can_be_copied: false,
            code_size,
            loads,
        }
    }

    /// The elements in the widest access.
    pub fn vector(&self) -> i64 {
        (VECTOR_BYTES / self.ty.bytes()) as i64
    }

    /// The number of lines in a stage, and their length.
    pub fn dims(&self, tiling: &Tiling) -> [i64; 2] {
        self.oriented([tiling.tile[self.side], tiling.depth])
    }

    /// Turns a pair for the factor's own side and k into one for the line and the place in it, or
    /// back.
    pub fn oriented<T>(&self, [own, k]: [T; 2]) -> [T; 2] {
        if self.is_along_k { [own, k] } else { [k, own] }
    }

    pub fn width(&self, tiling: &Tiling) -> i64 {
        self.width.min(self.stage_elements(tiling) / tiling.threads)
    }

    /// The number of vectors that each thread fetches for one step.
    pub fn fetches(&self, tiling: &Tiling) -> i64 {
        self.stage_elements(tiling) / tiling.threads / self.width(tiling)
    }

    /// Whether asynchronous copies fill its stages.
    pub fn is_copied(&self, tiling: &Tiling) -> bool {
        self.can_be_copied && self.width(tiling) * self.ty.bytes() as i64 >= LEAST_COPY_BYTES
    }

    pub fn stage_elements(&self, tiling: &Tiling) -> i64 {
        tiling.tile[self.side] * tiling.depth
    }

    pub fn stage_bytes(&self, tiling: &Tiling) -> i64 {
        self.stage_elements(tiling) * self.ty.bytes() as i64
    }

    /// Where the element at these positions along the factor's own side and k lies in a stage.
    pub fn offset(&self, tiling: &Tiling, at: [Index; 2]) -> Index {
        let ([line, place], vector) = (self.oriented(at), self.vector());
        let per_line = self.dims(tiling)[1] / vector;
        let number = line.clone() * per_line + place.clone() / vector;
        let rotated =
            (number.clone() + self.rotation(line, per_line.min(BANK_VECTORS))) % BANK_VECTORS;
        (number / BANK_VECTORS * BANK_VECTORS + rotated) * vector + place % vector
    }

    /// By how many vectors a `line` is rotated, which takes up `span` of them in a row of the banks.
    fn rotation(&self, line: Index, span: i64) -> Index {
        let together = BANK_VECTORS / span;
        // How far apart the lines are that are read at once, and how many vectors of each.
        let (spacing, vectors) = match self.unit {
            Unit::Mma(_) if span == 1 => return 0.into(),
            // Eight lines of one vector, or four of two: so the even rotations come before the odd.
            Unit::Mma(_) => {
                let row = line / together;
                return row.clone() % (span / 2) * 2 + row / (span / 2) % 2;
            }
            Unit::Mfma(_) if self.is_along_k => (1, 1),
            Unit::Mfma(_) => (self.vector(), self.ty.bytes() as i64),
            Unit::Scalar { rows } => ([rows, 4][self.side], 1),
        };
        line / spacing.max(together) * vectors
    }

    /// Whether a lane of the unit gets two neighbouring lines of a fragment, in the place of two that
    /// are eight apart.
    pub fn is_interleaved(&self) -> bool {
        self.unit == Unit::Mma(ElementType::I8) && !self.is_along_k
    }
}
