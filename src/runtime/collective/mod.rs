//! Processes that run side by side, in a grid of replicas and partitions, and what passes between them.
//!
//! A process is numbered `replica * partitions + partition`.

mod threads;

use std::fmt;
use std::sync::Arc;

use super::execute::executable::Form;
use super::{Argument, Executable, ExecuteOptions, Outputs, RunState};
use crate::types::{Result, Shape, invalid};

impl Executable {
    /// The numbers of replicas and of partitions that the program was compiled for.
    pub fn grid(&self) -> (usize, usize) {
        match &self.0 {
            Form::Loaded(program) => (program.artifact().replicas, program.artifact().partitions),
            Form::Generic(generic) => {
                (generic.unspecialized.replicas, generic.unspecialized.partitions)
            }
        }
    }

    /// Runs all processes of the grid at once, each on its own arguments, and waits for them.
    ///
    /// Arguments and results are in the order `replica * partitions + partition`. A process runs on
    /// the device that the options name, or else on that of its first argument. If one fails, or
    /// their collectives do not match, all stop, and the error tells why.
    pub fn execute_grid<'a>(
        &self,
        arguments: impl IntoIterator<Item: IntoIterator<Item = Argument<'a>>>,
        options: &ExecuteOptions,
    ) -> Result<Vec<Outputs>> {
        let processes = arguments.into_iter().map(|own| (Vec::from_iter(own), options.clone()));
        self.execute_grid_with(processes)
    }

    /// As [`Self::execute_grid`], with options for each process. The first process's token, if it
    /// has one, cancels them all.
    pub fn execute_grid_with<'a>(
        &self,
        processes: impl IntoIterator<Item = (Vec<Argument<'a>>, ExecuteOptions)>,
    ) -> Result<Vec<Outputs>> {
        let process = |(arguments, options)| Process { executable: self, arguments, options };
        let processes: Vec<_> = processes.into_iter().map(process).collect();
        let (replicas, partitions) = self.grid();
        if processes.len() != replicas * partitions {
            return Err(invalid!(
                "the grid has {replicas} replicas by {partitions} partitions, but arguments were \
                 given for {} processes",
                processes.len()
            ));
        }
        execute(processes, partitions)
    }
}

/// What one process runs. Those of a grid need not all run the same.
pub(crate) struct Process<'a, 'b> {
    pub executable: &'a Executable,
    pub arguments: Vec<Argument<'b>>,
    pub options: ExecuteOptions,
}

pub(crate) fn execute(processes: Vec<Process<'_, '_>>, partitions: usize) -> Result<Vec<Outputs>> {
    let cancel = processes.first().and_then(|first| first.options.cancel.clone());
    threads::run_side_by_side(processes, cancel.as_ref(), |process, exchange, stop| {
        let mut options = process.options.cancel_with(stop);
        let first = process.arguments.first().map(|first| first.buffer().device().clone());
        options.device = options.device.or(first);
        let (program, arguments) = process.executable.program_for(process.arguments.into())?;
        let mut state = RunState::new(program.artifact(), &options);
        state.replica = (exchange.process() / partitions) as u32;
        state.partition = (exchange.process() % partitions) as u32;
        state.exchange = Some(exchange);
        Ok(program.execute_as(&state, arguments, &options, None)?)
    })
}

/// One process's connection to the others. Every collective is made of these two calls.
pub(crate) trait Exchange: Send + Sync {
    /// The number of this process.
    fn process(&self) -> usize;

    /// Leaves `data` for each of the peers, without waiting for them.
    fn send(&self, to: &[Peer], tag: &Tag, data: &[u8]) -> Result<()>;

    /// Waits for the oldest message with this tag from a peer, and fails if none can ever come.
    fn receive(&self, from: Peer, tag: &Tag, data: &mut [u8]) -> Result<()>;
}

/// The other end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Peer {
    Process(usize),
    /// Whichever process also names no peer: the tag alone connects the two.
    Any,
}

/// What a message is for. Sender and receiver must agree on all of it, so a collective never takes
/// the data of one that does not match it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tag {
    /// The name of the op.
    pub operation: Arc<str>,
    pub channel: i64,
    pub shape: Shape,
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` of {} on channel {}", self.operation, self.shape, self.channel)
    }
}
