//! The attributes of ops, as plain data. Axes are `usize`; sizes and offsets are `i64`.

use strum::{EnumString, FromRepr, IntoStaticStr};

use crate::ir::{Attr, Type};

/// The positions `start, start + stride, …` below `limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SliceAxis {
    /// The first position.
    pub start: i64,
    /// The end, which is not included.
    pub limit: i64,
    /// The step between positions.
    pub stride: i64,
}

impl SliceAxis {
    /// Every position from `start` up to `limit`.
    pub fn range(start: i64, limit: i64) -> Self {
        Self { start, limit, stride: 1 }
    }
}

/// How many fill values go before, after and between the elements. A negative edge crops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PadAxis {
    /// Before the first element.
    pub low: i64,
    /// After the last element.
    pub high: i64,
    /// Between each two elements.
    pub interior: i64,
}

/// One axis of a window that slides over an operand, which is first dilated and then padded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WindowAxis {
    /// For a convolution, the kernel's dimension. The kernel alone decides it: building ignores it.
    pub size: i64,
    /// How far the window moves in each step.
    pub stride: i64,
    /// The padding before the operand.
    pub low: i64,
    /// The padding after the operand.
    pub high: i64,
    /// The step between the operand's elements: a convolution's `lhs_dilation`.
    pub base_dilation: i64,
    /// The step between the window's elements: a convolution's `rhs_dilation`.
    pub window_dilation: i64,
    /// Only a convolution can reverse its window.
    pub reversed: bool,
}

impl WindowAxis {
    /// A window that moves by one, with no padding and no dilation.
    pub fn of_size(size: i64) -> Self {
        Self {
            size,
            stride: 1,
            low: 0,
            high: 0,
            base_dilation: 1,
            window_dilation: 1,
            reversed: false,
        }
    }
}

/// How exactly an operand of a product must be treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Precision {
    /// The fastest that the device offers.
    #[default]
    Default,
    /// Slower and more exact.
    High,
    /// As exact as the element type.
    Highest,
}

/// A general product. The result's axes are the batch axes, then the free axes of lhs and of rhs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Dot {
    /// The axes of lhs along which there are separate products.
    pub lhs_batch: Vec<usize>,
    /// The axis of rhs for each of `lhs_batch`.
    pub rhs_batch: Vec<usize>,
    /// The axes of lhs that are summed over.
    pub lhs_contracting: Vec<usize>,
    /// The axis of rhs for each of `lhs_contracting`.
    pub rhs_contracting: Vec<usize>,
    /// For lhs and for rhs.
    pub precision: [Precision; 2],
    pub(crate) algorithm: Option<DotAlgorithm>,
}

impl Dot {
    /// The axes of lhs that are neither batched nor contracted.
    pub(crate) fn lhs_free(&self, rank: usize) -> Vec<usize> {
        other_axes(rank, &[&self.lhs_batch, &self.lhs_contracting])
    }

    /// The axes of rhs that are neither batched nor contracted.
    pub(crate) fn rhs_free(&self, rank: usize) -> Vec<usize> {
        other_axes(rank, &[&self.rhs_batch, &self.rhs_contracting])
    }

    /// The batched and the contracted axes of operand `side`.
    pub(crate) fn axes_mut(&mut self, side: usize) -> [&mut Vec<usize>; 2] {
        match side {
            0 => [&mut self.lhs_batch, &mut self.lhs_contracting],
            _ => [&mut self.rhs_batch, &mut self.rhs_contracting],
        }
    }
}

/// The axes below `rank` that are in none of `lists`, in order.
pub fn other_axes(rank: usize, lists: &[&[usize]]) -> Vec<usize> {
    (0..rank).filter(|axis| lists.iter().all(|list| !list.contains(axis))).collect()
}

/// The arithmetic that a product asks for. Pairs are (lhs, rhs).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DotAlgorithm {
    pub precision_types: [Type; 2],
    pub accumulation_type: Type,
    pub component_counts: [i64; 2],
    pub primitive_operations: i64,
    pub allows_imprecise_accumulation: bool,
}

/// A product whose factors are stored compressed. Its further operands say how to restore them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CompressedDot {
    pub dot: Dot,
    /// For lhs and for rhs.
    pub scaling: [Option<BlockScaling>; 2],
    /// For lhs and for rhs. It is undone after the scaling.
    pub sparsity: [Option<Sparsity>; 2],
}

