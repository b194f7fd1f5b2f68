//! The layouts that the caller asks about, all of which are row-major.

use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::{Arc, LazyLock};

use hloom::{Result, Shape};

use crate::abi::Span;
use crate::buffer::Buffer;
use crate::device::{Deleter, keep};
use crate::error::unsupported;
use crate::executable::Executable;

/// As many as hloom takes.
const MOST_DIMENSIONS: usize = 64;

/// What C knows as `PJRT_Layouts_MemoryLayout`: the dimensions from minor to major, as in `{1,0}`.
pub type Layout = String;

pub fn row_major(rank: usize) -> Result<&'static Layout> {
    static BY_RANK: LazyLock<Vec<Layout>> = LazyLock::new(|| {
        let dims =
            |rank| Vec::from_iter((0..rank).rev().map(|dim: usize| dim.to_string())).join(",");
        (0..=MOST_DIMENSIONS).map(|rank| format!("{{{}}}", dims(rank))).collect()
    });
    BY_RANK.get(rank).ok_or_else(|| unsupported(format!("no array has {rank} dimensions")))
}

/// The layout of an argument or a result, of which the program has `stated` this.
pub fn settle(shape: &Shape, stated: Option<&str>) -> Result<&'static Layout> {
    let own = row_major(shape.rank())?;
    match stated.filter(|it| !["default", "auto", own].contains(it)) {
        Some(other) => Err(unsupported(format!(
            "{shape} cannot have the layout {other}: hloom's arrays are always row-major"
        ))),
        None => Ok(own),
    }
}

functions! {
    fn Layouts_MemoryLayout_Destroy() {}

    fn Layouts_MemoryLayout_Serialize(layout: &'static Layout) -> (
        serialized_bytes: Span<u8>,
        serialized_layout: *const c_void,
        serialized_layout_deleter: Deleter,
    ) {
        (Span::text(layout), null(), keep)
    }

    fn Layouts_PJRT_Client_GetDefaultLayout(client: *const c_void, r#type: c_int, dims: Span<i64>)
        -> (layout: &'static Layout)
    {
        row_major(dims.len())?
    }

    fn Layouts_PJRT_Buffer_MemoryLayout(buffer: &'static Buffer) -> (layout: &'static Layout) {
        row_major(buffer.shape.rank())?
    }

    fn Layouts_PJRT_Executable_GetOutputLayouts(executable: &'static Arc<Executable>)
        -> (num_outputs: usize, layouts: *const &'static Layout)
    {
        (executable.results.layouts.len(), executable.results.layouts.as_ptr())
    }

    fn Layouts_PJRT_Executable_GetParameterLayouts(executable: &'static Arc<Executable>)
        -> (num_parameters: usize, layouts: *const &'static Layout)
    {
        (executable.arguments.layouts.len(), executable.arguments.layouts.as_ptr())
    }
}
