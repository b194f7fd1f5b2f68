//! What a custom call's handler sees: typed, shaped buffers and decoded attributes.
//!
//! Invariant: no memory is lent both for reading and for writing. Each result is lent once, and an
//! operand that is also a result is reached only as that result.

use std::cell::RefCell;
use std::ffi::c_void;
use std::slice;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::artifact::{Attributes, CallSite, Slot};
use crate::runtime::gpu::Staging;
use crate::runtime::{Device, RunState};
use crate::types::{Element, HostArray, Result, Shape, invalid, native};

/// The code behind a custom call's target.
pub(crate) type Handler = Arc<dyn Fn(&CustomCall<'_>) -> Result<()> + Send + Sync>;

/// One call of a handler.
///
/// Operands and results are numbered as leaves, depth first, and a token takes a position but has
/// no shape and no data. A result's memory holds arbitrary values until the handler writes it.
///
/// On a GPU a handler queues its work on [`Self::stream`], with [`Self::pointers`], and need not
/// wait for it. It may ask for slices there too: those are copies in host memory, for which it
/// waits, and the results among them go to the device when it returns.
pub struct CustomCall<'a> {
    site: &'a CallSite,
    buffers: &'a [*mut u8],
    device: &'a Device,
    state: &'a RunState,
    lent_results: RefCell<SmallVec<[bool; 16]>>,
    stream: *mut c_void,
    staging: Option<Staging<'a>>,
}

impl<'a> CustomCall<'a> {
    /// # Safety
    ///
    /// `buffers` must point to initialised device memory for each of the site's operands and then
    /// results, which no one else writes, or for a result reads, during `'a`. A result may be the
    /// very memory of operands, and overlaps nothing otherwise.
    ///
    /// The call may only be lent to a handler, so that no slice outlives [`Self::finish`].
    pub(crate) unsafe fn new(
        site: &'a CallSite,
        buffers: &'a [*mut u8],
        device: &'a Device,
        state: &'a RunState,
    ) -> Result<Self> {
        let (stream, staging) = (device.raw_stream()?, device.gpu().map(Staging::new));
        let lent_results = RefCell::new(smallvec![false; site.results.len()]);
        Ok(Self { site, buffers, device, state, lent_results, stream, staging })
    }

    /// Ends a call whose handler has succeeded.
    pub(crate) fn finish(self) -> Result<()> {
        self.staging.map_or(Ok(()), Staging::finish)
    }