/// An element stands for `(element - zero point) * scale`, with one of each for a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlockScaling {
    /// A position among the operands.
    pub scales: usize,
    /// A position among the operands.
    pub zero_points: Option<usize>,
    /// Along each axis, a block is runs of `steps` elements that start `strides` apart. An empty
    /// list or a stride of 0 means one run.
    pub strides: Vec<i64>,
    pub steps: Vec<i64>,
    /// Empty if they follow from the number of scales.
    pub block_sizes: Vec<i64>,
}

/// Of each group of `group_size` elements that lie `stride` apart along `axis`, `kept` are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sparsity {
    pub kept: i64,
    pub group_size: i64,
    pub axis: usize,
    pub stride: i64,
    /// The position of the operand that gives each stored element's place in its group.
    pub indices: usize,
}

/// A product in which one axis of lhs is cut into groups.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RaggedDot {
    pub dot: Dot,
    pub lhs_ragged: usize,
    pub rhs_group: Option<usize>,
}

/// A convolution. The lists of spatial axes and the window have one entry per spatial dimension.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Convolution {
    /// The roles of the input's axes.
    pub input: ImageAxes,
    /// The roles of the kernel's axes.
    pub kernel: KernelAxes,
    /// The roles of the result's axes.
    pub output: ImageAxes,
    /// How the kernel slides over the input.
    pub window: Vec<WindowAxis>,
    /// The number of groups of input features, each with its own share of the output features.
    pub feature_groups: i64,
    /// The number of groups in the batch, each with its own share of the output features.
    pub batch_groups: i64,
    /// For the input and for the kernel.
    pub precision: [Precision; 2],
}

/// The roles of the axes of a convolution's input or output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageAxes {
    /// The axis of separate images.
    pub batch: usize,
    /// The axis of features.
    pub feature: usize,
    /// The axes along which the window slides.
    pub spatial: Vec<usize>,
}

/// The roles of the axes of a convolution's kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelAxes {
    /// The axis of the input's features.
    pub input_feature: usize,
    /// The axis of the result's features.
    pub output_feature: usize,
    /// The axes of the window.
    pub spatial: Vec<usize>,
}

/// How a gather or a scatter relates its operand, its indices and its slices. The slices are the
/// result of a gather, and the updates of a scatter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Indexing {
    /// The axes of the slices that run within a window: `offset_dims`, `update_window_dims`.
    pub window_axes: Vec<usize>,
    /// The operand's axes that a window lacks: `collapsed_slice_dims`, `inserted_window_dims`.
    pub collapsed_axes: Vec<usize>,
    /// The operand's axes that run along with `indices_batch`.
    pub operand_batch: Vec<usize>,
    /// The indices' axes that run along with `operand_batch`.
    pub indices_batch: Vec<usize>,
    /// The operand's axis for each component of an index: `start_index_map`,
    /// `scatter_dims_to_operand_dims`.
    pub start_axes: Vec<usize>,
    /// The axis of the indices that holds the components; their rank if there is just one.
    pub index_vector_axis: usize,
}

impl Indexing {
    /// The operand's axis for each of `window_axes`.
    pub(crate) fn operand_window_axes(&self, operand_rank: usize) -> Vec<usize> {
        other_axes(operand_rank, &[&self.collapsed_axes, &self.operand_batch])
    }
}

/// Slices of an operand, at starts that an array of indices gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Gather {
    /// The roles of the axes.
    pub indexing: Indexing,
    /// The size of a slice along each of the operand's axes.
    pub slice_sizes: Vec<i64>,
    /// A promise that the index vectors are in increasing order.
    pub indices_are_sorted: bool,
}

/// Updates combined into the inputs, at starts that an array of indices gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Scatter {
    /// The roles of the axes.
    pub indexing: Indexing,
    /// A promise that the index vectors are in increasing order.
    pub indices_are_sorted: bool,
    /// A promise that no element is updated twice.
    pub unique_indices: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BatchNorm {
    pub feature_axis: usize,
    epsilon_bits: u32,
}

impl BatchNorm {
    pub fn new(feature_axis: usize, epsilon: f32) -> Self {
        Self { feature_axis, epsilon_bits: epsilon.to_bits() }
    }

    pub fn epsilon(self) -> f32 {
        f32::from_bits(self.epsilon_bits)
    }
}

/// The kinds of Fourier transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum FftKind {
    /// Forward, from complex to complex.
    Fft,
    /// Inverse, from complex to complex.
    Ifft,
    /// Forward, from real to the non-redundant half.
    Rfft,
    /// Inverse, from the non-redundant half to real.
    Irfft,
}

