//! The grid of processes that a module is written for, and the groups that its ops form there.
//!
//! A process is numbered `replica * partitions + partition`.

use itertools::iproduct;

use super::{Attr, Op};
use crate::types::{Result, invalid};

/// The numbers of replicas and partitions, which travel as attributes of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub replicas: i64,
    pub partitions: i64,
}

/// What the ids in an op's groups stand for: the specification's four strategies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    CrossReplica,
    CrossPartition,
    CrossReplicaAndPartition,
    FlattenedIds,
}

impl Grid {
    const REPLICAS: &str = "mhlo.num_replicas";
    const PARTITIONS: &str = "mhlo.num_partitions";
    const MAX_PROCESSES: i64 = 1 << 16;

    /// The grid of the module that is `op` or holds it.
    pub fn of(op: Op) -> Result<Self> {
        let count = |name| op.ancestors().find_map(|op| op.attribute(name)?.as_i64()).unwrap_or(1);
        let (replicas, partitions) = (count(Self::REPLICAS), count(Self::PARTITIONS));
        if replicas < 1 || !(1..=Self::MAX_PROCESSES).contains(&replicas.saturating_mul(partitions))
        {
            return Err(invalid!(
                "a grid of {replicas} replicas by {partitions} partitions must have 1 to {} processes",
                Self::MAX_PROCESSES
            ));
        }
        Ok(Self { replicas, partitions })
    }

    pub fn store(self, module: Op) {
        let count = |count: i64| Attr::i32(module.context(), count.try_into().unwrap_or(i32::MAX));
        module.set_attribute(Self::REPLICAS, count(self.replicas));
        module.set_attribute(Self::PARTITIONS, count(self.partitions));
    }

    /// The processes of each group. No ids at all mean one group of everything.
    pub fn groups(self, grouping: Grouping, ids: &[Vec<i64>]) -> Result<Vec<Vec<i64>>> {
        let Self { replicas, partitions } = self;
        let (what, count) = match grouping {
            Grouping::CrossReplica | Grouping::CrossReplicaAndPartition => ("replica", replicas),
            Grouping::CrossPartition => ("partition", partitions),
            Grouping::FlattenedIds => ("process", replicas * partitions),
        };
        if let Some(id) = ids.iter().flatten().find(|id| !(0..count).contains(id)) {
            return Err(invalid!(
                "the op names {what} {id}, but the grid has {replicas} replicas by {partitions} \
                 partitions; set `{}` and `{}` on the module, or the grid in the compile options",
                Self::REPLICAS,
                Self::PARTITIONS
            ));
        }
        let everything = [(0..count).collect()];
        let ids = if ids.iter().all(Vec::is_empty) { &everything } else { ids };
        let process = |replica: i64, partition: i64| replica * partitions + partition;
        Ok(match grouping {
            Grouping::CrossReplica => iproduct!(ids, 0..partitions)
                .map(|(group, partition)| group.iter().map(|&id| process(id, partition)).collect())
                .collect(),
            Grouping::CrossPartition => iproduct!(ids, 0..replicas)
                .map(|(group, replica)| group.iter().map(|&id| process(replica, id)).collect())
                .collect(),
            Grouping::CrossReplicaAndPartition => (ids.iter())
                .map(|group| {
                    iproduct!(0..partitions, group).map(|(at, &id)| process(id, at)).collect()
                })
                .collect(),
            Grouping::FlattenedIds => ids.to_vec(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_grouping_orders_its_processes() {
        let grid = Grid { replicas: 2, partitions: 3 };
        let groups = |grouping| grid.groups(grouping, &[vec![1, 0]]).unwrap();
        assert_eq!(groups(Grouping::CrossReplica), [[3, 0], [4, 1], [5, 2]]);
        assert_eq!(groups(Grouping::CrossPartition), [[1, 0], [4, 3]]);
        assert_eq!(groups(Grouping::CrossReplicaAndPartition), [[3, 0, 4, 1, 5, 2]]);
        assert_eq!(groups(Grouping::FlattenedIds), [[1, 0]]);
        assert_eq!(grid.groups(Grouping::CrossPartition, &[]).unwrap(), [[0, 1, 2], [3, 4, 5]]);
        assert!(grid.groups(Grouping::CrossReplica, &[vec![0, 2]]).is_err());
    }
}
