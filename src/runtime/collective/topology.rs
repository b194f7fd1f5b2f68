//! Which process has which devices.

use std::ops::Range;

use itertools::Itertools;

use super::cluster::Cluster;
use crate::types::{Result, invalid};

/// The devices of all processes are numbered together, process by process.
pub(crate) struct Topology {
    /// The index of this process.
    pub process: usize,
    /// For each process, its rank in MPI and its number of devices.
    processes: Vec<(usize, usize)>,
}

impl Topology {
    pub fn alone(devices: usize) -> Self {
        Self { process: 0, processes: vec![(0, devices)] }
    }

    /// Meets the processes that were launched with this one. Without an `index`, a process has its rank.
    pub fn join(index: Option<usize>, devices: usize) -> Result<Self> {
        let cluster = Cluster::join()?;
        let own = [index.unwrap_or(cluster.rank), devices];
        let mut all = vec![own; cluster.size];
        let sends = (0..cluster.size)
            .filter(|&it| it != cluster.rank)
            .map(|it| (it, bytemuck::bytes_of(&own)));
        let receives = all
            .iter_mut()
            .map(bytemuck::bytes_of_mut)
            .enumerate()
            .filter(|it| it.0 != cluster.rank);
        cluster.swap(&sends.collect_vec(), &mut receives.collect_vec(), None)?;
        let by_index = all.iter().enumerate().sorted_by_key(|(_, [index, _])| index).collect_vec();
        if !by_index.iter().map(|(_, [index, _])| *index).eq(0..cluster.size) {
            let indices = all.iter().map(|[index, _]| index).format(", ");
            return Err(invalid!(
                "the {} processes of the launcher have the indices {indices}",
                cluster.size
            ));
        }
        Ok(Self {
            process: own[0],
            processes: by_index.into_iter().map(|(rank, it)| (rank, it[1])).collect(),
        })
    }

    /// The number of devices of each process.
    pub fn counts(&self) -> impl Iterator<Item = usize> + Clone {
        self.processes.iter().map(|it| it.1)
    }

    /// The ids of this process's devices.
    pub fn own(&self) -> Range<usize> {
        let first = self.counts().take(self.process).sum();
        first..first + self.processes[self.process].1
    }

    pub(super) fn rank(&self, process: usize) -> usize {
        self.processes[process].0
    }

    /// The process that has a device, and its id there.
    pub(super) fn place(&self, id: usize) -> Result<(usize, usize)> {
        let mut rest = id;
        for (process, count) in self.counts().enumerate() {
            match rest.checked_sub(count) {
                Some(later) => rest = later,
                None => return Ok((process, rest)),
            }
        }
        Err(invalid!("there is no device {id}: there are {}", self.counts().sum::<usize>()))
    }
}
