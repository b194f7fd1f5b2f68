//! Executables that have no code until they meet their arguments.

use std::borrow::Cow;
use std::sync::Arc;

use super::executable::Form;
use super::program::{Arguments, LoadedProgram};
use crate::artifact::Unspecialized;
use crate::runtime::{Argument, Buffer, CacheCounters, Device, Executable, ExecuteError};
use crate::types::{Result, internal};

/// Where the code of a generic executable comes from.
pub(crate) trait Specializer: Send + Sync {
    /// The loaded program for these arguments.
    fn specialize(&self, arguments: &[Argument<'_>]) -> Result<Executable>;

    fn counters(&self) -> CacheCounters;
}

pub(crate) struct Generic {
    pub unspecialized: Unspecialized,
    pub device: Device,
    specializer: Box<dyn Specializer>,
}

impl Executable {
    #[cfg(feature = "compiler")]
    pub(crate) fn generic(
        unspecialized: Unspecialized,
        device: Device,
        specializer: impl Specializer + 'static,
    ) -> Self {
        let specializer = Box::new(specializer);
        Self(Form::Generic(Arc::new(Generic { unspecialized, device, specializer })))
    }

    /// The executable that runs for these arguments: it takes only their shapes, and only their
    /// values as host inputs. One that has no unknown dimension and no host input is its own.
    ///
    /// Every execution does this by itself. It serves to compile ahead of time, and to learn the
    /// shapes of the results, the aliases and the memory that is needed.
    pub fn specialize<'a>(&self, arguments: impl IntoIterator<Item = &'a Buffer>) -> Result<Self> {
        let (program, _) = self.program_for(arguments.into_iter().map(Buffer::lend).collect())?;
        Ok(Self(Form::Loaded(program.into_owned())))
    }

    /// The counters of the cache behind [`Self::specialize`]; all zero if there is none.
    pub fn specializations(&self) -> CacheCounters {
        match &self.0 {
            Form::Loaded(_) => CacheCounters::default(),
            Form::Generic(generic) => generic.specializer.counters(),
        }
    }

    /// Whether an execution may call a handler, which can fail at any point.
    #[cfg(feature = "compiler")]
    pub(crate) fn calls_out(&self) -> bool {
        self.loaded().is_none_or(|program| !program.artifact().call_sites.is_empty())
    }

    pub(crate) fn loaded(&self) -> Option<&LoadedProgram> {
        match &self.0 {
            Form::Loaded(program) => Some(program),
            Form::Generic(_) => None,
        }
    }

    /// The code for `arguments`, which are handed on, or else back in the error.
    #[inline]
    pub(crate) fn program_for<'a>(
        &self,
        arguments: Arguments<'a>,
    ) -> Result<(Cow<'_, Arc<LoadedProgram>>, Arguments<'a>), ExecuteError> {
        let error = match &self.0 {
            Form::Loaded(program) => return Ok((Cow::Borrowed(program), arguments)),
            Form::Generic(generic) => match generic.specializer.specialize(&arguments) {
                Ok(Self(Form::Loaded(program))) => return Ok((Cow::Owned(program), arguments)),
                Ok(_) => internal!("a specialisation has no code"),
                Err(error) => error,
            },
        };
        Err(ExecuteError::refused(error, arguments))
    }
}
