//! The list of ops.

use strum::IntoStaticStr;

use super::*;
use crate::ir::Attr;

/// An op with its attributes as plain data, and defaults filled in. Operands, results and regions
/// stay on the [`Op`](crate::ir::Op), in the specification's order unless a variant says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OpKind {
    Elementwise(Elementwise),
    UniformQuantize,
    UniformDequantize,

    /// A dense tensor: `stablehlo.constant`, `chlo.constant`, or `arith.constant` of a tensor.
    Constant(Attr),
    Iota {
        axis: usize,
    },

    /// Puts `sizes` in front of the operand's dimensions.
    Broadcast {
        sizes: Vec<i64>,
    },
    /// Axis `i` of the operand becomes axis `axes[i]` of the result.
    BroadcastInDim {
        axes: Vec<usize>,
    },
    Concatenate {
        axis: usize,
    },
    /// Operands: the array, then a scalar start for each axis.
    DynamicSlice {
        sizes: Vec<i64>,
    },
    /// Operands: the array, the update, then a scalar start for each axis.
    DynamicUpdateSlice,
    Gather(Gather),
    Pad(Vec<PadAxis>),
    Reshape,
    Reverse {
        axes: Vec<usize>,
    },
    /// Operands: the inputs, the indices, the updates.
    Scatter(Scatter),
    Slice(Vec<SliceAxis>),
    /// A negative axis counts from the last.
    TorchIndexSelect {
        axis: i64,
        batch_axes: i64,
    },
    /// Axis `i` of the result is axis `permutation[i]` of the operand.
    Transpose {
        permutation: Vec<usize>,
    },

    Map {
        axes: Vec<usize>,
    },
    /// Operands: the inputs, then an initial value for each.
    Reduce {
        axes: Vec<usize>,
    },
    /// Operands: the inputs, then an initial value for each.
    ReduceWindow(Vec<WindowAxis>),
    SelectAndScatter(Vec<WindowAxis>),
    Sort {
        axis: usize,
        is_stable: bool,
    },

    BatchNormGrad(BatchNorm),
    BatchNormInference(BatchNorm),
    BatchNormTraining(BatchNorm),
    Cholesky {
        lower: bool,
    },
    Convolution(Convolution),
    /// The product of vectors or matrices.
    Dot {
        precision: [Precision; 2],
    },
    DotGeneral(Dot),
    /// A `dot_general` with block scaling or structured sparsity.
    CompressedDot(Box<CompressedDot>),
    Einsum {
        config: String,
    },
    UnaryEinsum {
        config: String,
    },
    Fft {
        kind: FftKind,
        lengths: Vec<i64>,
    },
    TriangularSolve(TriangularSolve),

    Rng(RngDistribution),
    RngBitGenerator(RngAlgorithm),

    DynamicBroadcastInDim {
        axes: Vec<usize>,
        expanding: Vec<usize>,
        nonexpanding: Vec<usize>,
    },
    /// The padding is the third operand, and zero in the window.
    DynamicConv(Convolution),
    /// The slice sizes are the third operand, and empty in the `Gather`.
    DynamicGather(Gather),
    DynamicIota {
        axis: usize,
    },
    DynamicPad,
    DynamicReshape,
    /// `loom.dynamic_transpose`. Operands: the array, the permutation.
    DynamicTranspose,
    RealDynamicSlice,
    GetDimensionSize {
        axis: usize,
    },
    SetDimensionSize {
        axis: usize,
    },

    Case,
    If,
    While,
    /// `stablehlo.return`, which ends the regions of StableHLO's ops.
    Return,
    /// `func.call`.
    Call {
        callee: String,
    },
    Composite(Composite),
    CustomCall(Box<CustomCall>),
    OptimizationBarrier,
    Tuple,
    GetTupleElement {
        index: usize,
    },

    AfterAll,
    CreateToken,
    Infeed {
        config: Vec<u8>,
        layout: Option<Attr>,
    },
    Outfeed {
        config: Vec<u8>,
    },
    Send(Transfer),
    Recv(Transfer),

    AllGather {
        axis: usize,
        groups: Groups,
    },
    AllReduce(Groups),
    AllToAll {
        split_axis: usize,
        concat_axis: usize,
        split_count: i64,
        groups: Groups,
    },
    /// With a dynamic root, the last operand holds the root's position for each of the others.
    CollectiveBroadcast {
        groups: Groups,
        has_dynamic_root: bool,
    },
    CollectivePermute {
        pairs: Vec<[i64; 2]>,
        channel: Option<Channel>,
    },
    CollectiveReduce {
        groups: Groups,
        has_dynamic_root: bool,
    },
    CrossReplicaSum(Groups),
    ReduceScatter {
        axis: usize,
        groups: Groups,
    },
    PartitionId,
    ReplicaId,
    AsyncStart,
    AsyncDone,

    /// `chlo.broadcast_NAME`. Without `axes`, the operands are aligned at their last axes.
    Broadcasting {
        op: Elementwise,
        axes: Option<Vec<usize>>,
    },
    /// `chlo.constant_like`: a number, broadcast to the operand's dimensions.
    ConstantLike(Attr),
    /// `chlo.ragged_dot`. Operands: lhs, rhs, group sizes.
    RaggedDot(RaggedDot),
    /// `chlo.scan`. Operands: the inputs, then the carries' initial values.
    CarryScan(CarryScan),
    /// The `k` largest along the last axis and their `i32` indices: `chlo.top_k` or `loom.top_k`.
    TopK {
        k: i64,
    },

    /// `loom.scan`: the inclusive prefixes along an axis.
    Scan {
        axis: usize,
        reverse: bool,
    },
    /// `loom.pack`: the identity, with a result that is always in memory.
    Pack,
    /// `loom.shard`: the identity, with the text of an annotation.
    Shard(Attr),
    /// `loom.reshard`: the identity, with a result that is sharded in another way.
    Reshard,
    /// `loom.to_local`: a device's own part of an array.
    ToLocal(Manual),
    /// `loom.to_global`: its inverse.
    ToGlobal(Manual),
    /// `loom.empty`: an array whose elements mean nothing until they are written.
    Empty,
    /// `loom.copy`: the identity, with a result that has its own storage.
    Copy,
    Fusion(Fusion),
    /// `loom.yield`, which ends a fusion.
    Yield,

    /// Any op that is not listed here.
    Other,
}

impl OpKind {
    /// Whether it has to do with the other processes of a grid.
    pub fn involves_others(&self) -> bool {
        use OpKind::*;
        match self {
            Send(transfer) | Recv(transfer) => !transfer.is_host_transfer,
            AllGather { .. } | AllReduce(_) | AllToAll { .. } | ReduceScatter { .. } => true,
            CollectiveBroadcast { .. } | CollectivePermute { .. } | CollectiveReduce { .. } => true,
            CrossReplicaSum(_) | PartitionId | ReplicaId => true,
            _ => false,
        }
    }

    /// A `dot_general`, which is a plain one if neither factor is compressed.
    pub fn dot_general(product: CompressedDot) -> Self {
        match product {
            CompressedDot { dot, scaling: [None, None], sparsity: [None, None] } => {
                Self::DotGeneral(dot)
            }
            _ => Self::CompressedDot(Box::new(product)),
        }
    }
}
