//! Arrays that lie on several devices, and the programs that take them.

use std::sync::Arc;

use itertools::{Itertools, izip};

use super::cluster::Cluster;
use crate::artifact::Partitioning;
use crate::runtime::device::token_shape;
use crate::runtime::execute::program::check_count;
use crate::runtime::{Argument, Buffer, Device, Executable, ExecuteOptions, Outputs};
use crate::types::{HostArray, Result, Shape, Sharding, invalid};

/// An array of which each device of a program has a part. A clone shares its memory.
#[derive(Clone, Debug)]
pub struct ShardedArray {
    shape: Shape,
    sharding: Sharding,
    shards: Vec<Buffer>,
    devices: Arc<Devices>,
}

/// Where the members of a partitioned program run.
#[derive(Debug)]
struct Devices {
    home: Device,
    partitions: usize,
    /// The global id of each member's device.
    placement: Vec<usize>,
}

impl Devices {
    /// The first devices of all. With `may_share`, too few of them in one process take turns.
    fn of(executable: &Executable, may_share: bool) -> Result<Arc<Self>> {
        let (home, (replicas, partitions)) = (executable.device().clone(), executable.grid());
        let (needed, present) = (replicas * partitions, home.topology().counts().sum::<usize>());
        if present < needed && !(may_share && present == home.topology().own().len()) {
            return Err(invalid!(
                "the program is sharded over {needed} devices, but the client has {present}"
            ));
        }
        Ok(Arc::new(Self {
            home,
            partitions,
            placement: (0..needed).map(|it| it % present).collect(),
        }))
    }

    /// The partition and the device of each member in this process.
    fn own(&self) -> impl Iterator<Item = (usize, Device)> {
        let own = self.home.topology().own();
        let members = self
            .placement
            .iter()
            .enumerate()
            .filter(move |(_, id)| self.home.topology().own().contains(id));
        members
            .map(move |(member, id)| (member % self.partitions, self.home.sibling(id - own.start)))
    }
}

impl ShardedArray {
    /// The shape of the whole.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Which part each device has.
    pub fn sharding(&self) -> &Sharding {
        &self.sharding
    }

    /// The parts that are in this process, in the order of their devices.
    pub fn shards(&self) -> &[Buffer] {
        &self.shards
    }

    /// The whole array. If other processes have parts of it, all must make this call together.
    pub fn to_host(&self) -> Result<HostArray> {
        let Devices { home, partitions, placement } = &*self.devices;
        let (topology, shard) = (home.topology(), self.sharding.shard_shape(&self.shape));
        let mut shards = self.shards.iter();
        let holders = placement[..*partitions].iter().enumerate().map(|(partition, id)| {
            (partition, *id, topology.own().contains(id).then(|| shards.next()).flatten())
        });
        let holders =
            holders.unique_by(|&(partition, ..)| self.sharding.part_of(partition)).collect_vec();
        let mut parts = Vec::new();
        for (partition, id, buffer) in holders {
            let mut part =
                buffer.map_or_else(|| HostArray::zeros(shard.clone()), Buffer::to_host)?;
            let holder = topology.place(id)?.0;
            let others = (0..topology.counts().count())
                .filter(|&it| it != holder)
                .map(|it| topology.rank(it));
            match (buffer, others.collect_vec()) {
                (_, others) if others.is_empty() => {}
                (Some(_), others) => Cluster::join()?.swap(
                    &others.into_iter().map(|it| (it, part.as_bytes())).collect_vec(),
                    &mut [],
                    None,
                )?,
                (None, _) => Cluster::join()?.swap(
                    &[],
                    &mut [(topology.rank(holder), part.as_mut_bytes())],
                    None,
                )?,
            }
            parts.push((partition, part));
        }
        self.sharding.join(&self.shape, &parts)
    }
}

impl Executable {
    /// How each argument lies on the devices, if the program is sharded.
    pub fn argument_shardings(&self) -> Option<&[Sharding]> {
        Some(&self.artifact()?.partitioning.as_ref()?.arguments)
    }

    /// How each result does.
    pub fn result_shardings(&self) -> Option<&[Sharding]> {
        Some(&self.artifact()?.partitioning.as_ref()?.results)
    }

    /// For each `InspectSharding` call, its `backend_config` and how its operand lies.
    pub fn inspected_shardings(&self) -> &[(Vec<u8>, Sharding)] {
        self.partitioning().map_or(&[], |it| &it.inspected)
    }

    fn partitioning(&self) -> Result<&Partitioning> {
        let partitioning = self.artifact().and_then(|it| it.partitioning.as_ref());
        partitioning
            .ok_or_else(|| invalid!("the program is not sharded, or is not specialised yet"))
    }