    /// The name of the target.
    pub fn target(&self) -> &'a str {
        &self.site.target
    }

    /// The call's `backend_config`, if it is a string.
    pub fn opaque(&self) -> &'a [u8] {
        &self.site.opaque
    }

    /// The call's `backend_config`, if it is a dictionary.
    pub fn attributes(&self) -> &'a Attributes {
        &self.site.attributes
    }

    /// The literal that the call carries for its handler.
    pub fn literal(&self) -> Option<&'a HostArray> {
        self.site.literal.as_ref()
    }

    /// The replica that makes the call.
    pub fn replica(&self) -> usize {
        self.state.replica as usize
    }

    /// The device on which the program runs.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// The stream on which the program runs: see [`Device::raw_stream`].
    pub fn stream(&self) -> *mut c_void {
        self.stream
    }

    /// Runs `task` for each of `0..tasks` on the client's threads, and waits. It is an error if one
    /// of them panics.
    pub fn parallel(&self, tasks: usize, task: impl Fn(usize) + Sync) -> Result<()> {
        self.device.pool().run(tasks, std::ptr::null_mut(), 0, &|chunk, _| chunk.for_each(&task))
    }

    /// The number of operands.
    pub fn operand_count(&self) -> usize {
        self.site.operands.len()
    }

    /// The number of results.
    pub fn result_count(&self) -> usize {
        self.site.results.len()
    }

    /// Whether there is such an operand, and it is a token.
    pub fn operand_is_token(&self, index: usize) -> bool {
        self.site.operands.get(index).is_some_and(|slot| slot.shape.is_none())
    }

    /// Whether there is such a result, and it is a token.
    pub fn result_is_token(&self, index: usize) -> bool {
        self.site.results.get(index).is_some_and(|slot| slot.shape.is_none())
    }

    /// The shape of an operand.
    pub fn operand_shape(&self, index: usize) -> Result<&'a Shape> {
        Ok(array(&self.site.operands, "operand", index)?.0)
    }

    /// The shape of a result.
    pub fn result_shape(&self, index: usize) -> Result<&'a Shape> {
        Ok(array(&self.site.results, "result", index)?.0)
    }

    /// An operand's dimensions from minor to major: `[1, 0]` is a row-major matrix.
    pub fn operand_layout(&self, index: usize) -> Result<&'a [i64]> {
        Ok(array(&self.site.operands, "operand", index)?.1)
    }

    /// A result's dimensions from minor to major.
    pub fn result_layout(&self, index: usize) -> Result<&'a [i64]> {
        Ok(array(&self.site.results, "result", index)?.1)
    }

    /// The elements of an operand. One that a result aliases is read through [`Self::update`].
    pub fn operand<T: Element>(&self, index: usize) -> Result<&'a [T]> {
        native::elements(self.operand_shape(index)?, self.operand_bytes(index)?)
            .map_err(|error| error.context(format_args!("operand {index}")))
    }

    /// The elements of a result, for writing. Each result can be taken once.
    pub fn result<T: Element>(&self, index: usize) -> Result<&'a mut [T]> {
        self.typed_result(index, self.result_bytes(index)?)
    }

    /// Takes a result that starts out with the contents of an operand of the same size. This
    /// copies nothing if `output_operand_aliases` pairs the two.
    pub fn update<T: Element>(&self, operand: usize, result: usize) -> Result<&'a mut [T]> {
        self.typed_result(result, self.update_bytes(operand, result)?)
    }

    /// Takes a result, and copies an operand of the same size to it. On a GPU this only queues the
    /// copy on the stream.
    pub fn copy(&self, operand: usize, result: usize) -> Result<()> {
        let Some(staging) = &self.staging else {
            return self.update_bytes(operand, result).map(drop);
        };
        self.check_sizes(operand, result)?;
        let (to, bytes) = self.take_result(result)?;
        if self.aliases(operand, result) {
            return Ok(());
        }
        // SAFETY: both have this many bytes, and the operand is no result.
        unsafe { staging.gpu().copy(to, self.readable(operand)?.0, bytes) }
    }

    /// As [`Self::operand`], for any element type.
    pub fn operand_bytes(&self, index: usize) -> Result<&'a [u8]> {
        let (start, bytes) = self.readable(index)?;
        // SAFETY: the pointer has this many bytes on the device.
        let start =
            self.staging.as_ref().map_or(Ok(start), |it| unsafe { it.operand(start, bytes) })?;
        // SAFETY: they are now the host's, and no result's, so nothing writes them.
        Ok(unsafe { slice::from_raw_parts(start, bytes) })
    }

    /// As [`Self::result`], for any element type.
    pub fn result_bytes(&self, index: usize) -> Result<&'a mut [u8]> {
        let (mut start, bytes) = self.take_result(index)?;
        if let Some(staging) = &self.staging {
            let filled = (0..self.operand_count()).any(|operand| self.aliases(operand, index));
            // SAFETY: the pointer has this many bytes on the device, which are the handler's.
            start = unsafe { staging.result(start, bytes, filled) }?;
        }
        // SAFETY: the pointer has this many bytes, which are lent only here, and only this once.
        Ok(unsafe { slice::from_raw_parts_mut(start, bytes) })
    }

    /// As [`Self::update`], for any element type.
    pub fn update_bytes(&self, operand: usize, result: usize) -> Result<&'a mut [u8]> {
        self.check_sizes(operand, result)?;
        let bytes = self.result_bytes(result)?;
        if !self.aliases(operand, result) {
            bytes.copy_from_slice(self.operand_bytes(operand)?);
        }
        Ok(bytes)
    }

    /// The device's address of each operand and then each result; null for a token.
    pub fn pointers(&self) -> &'a [*mut u8] {
        self.buffers
    }

    pub(crate) fn site(&self) -> &'a CallSite {
        self.site
    }

    pub(crate) fn state(&self) -> &'a RunState {
        self.state
    }

    /// The address and size of an operand that no result aliases.
    fn readable(&self, index: usize) -> Result<(*mut u8, usize)> {
        let bytes = self.operand_shape(index)?.bytes();
        if let Some(result) = (0..self.result_count()).find(|&result| self.aliases(index, result)) {
            return Err(invalid!(
                "operand {index} is also result {result}; take both with `update`"
            ));
        }
        Ok((self.buffers[index], bytes))
    }

    /// The address and size of a result, the first time that it is asked for.
    fn take_result(&self, index: usize) -> Result<(*mut u8, usize)> {
        let bytes = self.result_shape(index)?.bytes();
        if std::mem::replace(&mut self.lent_results.borrow_mut()[index], true) {
            return Err(invalid!("result {index} was already taken"));
        }
        Ok((self.buffers[self.operand_count() + index], bytes))
    }

    fn check_sizes(&self, operand: usize, result: usize) -> Result<()> {
        let (from, to) = (self.operand_shape(operand)?, self.result_shape(result)?);
        if from.bytes() != to.bytes() {
            return Err(invalid!("operand {operand} is {from}, but result {result} is {to}"));
        }
        Ok(())
    }

    fn typed_result<T: Element>(&self, index: usize, bytes: &'a mut [u8]) -> Result<&'a mut [T]> {
        native::elements_mut(self.result_shape(index)?, bytes)
            .map_err(|error| error.context(format_args!("result {index}")))
    }

    fn aliases(&self, operand: usize, result: usize) -> bool {
        self.buffers[operand] == self.buffers[self.operand_count() + result]
            && self.site.operands[operand].bytes() > 0
            && self.site.results[result].bytes() > 0
    }
}

/// The shape and layout of the array at a position.
fn array<'a>(slots: &'a [Slot], role: &str, index: usize) -> Result<(&'a Shape, &'a [i64])> {
    match slots.get(index) {
        Some(Slot { shape: Some(shape), layout }) => Ok((shape, layout)),
        Some(_) => Err(invalid!("{role} {index} is a token, which has no data")),
        None => Err(invalid!("there is no {role} {index}: the call has {}", slots.len())),
    }
}
