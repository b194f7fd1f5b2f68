//! Products that a vendor's library can compute in place of their kernels.

use serde::{Deserialize, Serialize};

/// A call that has the same effect as a launch. All its arrays are dense and row-major.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Routine {
    pub form: Form,
    pub factors: Arithmetic,
    /// Whether factors of 16 bits give f32. Otherwise the result has their type.
    pub widens: bool,
    /// Which of the launch's parameters are the left factor, the right factor and the result.
    pub parameters: [usize; 3],
}

/// How factors are multiplied. Sums are kept in f32, or in f64 for f64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Arithmetic {
    F16,
    BF16,
    /// Stored as f32, and rounded to ten bits of mantissa.
    TF32,
    F32,
    F64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Form {
    Matrices(Matrices),
    Images(Images),
}

/// `[batch, m, k]` times `[batch, k, n]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Matrices {
    pub batch: i32,
    pub m: i32,
    pub n: i32,
    pub k: i32,
    /// For each factor, whether its last two axes are stored the other way round.
    pub transposed: [bool; 2],
}

/// A convolution over two axes. Dimensions are listed with the features second.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Images {
    /// Whether the features are stored last instead, in all three arrays.
    pub features_last: bool,
    /// Of the input, of the weights with the output features first, and of the result.
    pub dims: [[i32; 4]; 3],
    /// The same on both sides.
    pub padding: [i32; 2],
    pub strides: [i32; 2],
    pub dilations: [i32; 2],
}
