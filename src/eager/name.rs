//! The names of devices.

use std::fmt;
use std::str::FromStr;

use crate::types::{Error, Result, invalid};

/// A name such as `/job:localhost/replica:0/task:0/device:CPU:0`.
///
/// Those are the job, replica and task of a name that leaves them out, as in `/device:CPU:0` or just
/// `CPU:0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DeviceName {
    job: String,
    replica: u32,
    task: u32,
    device_type: String,
    id: u32,
}

impl DeviceName {
    pub(super) fn local(device_type: &str, id: u32) -> Self {
        Self { job: "localhost".into(), replica: 0, task: 0, device_type: device_type.into(), id }
    }

    /// The name of the job.
    pub fn job(&self) -> &str {
        &self.job
    }

    /// The number of the replica.
    pub fn replica(&self) -> u32 {
        self.replica
    }

    /// The number of the task.
    pub fn task(&self) -> u32 {
        self.task
    }

    /// The type, such as `CPU`.
    pub fn device_type(&self) -> &str {
        &self.device_type
    }

    /// The number among the devices of that type.
    pub fn id(&self) -> u32 {
        self.id
    }

    fn parse(text: &str) -> Result<Self> {
        let Some(path) = text.strip_prefix('/') else { return Self::of_device(text) };
        let mut parts = path.split('/').peekable();
        let mut part = |key: &str| parts.next_if(|part| part.starts_with(key))?.strip_prefix(key);
        let (job, replica, task) = (part("job:"), part("replica:"), part("task:"));
        let device = part("device:");
        if let Some(rest) = parts.next() {
            return Err(invalid!("`{rest}` is out of place in /job:…/replica:…/task:…/device:…"));
        }
        let local = Self::of_device(device.ok_or_else(|| invalid!("it lacks `/device:TYPE:ID`"))?)?;
        Ok(Self {
            job: job.map_or(Ok(local.job.as_str()), |job| word("job", job))?.into(),
            replica: replica.map_or(Ok(local.replica), |replica| number("replica", replica))?,
            task: task.map_or(Ok(local.task), |task| number("task", task))?,
            ..local
        })
    }

    fn of_device(text: &str) -> Result<Self> {
        let (device_type, id) =
            text.split_once(':').ok_or_else(|| invalid!("`{text}` is not of the form TYPE:ID"))?;
        Ok(Self::local(word("type", device_type)?, number("id", id)?))
    }
}

fn word<'t>(what: &str, text: &'t str) -> Result<&'t str> {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_word.then_some(text).ok_or_else(|| {
        invalid!("the {what} `{text}` must be a letter and then letters, digits or `_`")
    })
}

fn number(what: &str, text: &str) -> Result<u32> {
    let number = text.parse().ok().filter(|_| !text.starts_with('+'));
    number.ok_or_else(|| invalid!("the {what} `{text}` must be a number from 0 to {}", u32::MAX))
}

impl FromStr for DeviceName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).map_err(|error| error.context(format!("`{text}` is not a device name")))
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { job, replica, task, device_type, id } = self;
        write!(f, "/job:{job}/replica:{replica}/task:{task}/device:{device_type}:{id}")
    }
}
