//! Host functions that a program calls by sending their operands and receiving their results.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::{Chunk, ResultStream};
use crate::runtime::sync::catching;
use crate::types::{Error, ErrorKind, HostArray, Result, Shape, invalid};

type Function = dyn Fn(&[HostArray]) -> Result<Vec<HostArray>> + Send + Sync;

/// Turns the device's layout of an array into the host's, and back.
pub trait LayoutConverter: Send + Sync {
    /// The array that a program sent as `chunk`.
    fn to_host(&self, shape: &Shape, chunk: Chunk) -> Result<HostArray>;
    /// The bytes as which a program receives `array`.
    fn to_device(&self, array: HostArray) -> Result<Chunk>;
}

struct RowMajor;

impl LayoutConverter for RowMajor {
    fn to_host(&self, shape: &Shape, chunk: Chunk) -> Result<HostArray> {
        chunk.into_array(shape.clone())
    }

    fn to_device(&self, array: HostArray) -> Result<Chunk> {
        Ok(array.into())
    }
}

/// A function on the host, with the channel and the shape of each operand and result.
#[derive(Clone)]
pub struct HostCallback {
    pub(super) operands: Arc<[(i64, Shape)]>,
    pub(super) results: Arc<[(i64, Shape)]>,
    function: Arc<Function>,
    converter: Arc<dyn LayoutConverter>,
}

impl HostCallback {
    /// `function` runs when the last operand has arrived; with no operands, when a result is wanted.
    pub fn new(
        operands: impl IntoIterator<Item = (i64, Shape)>,
        results: impl IntoIterator<Item = (i64, Shape)>,
        function: impl Fn(&[HostArray]) -> Result<Vec<HostArray>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            operands: operands.into_iter().collect(),
            results: results.into_iter().collect(),
            function: Arc::new(function),
            converter: Arc::new(RowMajor),
        }
    }

    /// Converts layouts with `converter`. Without one, both layouts are row-major.
    pub fn with_converter(self, converter: impl LayoutConverter + 'static) -> Self {
        Self { converter: Arc::new(converter), ..self }
    }

    /// The state in which nothing has arrived. Each replica of each execution has its own.
    pub fn start(&self) -> CallbackState {
        CallbackState {
            callback: self.clone(),
            arrived: vec![VecDeque::new(); self.operands.len()],
            produced: vec![VecDeque::new(); self.results.len()],
        }
    }
}

impl fmt::Debug for HostCallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("HostCallback");
        fields
            .field("operands", &self.operands)
            .field("results", &self.results)
            .finish_non_exhaustive()
    }
}

/// The operands that a callback has been sent and the results that have not yet been received.
/// Its two methods are the hooks that attaching the callback adds.
#[derive(Debug)]
pub struct CallbackState {
    callback: HostCallback,
    arrived: Vec<VecDeque<HostArray>>,
    produced: Vec<VecDeque<HostArray>>,
}

impl CallbackState {
    /// Takes the operand at a position, and runs the function if it was the last one missing.
    pub fn send(&mut self, operand: usize, shape: &Shape, chunk: Chunk) -> Result<()> {
        check_shape(&self.callback.operands, "operand", operand, shape)?;
        let array = catching(|| self.callback.converter.to_host(shape, chunk))?;
        self.arrived[operand].push_back(array);
        if self.arrived.iter().any(VecDeque::is_empty) { Ok(()) } else { self.call() }
    }

    /// Puts the result at a position into `stream`, as one chunk.
    pub fn receive(
        &mut self,
        result: usize,
        shape: &Shape,
        stream: &mut ResultStream,
    ) -> Result<()> {
        check_shape(&self.callback.results, "result", result, shape)?;
        if self.arrived.is_empty() && self.produced[result].is_empty() {
            self.call()?;
        }
        let Some(array) = self.produced[result].pop_front() else {
            let operands = self.callback.operands.iter().zip(&self.arrived);
            let missing =
                operands.filter(|(_, arrived)| arrived.is_empty()).map(|(operand, _)| operand.0);
            let message = format!(
                "the callback has no result yet: nothing was sent on channel {}",
                missing.format(", ")
            );
            return Err(Error::new(ErrorKind::FailedPrecondition, message));
        };
        stream.add(catching(|| self.callback.converter.to_device(array))?)
    }

    fn call(&mut self) -> Result<()> {
        let operands: Vec<_> = self.arrived.iter_mut().filter_map(VecDeque::pop_front).collect();
        let results = catching(|| (self.callback.function)(&operands))
            .map_err(|error| error.context("the callback failed"))?;
        if results.len() != self.produced.len() {
            let (given, declared) = (results.len(), self.produced.len());
            return Err(invalid!("the callback returned {given} results, but declares {declared}"));
        }
        for (index, result) in results.iter().enumerate() {
            check_shape(&self.callback.results, "result", index, result.shape())?;
        }
        self.produced.iter_mut().zip(results).for_each(|(queue, result)| queue.push_back(result));
        Ok(())
    }
}

fn check_shape(declared: &[(i64, Shape)], role: &str, index: usize, shape: &Shape) -> Result<()> {
    match declared.get(index) {
        Some((_, wanted)) if wanted == shape => Ok(()),
        Some((channel, wanted)) => Err(invalid!(
            "the callback declares {wanted} for its {role} {index} on channel {channel}, not {shape}"
        )),
        None => Err(invalid!("the callback has no {role} {index}")),
    }
}
