//! What an execution gives back: its results and the fate of its donations, or its error.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::runtime::{Argument, Buffer};
use crate::types::Error;

/// The results of an execution, as a slice of leaves. A few take no allocation.
#[derive(Debug)]
pub struct Outputs {
    pub(crate) results: SmallVec<[Buffer; 4]>,
    pub(crate) donations: SmallVec<[Donation; 4]>,
}

impl Outputs {
    /// What happened to each donated argument, in the order of the arguments.
    pub fn donations(&self) -> &[Donation] {
        &self.donations
    }

    /// The results.
    pub fn into_vec(self) -> Vec<Buffer> {
        self.results.into_vec()
    }
}

impl Deref for Outputs {
    type Target = [Buffer];

    fn deref(&self) -> &[Buffer] {
        &self.results
    }
}

impl IntoIterator for Outputs {
    type Item = Buffer;
    type IntoIter = IntoResults;

    fn into_iter(self) -> IntoResults {
        IntoResults(self.results.into_iter())
    }
}

/// The iterator over the results in [`Outputs`].
#[derive(Debug)]
pub struct IntoResults(smallvec::IntoIter<[Buffer; 4]>);

impl Iterator for IntoResults {
    type Item = Buffer;

    fn next(&mut self) -> Option<Buffer> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// What happened to a donated argument.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Donation {
    /// The argument's position.
    pub argument: usize,
    /// What became of it.
    pub outcome: DonationOutcome,
}

/// What became of a donated argument.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DonationOutcome {
    /// The result at this position lies in its memory.
    Reused(usize),
    /// The result at this position lies in a copy, because another buffer shares the memory.
    Copied(usize),
    /// No result can lie in its memory, for this reason.
    Unused(Arc<str>),
}

impl fmt::Display for Donation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "donated argument {} ", self.argument)?;
        match &self.outcome {
            DonationOutcome::Reused(result) => write!(f, "became result {result}"),
            DonationOutcome::Copied(result) => {
                write!(f, "was copied for result {result}: another buffer shares its memory")
            }
            DonationOutcome::Unused(reason) => write!(f, "was not used: {reason}"),
        }
    }
}

/// The failure of an execution. `?` turns it into an [`Error`].
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct ExecuteError {
    error: Error,
    donated: Vec<Buffer>,
}

impl ExecuteError {
    /// The error of an execution that did not start.
    pub(crate) fn refused<'a>(
        error: Error,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Self {
        let donated = arguments.into_iter().filter_map(|argument| match argument {
            Argument::Donated(buffer) => Some(buffer),
            Argument::Lent(_) => None,
        });
        Self { error, donated: donated.collect() }
    }

    /// The error of an execution that may have overwritten its donated arguments.
    pub(crate) fn failed(error: Error) -> Self {
        Self { error, donated: Vec::new() }
    }

    /// The donated arguments, in order and unchanged, if the execution was refused before it
    /// started; otherwise none.
    pub fn into_donated(self) -> Vec<Buffer> {
        self.donated
    }
}

impl Deref for ExecuteError {
    type Target = Error;

    fn deref(&self) -> &Error {
        &self.error
    }
}

impl From<ExecuteError> for Error {
    fn from(failure: ExecuteError) -> Self {
        failure.error
    }
}
