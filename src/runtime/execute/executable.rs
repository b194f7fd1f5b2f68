//! A compiled program as its user holds it, and the ways to run it.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use super::generic::Generic;
use super::profile::Recorder;
use super::program::LoadedProgram;
use crate::artifact::{Aliasing, Artifact, Signature};
use crate::runtime::{
    Argument, Buffer, Device, ExecuteError, ExecuteOptions, Outputs, Profile, RunState,
};
use crate::types::{HostArray, Result};

/// A compiled program. Clones are the same program, and many threads can run it at once.
///
/// One with unknown dimensions or host inputs is compiled anew for the arguments that it meets:
/// see [`Self::specialize`].
#[derive(Clone)]
pub struct Executable(pub(crate) Form);

#[derive(Clone)]
pub(crate) enum Form {
    Loaded(Arc<LoadedProgram>),
    #[cfg_attr(not(feature = "compiler"), expect(dead_code, reason = "the compiler makes these"))]
    Generic(Arc<Generic>),
}

impl Executable {
    pub(crate) fn load(artifact: Artifact, device: Device) -> Result<Self> {
        Ok(Self(Form::Loaded(Arc::new(LoadedProgram::load(artifact, device)?))))
    }

    /// The types of the parameters and results.
    pub fn signature(&self) -> &Signature {
        match &self.0 {
            Form::Loaded(program) => program.artifact().signature(),
            Form::Generic(generic) => &generic.unspecialized.signature,
        }
    }

    /// Which results live in the memory of arguments. Only a specialisation can tell.
    pub fn aliasing(&self) -> &Aliasing {
        static UNSETTLED: Aliasing = Aliasing { aliases: Vec::new(), unused: Vec::new() };
        self.loaded().map_or(&UNSETTLED, |program| &program.artifact().aliasing)
    }

    /// The compiled program, to be saved. One that waits for its arguments has none until it is
    /// [specialised](Self::specialize).
    pub fn artifact(&self) -> Option<&Artifact> {
        self.loaded().map(LoadedProgram::artifact)
    }

    /// The device on which the program runs unless the options name another.
    pub fn device(&self) -> &Device {
        match &self.0 {
            Form::Loaded(program) => program.device(),
            Form::Generic(generic) => &generic.device,
        }
    }

    /// The memory that an execution needs beside its arguments and results: the arena for
    /// temporaries, and the scratch of every thread. Only a specialisation can tell.
    pub fn temp_bytes(&self) -> usize {
        let Some(program) = self.loaded() else { return 0 };
        let Artifact { arena_bytes, scratch_bytes, .. } = *program.artifact();
        let threads = if self.device().gpu().is_some() { 1 } else { self.device().threads() };
        arena_bytes.saturating_add(scratch_bytes.saturating_mul(threads))
    }

    /// Runs the program on copies of host arrays, and copies its results back.
    pub fn run(&self, arguments: &[HostArray]) -> Result<Vec<HostArray>> {
        let upload = |array| self.device().upload(array).map(Buffer::donate);
        let arguments = arguments.iter().map(upload).collect::<Result<Vec<_>>>()?;
        self.execute(arguments)?.iter().map(Buffer::to_host).collect()
    }

    /// Runs the program and waits for it. Each argument is a leaf, lent or donated. A sharded program
    /// takes and gives whole arrays here, which are copied; [`Self::execute_sharded`] copies nothing.
    pub fn execute<'a>(
        &self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Outputs, ExecuteError> {
        self.execute_with(arguments, &ExecuteOptions::default())
    }

    /// As [`Self::execute`], with options.
    pub fn execute_with<'a>(
        &self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &ExecuteOptions,
    ) -> Result<Outputs, ExecuteError> {
        let (program, arguments) = self.program_for(arguments.into_iter().collect())?;
        program.execute_as(&RunState::new(program.artifact(), options), arguments, options, None)
    }

    /// As [`Self::execute_with`], and adds the times of the execution to `profile`. On the CPU,
    /// kernels are timed only if the program was compiled for profiling.
    pub fn execute_profiled<'a>(
        &self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        options: &ExecuteOptions,
        profile: &mut Profile,
    ) -> Result<Outputs, ExecuteError> {
        let (program, arguments) = self.program_for(arguments.into_iter().collect())?;
        let state = RunState::new(program.artifact(), options);
        let recorder = RefCell::new(Recorder::new(program.artifact()));
        let outputs = program.execute_as(&state, arguments, options, Some(&recorder))?;
        profile.add(recorder.into_inner(), program.artifact(), self.device().pool().threads());
        Ok(outputs)
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Executable({} on {})", self.signature(), self.device())
    }
}