    /// The whole shape and the sharding of an argument.
    fn parameter(&self, position: usize) -> Result<(Shape, Sharding)> {
        let Partitioning { signature, arguments, .. } = self.partitioning()?;
        let found = izip!(signature.argument_leaves(), arguments).nth(position);
        let (shape, sharding) =
            found.ok_or_else(|| invalid!("the program has no argument {position}"))?;
        Ok(shape
            .map_or((token_shape(), Sharding::replicated(1)), |it| (it.clone(), sharding.clone())))
    }

    /// The argument at `position`, of which this process's devices get their parts from `whole`.
    pub fn shard(&self, position: usize, whole: &HostArray) -> Result<ShardedArray> {
        self.shard_on(Devices::of(self, false)?, position, whole)
    }

    fn shard_on(
        &self,
        devices: Arc<Devices>,
        position: usize,
        whole: &HostArray,
    ) -> Result<ShardedArray> {
        let (shape, sharding) = self.parameter(position)?;
        if *whole.shape() != shape {
            return Err(invalid!("expected {shape}, but got {}", whole.shape())
                .context(self.signature().argument_name(position)));
        }
        let upload = |(partition, device): (usize, Device)| {
            device.upload(&sharding.shard_of(whole, partition)?)
        };
        Ok(ShardedArray {
            shards: devices.own().map(upload).try_collect()?,
            shape,
            sharding,
            devices,
        })
    }

    /// The argument at `position`, from the parts that this process's devices have of it.
    pub fn assemble(&self, position: usize, shards: Vec<Buffer>) -> Result<ShardedArray> {
        let ((shape, sharding), devices) = (self.parameter(position)?, Devices::of(self, false)?);
        let (own, part) =
            (devices.own().map(|it| it.1).collect_vec(), sharding.shard_shape(&shape));
        if !shards.iter().map(|it| (it.device(), it.shape())).eq(own.iter().map(|it| (it, &part))) {
            return Err(invalid!("argument {position} needs a shard of {part} on each of {own:?}"));
        }
        Ok(ShardedArray { shape, sharding, shards, devices })
    }

    /// Runs a sharded program on its devices, and waits for it. The arguments are donated; one that
    /// has a clone is left as it is. Every process that has one of the devices must make this call.
    pub fn execute_sharded(
        &self,
        arguments: impl IntoIterator<Item = ShardedArray>,
        options: &ExecuteOptions,
    ) -> Result<Vec<ShardedArray>> {
        self.execute_on(Devices::of(self, false)?, arguments.into_iter().collect(), options)
    }

    fn execute_on(
        &self,
        devices: Arc<Devices>,
        arguments: Vec<ShardedArray>,
        options: &ExecuteOptions,
    ) -> Result<Vec<ShardedArray>> {
        let Partitioning { signature, results, .. } = self.partitioning()?;
        check_count(signature.argument_leaves().len(), arguments.len())?;
        let mut own = devices.own().map(|_| (Vec::new(), options.clone())).collect_vec();
        for (position, given) in arguments.into_iter().enumerate() {
            let (shape, sharding) = self.parameter(position)?;
            if (&shape, &sharding, &devices.placement)
                != (&given.shape, &given.sharding, &given.devices.placement)
            {
                let fault = invalid!(
                    "expected {shape} in parts of {sharding}, but got {} in {}, or on other devices",
                    given.shape,
                    given.sharding
                );
                return Err(fault.context(signature.argument_name(position)));
            }
            izip!(&mut own, given.shards).for_each(|(own, shard)| own.0.push(shard.donate()));
        }
        let mut outputs = self
            .execute_grid_on(&devices.placement, own)?
            .into_iter()
            .map(Outputs::into_iter)
            .collect_vec();
        let result = |(shape, sharding): (Option<&Shape>, &Sharding)| {
            let (shape, sharding) = shape.map_or((token_shape(), Sharding::replicated(1)), |it| {
                (it.clone(), sharding.clone())
            });
            ShardedArray {
                shape,
                sharding,
                shards: outputs.iter_mut().filter_map(Iterator::next).collect(),
                devices: devices.clone(),
            }
        };
        Ok(izip!(signature.result_leaves(), results).map(result).collect())
    }

    /// Runs a sharded program from whole arguments to whole results, which are on `device`.
    pub(crate) fn execute_whole(
        &self,
        arguments: &[Argument<'_>],
        device: &Device,
        options: &ExecuteOptions,
    ) -> Result<Outputs> {
        let devices = Devices::of(self, true)?;
        check_count(self.signature().argument_leaves().len(), arguments.len())?;
        let shard = |(position, it): (usize, &Argument)| {
            self.shard_on(devices.clone(), position, &it.buffer().to_host()?)
        };
        let results = self.execute_on(
            devices.clone(),
            arguments.iter().enumerate().map(shard).try_collect()?,
            options,
        )?;
        let results = results.into_iter().map(|it| device.upload(&it.to_host()?)).try_collect()?;
        Ok(Outputs { results, donations: Default::default() })
    }
}
