//! Keeps hloom's arrays together within the machine's memory.
//!
//! Linux grants more memory than it has, and kills the process that goes on to use it. Counting
//! turns that into an error, before any of it is touched.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Error, ErrorKind, Result};

const LIMIT_VARIABLE: &str = "HLOOM_MEMORY_LIMIT";

/// Smaller blocks are many, and not worth a shared counter.
const SMALLEST_COUNTED: usize = 1 << 16;

static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// A share of the budget, which returns to it when this is dropped.
pub(super) struct Claim(usize);

impl Claim {
    pub fn new(bytes: usize) -> Result<Self> {
        static LIMIT: LazyLock<Result<usize>> = LazyLock::new(limit);
        if bytes < SMALLEST_COUNTED {
            return Ok(Self::none());
        }
        let limit = LIMIT.clone()?;
        let add = |claimed: usize| claimed.checked_add(bytes).filter(|&total| total <= limit);
        CLAIMED.fetch_update(Relaxed, Relaxed, add).map(|_| Self(bytes)).map_err(|claimed| {
            let message = format!(
                "out of memory: cannot allocate {bytes} bytes beside the {claimed} in use, \
                 within the limit of {limit}, which {LIMIT_VARIABLE} can change"
            );
            Error::new(ErrorKind::ResourceExhausted, message)
        })
    }

    pub fn none() -> Self {
        Self(0)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.0 > 0 {
            CLAIMED.fetch_sub(self.0, Relaxed);
        }
    }
}

fn limit() -> Result<usize> {
    let of_machine = || installed().into_iter().chain(of_control_groups()).min();
    Ok(bytes_in_variable(LIMIT_VARIABLE)?.or_else(of_machine).unwrap_or(usize::MAX))
}

/// The size, such as `4096` or `2G`, that a variable of the environment holds, if it is set.
pub(crate) fn bytes_in_variable(name: &str) -> Result<Option<usize>> {
    let parse = |text: String| {
        let mut units = ['K', 'M', 'G', 'T'].into_iter().zip([10, 20, 30, 40]);
        let in_units = units.find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
        let (count, shift) = in_units.unwrap_or((&text, 0));
        count.parse::<usize>().map(|count| count.saturating_mul(1 << shift)).map_err(|_| {
            super::invalid!("{name} must be a number of bytes, such as 4096 or 2G, not `{text}`")
        })
    };
    std::env::var(name).ok().filter(|text| !text.is_empty()).map(parse).transpose()
}

/// Memory and swap.
fn installed() -> Option<usize> {
    let table = fs::read_to_string("/proc/meminfo").ok()?;
    let kilobytes = |name| {
        let line = table.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse::<usize>().ok()
    };
    Some((kilobytes("MemTotal:")? + kilobytes("SwapTotal:").unwrap_or(0)) << 10)
}

/// The least limit of the process's group and those around it, as in a container.
fn of_control_groups() -> Option<usize> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let files = groups.lines().flat_map(|line| {
        let (root, file, group) = match (line.split_once("::/"), line.split_once(":memory:/")) {
            (Some((_, group)), _) => ("/sys/fs/cgroup", "memory.max", Some(group)),
            (_, old) => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", old.map(|it| it.1)),
        };
        let groups = group.into_iter().flat_map(|group| Path::new(group).ancestors());
        groups.map(move |group| Path::new(root).join(group).join(file))
    });
    files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}
