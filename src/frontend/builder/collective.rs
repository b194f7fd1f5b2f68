//! The methods for ops that processes run together.

use itertools::{Itertools, chain};

use super::receiver::{Receiver, Request, apply};
use super::{Groups, Value};
use crate::ir::ops::{Channel, OpKind};

/// Ops that exchange arrays among the processes of each group.
pub trait CollectiveOps: Receiver {
    /// The arrays of the whole group, joined along `axis`.
    #[track_caller]
    fn all_gather(&self, axis: usize, groups: &Groups) -> Self {
        apply(OpKind::AllGather { axis, groups: groups.clone() }, &[self])
    }

    /// The arrays of the whole group, combined element by element.
    #[track_caller]
    fn all_reduce(
        &self,
        groups: &Groups,
        combine: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        Request::new(OpKind::AllReduce(groups.clone())).pairwise(combine).one(&[self])
    }

    /// This process's part, along `axis`, of [`Self::all_reduce`].
    #[track_caller]
    fn reduce_scatter(
        &self,
        axis: usize,
        groups: &Groups,
        combine: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        Request::new(OpKind::ReduceScatter { axis, groups: groups.clone() })
            .pairwise(combine)
            .one(&[self])
    }

    /// Sends each process of the group a part along `split_axis`, and joins the parts that arrive
    /// along `concat_axis`.
    #[track_caller]
    fn all_to_all(&self, split_axis: usize, concat_axis: usize, groups: &Groups) -> Self {
        let split_count = groups.ids.first().map_or(0, |group| group.len() as i64);
        apply(
            OpKind::AllToAll { split_axis, concat_axis, split_count, groups: groups.clone() },
            &[self],
        )
    }

    /// The array of the group's root: its first process, or that at the position in the `i32[1]`
    /// array `root`.
    #[track_caller]
    fn collective_broadcast(&self, groups: &Groups, root: Option<Self>) -> Self {
        let kind = OpKind::CollectiveBroadcast {
            groups: groups.clone(),
            has_dynamic_root: root.is_some(),
        };
        apply(kind, &chain!([self], &root).collect_vec())
    }

    /// [`Self::all_reduce`], for the root alone. The root is as in [`Self::collective_broadcast`].
    #[track_caller]
    fn collective_reduce(
        &self,
        groups: &Groups,
        root: Option<Self>,
        combine: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        let kind =
            OpKind::CollectiveReduce { groups: groups.clone(), has_dynamic_root: root.is_some() };
        Request::new(kind).pairwise(combine).one(&chain!([self], &root).collect_vec())
    }

    /// The array of the source whose `[source, target]` pair names this process, or else zeros.
    /// The pairs are of replicas, or with a positive `channel` of partitions.
    #[track_caller]
    fn collective_permute(&self, pairs: &[[i64; 2]], channel: Option<i64>) -> Self {
        let channel = channel.map(|id| Channel { id, kind: Channel::BETWEEN_DEVICES });
        apply(OpKind::CollectivePermute { pairs: pairs.into(), channel }, &[self])
    }
}

impl<R: Receiver> CollectiveOps for R {}
