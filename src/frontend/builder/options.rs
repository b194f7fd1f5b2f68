//! How a user states the attributes of ops.

use std::ops::Range;

use itertools::Itertools;

use crate::ir::ops::*;

impl From<Range<i64>> for SliceAxis {
    fn from(range: Range<i64>) -> Self {
        Self::range(range.start, range.end)
    }
}

impl From<(i64, i64)> for PadAxis {
    fn from((low, high): (i64, i64)) -> Self {
        Self { low, high, interior: 0 }
    }
}

impl From<i64> for WindowAxis {
    fn from(size: i64) -> Self {
        Self::of_size(size)
    }
}

impl WindowAxis {
    /// Sets how far the window moves in each step.
    pub fn with_stride(self, stride: i64) -> Self {
        Self { stride, ..self }
    }

    /// Sets the padding before and after the operand.
    pub fn with_padding(self, low: i64, high: i64) -> Self {
        Self { low, high, ..self }
    }

    /// Sets the steps between the operand's elements, and between the window's.
    pub fn with_dilation(self, base_dilation: i64, window_dilation: i64) -> Self {
        Self { base_dilation, window_dilation, ..self }
    }
}

impl Dot {
    /// A product that sums over these axes of lhs and of rhs, in pairs.
    pub fn new(lhs: impl AsRef<[usize]>, rhs: impl AsRef<[usize]>) -> Self {
        Self {
            lhs_contracting: lhs.as_ref().into(),
            rhs_contracting: rhs.as_ref().into(),
            ..Self::default()
        }
    }

    /// Sets the axes along which there are separate products.
    pub fn with_batch(self, lhs: impl AsRef<[usize]>, rhs: impl AsRef<[usize]>) -> Self {
        Self { lhs_batch: lhs.as_ref().into(), rhs_batch: rhs.as_ref().into(), ..self }
    }
}

impl Convolution {
    /// A convolution of `[batch, spatial…, feature]` with `[spatial…, input, output]`.
    pub fn features_last(window: impl Into<Vec<WindowAxis>>) -> Self {
        let window = window.into();
        let rank = window.len();
        let image = ImageAxes { batch: 0, feature: rank + 1, spatial: (1..=rank).collect() };
        let kernel = KernelAxes {
            input_feature: rank,
            output_feature: rank + 1,
            spatial: (0..rank).collect(),
        };
        Self::ungrouped(image, kernel, window)
    }

    /// A convolution of `[batch, feature, spatial…]` with `[output, input, spatial…]`.
    pub fn features_first(window: impl Into<Vec<WindowAxis>>) -> Self {
        let window = window.into();
        let spatial = (2..window.len() + 2).collect_vec();
        let image = ImageAxes { batch: 0, feature: 1, spatial: spatial.clone() };
        Self::ungrouped(image, KernelAxes { input_feature: 1, output_feature: 0, spatial }, window)
    }

    fn ungrouped(image: ImageAxes, kernel: KernelAxes, window: Vec<WindowAxis>) -> Self {
        let precision = Default::default();
        Self {
            input: image.clone(),
            kernel,
            output: image,
            window,
            feature_groups: 1,
            batch_groups: 1,
            precision,
        }
    }
}

impl Indexing {
    /// Index vectors that lie along `index_vector_axis`, and give starts along `start_axes`.
    pub fn new(start_axes: impl AsRef<[usize]>, index_vector_axis: usize) -> Self {
        Self { start_axes: start_axes.as_ref().into(), index_vector_axis, ..Self::default() }
    }

    /// Sets the axes of the slices that run within a window.
    pub fn with_window(self, axes: impl AsRef<[usize]>) -> Self {
        Self { window_axes: axes.as_ref().into(), ..self }
    }

    /// Sets the operand's axes that a window lacks.
    pub fn with_collapsed(self, axes: impl AsRef<[usize]>) -> Self {
        Self { collapsed_axes: axes.as_ref().into(), ..self }
    }

    /// Sets the axes along which the operand and the indices run together.
    pub fn with_batch(self, operand: impl AsRef<[usize]>, indices: impl AsRef<[usize]>) -> Self {
        Self {
            operand_batch: operand.as_ref().into(),
            indices_batch: indices.as_ref().into(),
            ..self
        }
    }
}

impl Gather {
    /// A gather of slices that have these sizes along the operand's axes.
    pub fn new(indexing: Indexing, slice_sizes: impl AsRef<[i64]>) -> Self {
        Self { indexing, slice_sizes: slice_sizes.as_ref().into(), indices_are_sorted: false }
    }
}

impl Scatter {
    /// A scatter that assumes nothing of its indices.
    pub fn new(indexing: Indexing) -> Self {
        Self { indexing, ..Self::default() }
    }
}

impl Groups {
    /// Groups of replicas, each a list of ids.
    pub fn new(ids: impl IntoIterator<Item: Into<Vec<i64>>>) -> Self {
        Self { ids: ids.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Sets the channel. With a positive id, the op also reaches across partitions.
    pub fn with_channel(self, id: i64) -> Self {
        Self { channel: Some(Channel { id, kind: Channel::BETWEEN_DEVICES }), ..self }
    }
}

/// The channel and the other end of a send or a receive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    channel: i64,
    /// None for the host.
    pairs: Option<Vec<[i64; 2]>>,
}

impl Link {
    /// The host's hook on this channel.
    pub fn host(channel: i64) -> Self {
        Self { channel, pairs: None }
    }

    /// Other processes, as `[source, target]` pairs.
    pub fn devices(channel: i64, pairs: &[[i64; 2]]) -> Self {
        Self { channel, pairs: Some(pairs.into()) }
    }

    pub(super) fn transfer(&self, host_kind: i64) -> Transfer {
        let is_host_transfer = self.pairs.is_none();
        let kind = if is_host_transfer { host_kind } else { Channel::BETWEEN_DEVICES };
        Transfer {
            channel: Channel { id: self.channel, kind },
            is_host_transfer,
            pairs: self.pairs.clone().unwrap_or_default(),
        }
    }
}
