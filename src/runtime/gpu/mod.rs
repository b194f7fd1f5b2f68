//! The host's side of a GPU, which all GPU platforms share.

pub(super) mod driver;