/// The system `op(a) x = b` or `x op(a) = b`, for a triangular `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TriangularSolve {
    /// Whether `a` stands to the left of `x`.
    pub left_side: bool,
    /// Whether the lower triangle of `a` is read, and not the upper.
    pub lower: bool,
    /// Whether the diagonal of `a` is taken to be ones.
    pub unit_diagonal: bool,
    /// What `op` does to `a`.
    pub transpose: Transposition,
}

/// What is done to a matrix before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Transposition {
    /// Nothing.
    NoTranspose,
    /// It is transposed.
    Transpose,
    /// It is transposed and conjugated.
    Adjoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum RngDistribution {
    Uniform,
    Normal,
}

/// The generators of random bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum RngAlgorithm {
    /// The device's choice.
    Default,
    /// ThreeFry, with a state of `ui64[2]`.
    ThreeFry,
    /// Philox, with a state of `ui64[2]` or `ui64[3]`.
    Philox,
}

/// A named op whose meaning is the function `decomposition`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Composite {
    pub name: String,
    pub decomposition: String,
    /// A dictionary.
    pub attributes: Option<Attr>,
    pub version: i32,
}

/// A call of a handler that is found by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CustomCall {
    pub target: String,
    pub has_side_effect: bool,
    pub api_version: ApiVersion,
    /// A string of opaque bytes, or a dictionary; also read from `mhlo.backend_config`.
    pub backend_config: Option<Attr>,
    pub called_computations: Vec<String>,
    /// Axes from minor to major, for each operand.
    pub operand_layouts: Option<Vec<Vec<usize>>>,
    /// Likewise for each result, or for each member of a sole tuple.
    pub result_layouts: Option<Vec<Vec<usize>>>,
    pub aliases: Vec<OutputAlias>,
    /// A dense tensor for the handler.
    pub literal: Option<Attr>,
    pub schedule: Schedule,
}

/// The calling conventions of custom calls, with XLA's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr)]
pub enum ApiVersion {
    /// No convention is named.
    Unspecified = 0,
    /// The handler cannot fail.
    #[default]
    Original,
    /// The handler also takes a status.
    StatusReturning,
    /// Likewise, and it takes the opaque bytes on the CPU too.
    StatusReturningUnified,
    /// XLA's typed foreign function interface.
    TypedFfi,
}

/// When a custom call should run, as far as its operands and users allow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Schedule {
    /// At any time.
    #[default]
    None,
    /// As early as it can.
    Earliest,
    /// As late as it can.
    Latest,
}

/// A part of a custom call's output that shares its storage with a part of an operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OutputAlias {
    /// Positions in nested tuples. With several results, the first chooses among them.
    pub output_path: Vec<usize>,
    pub operand: usize,
    pub operand_path: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub id: i64,
    pub kind: i64,
}

impl Channel {
    pub const BETWEEN_DEVICES: i64 = 1;
    /// That of the collectives which the compiler adds. To have one makes them cross partitions.
    pub const OF_PARTITIONS: Self = Self { id: 1, kind: Self::BETWEEN_DEVICES };
    pub const TO_HOST: i64 = 2;
    pub const FROM_HOST: i64 = 3;
}

/// The other end of a send or a receive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub channel: Channel,
    pub is_host_transfer: bool,
    /// (source, target) processes.
    pub pairs: Vec<[i64; 2]>,
}

/// The processes that take part in a collective op together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Groups {
    /// A row of ids for each group, or no row at all for one group of all.
    pub ids: Vec<Vec<i64>>,
    pub(crate) channel: Option<Channel>,
    /// Whether the ids count processes, as `replica * partitions + partition`. It needs a channel.
    pub use_global_device_ids: bool,
}

/// A loop over the slices along `axis`. Its region takes a slice of each input and then the
/// carries, and gives a slice of each output and then the carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CarryScan {
    pub axis: usize,
    pub input_count: usize,
    pub output_count: usize,
    /// The number of steps, if the op states it.
    pub length: Option<i64>,
    pub reverse: bool,
}

/// Which storage the results of a fusion share with its operands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fusion {
    /// For each result, the operand that it updates in place, and whose storage it must share.
    pub updates: Vec<Option<usize>>,
    /// The (operand, result) pairs that may share their storage.
    pub overwrites: Vec<(usize, usize)>,
}

/// How an array is cut for code that is written for one device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Manual {
    /// Their number along each dimension.
    pub parts: Vec<i64>,
    /// The text of the sharding, which has only the manual axes.
    pub sharding: Attr,
}
