//! Graphs that are built node by node. While HIP captures a stream, in whatever mode, the blocking
//! calls of all other threads fail.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::hip::{self, KernelNode};
use crate::artifact::DeviceLaunch;
use crate::runtime::gpu::driver::Direction;
use crate::runtime::gpu::vendor::{Handle, output};
use crate::types::Result;

/// A graph in which each node follows the one before.
pub struct Sequence {
    pub graph: Handle,
    last: Option<Handle>,
}

// SAFETY: HIP lets any thread use a graph.
unsafe impl Send for Sequence {}

impl Sequence {
    pub fn new() -> Result<Self> {
        Ok(Self { graph: output(|graph| call!(hipGraphCreate(graph, 0)))?, last: None })
    }

    /// # Safety
    ///
    /// As for [`Api::launch`](super::Api::launch).
    pub unsafe fn launch(
        &mut self,
        function: Handle,
        &DeviceLaunch { grid, block, shared_bytes, .. }: &DeviceLaunch,
        parameters: *mut *mut c_void,
    ) -> Result<()> {
        let kernel =
            KernelNode { block, extra: null_mut(), function, grid, parameters, shared_bytes };
        self.append(|node, graph, after| {
            call!(hipGraphAddKernelNode(node, graph, after.as_ptr(), after.len(), &kernel))
        })
    }

    /// # Safety
    ///
    /// As for [`Api::copy`](super::Api::copy).
    pub unsafe fn copy(
        &mut self,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        let kind = match direction {
            Direction::ToDevice => hip::MEMCPY_HOST_TO_DEVICE,
            Direction::ToHost => hip::MEMCPY_DEVICE_TO_HOST,
            Direction::OnDevice => hip::MEMCPY_DEVICE_TO_DEVICE,
        };
        self.append(|node, graph, after| {
            let (after, count) = (after.as_ptr(), after.len());
            call!(hipGraphAddMemcpyNode1D(node, graph, after, count, to, from, bytes, kind))
        })
    }

    fn append(
        &mut self,
        add: impl FnOnce(*mut Handle, Handle, &[Handle]) -> Result<()>,
    ) -> Result<()> {
        self.last = Some(output(|node| add(node, self.graph, self.last.as_slice()))?);
        Ok(())
    }
}
