//! Tokens, transfers, ids and random numbers: the ops that reach outside the program.

use super::receiver::{Declared, Request};
use super::{Builder, Link, Value, Values};
use crate::ir::Type;
use crate::ir::ops::{Channel, OpKind, RngDistribution};
use crate::types::{HostArray, Shape};

/// Effects. An op that takes a token runs after the op that gave it.
impl Builder {
    /// A token that waits for nothing.
    #[track_caller]
    pub fn token(&self) -> Value<'_> {
        self.one(OpKind::AfterAll, &[], &[])
    }

    /// A token that waits for all of `tokens`.
    #[track_caller]
    pub fn after_all<'b>(&'b self, tokens: impl Values<'b>) -> Value<'b> {
        self.one(OpKind::AfterAll, &tokens.into_list(), &[])
    }

    /// Sends arrays, and gives a token.
    #[track_caller]
    pub fn send<'b>(&'b self, link: &Link, arrays: impl Values<'b>, token: Value<'b>) -> Value<'b> {
        let kind = OpKind::Send(link.transfer(Channel::TO_HOST));
        self.one(kind, &[arrays.into_list(), vec![token]].concat(), &[])
    }

    /// Receives arrays of these shapes, and gives them and a token.
    #[track_caller]
    pub fn recv<'b>(
        &'b self,
        link: &Link,
        shapes: &[Shape],
        token: Value<'b>,
    ) -> (Vec<Value<'b>>, Value<'b>) {
        self.incoming(OpKind::Recv(link.transfer(Channel::FROM_HOST)), shapes, token)
    }

    /// Writes arrays to the outfeed queue, and gives a token.
    #[track_caller]
    pub fn outfeed<'b>(&'b self, arrays: impl Values<'b>, token: Value<'b>) -> Value<'b> {
        self.one(
            OpKind::Outfeed { config: Vec::new() },
            &[arrays.into_list(), vec![token]].concat(),
            &[],
        )
    }

    /// Reads arrays of these shapes from the infeed queue, and gives them and a token.
    #[track_caller]
    pub fn infeed<'b>(&'b self, shapes: &[Shape], token: Value<'b>) -> (Vec<Value<'b>>, Value<'b>) {
        self.incoming(OpKind::Infeed { config: Vec::new(), layout: None }, shapes, token)
    }

    #[track_caller]
    fn incoming<'b>(
        &'b self,
        kind: OpKind,
        shapes: &[Shape],
        token: Value<'b>,
    ) -> (Vec<Value<'b>>, Value<'b>) {
        let mut types = Vec::new();
        for shape in shapes {
            types.push(self.ty(&shape.clone().into()));
        }
        types.push(Type::token(self.program.context()));
        let results =
            self.results(self.emit(kind, &self.handles(&[token]), &types, &[]), types.len());
        (results[..shapes.len()].into(), results[shapes.len()])
    }

    /// The number of the replica that runs the program, as a `ui32` scalar.
    #[track_caller]
    pub fn replica_id(&self) -> Value<'_> {
        self.one(OpKind::ReplicaId, &[], &[])
    }

    /// The number of the partition that runs the program, as a `ui32` scalar.
    #[track_caller]
    pub fn partition_id(&self) -> Value<'_> {
        self.one(OpKind::PartitionId, &[], &[])
    }

    /// Random numbers that are spread evenly from the scalar `low` up to, but not at, `high`.
    #[track_caller]
    pub fn rng_uniform<'b>(
        &'b self,
        low: Value<'b>,
        high: Value<'b>,
        dims: impl AsRef<[i64]>,
    ) -> Value<'b> {
        self.rng(RngDistribution::Uniform, [low, high], dims.as_ref())
    }

    /// Normally distributed random numbers, with a scalar mean and standard deviation.
    #[track_caller]
    pub fn rng_normal<'b>(
        &'b self,
        mean: Value<'b>,
        deviation: Value<'b>,
        dims: impl AsRef<[i64]>,
    ) -> Value<'b> {
        self.rng(RngDistribution::Normal, [mean, deviation], dims.as_ref())
    }

    #[track_caller]
    fn rng<'b>(
        &'b self,
        distribution: RngDistribution,
        [a, b]: [Value<'b>; 2],
        dims: &[i64],
    ) -> Value<'b> {
        let request =
            Request::new(OpKind::Rng(distribution)).declaring(Declared::Dims(dims.into()));
        self.request(&request, &[a, b, self.constant(&HostArray::vector(dims))])[0]
    }
}
