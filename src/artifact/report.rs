//! What `hloom inspect` says of a compiled program.

use std::fmt::{self, Formatter};
use std::time::Duration;

use itertools::{Itertools, izip};

use super::{
    AliasKind, Artifact, CallSite, DeviceLaunch, KernelInfo, Partitioning, Signature, Slot,
};
use crate::types::{Shape, SourceLocation};

/// Describes the target, signature, aliases, custom calls, kernels and memory, for people to read.
/// With `{:#}` it speaks of one device alone, and leaves out the whole arrays of a sharded program.
impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let gpu = self.device.iter().map(|device| device.target.clone());
        let grid = (self.replicas > 1 || self.partitions > 1)
            .then(|| format!("{} replicas of {} partitions", self.replicas, self.partitions));
        section(f, "target", gpu.chain([self.processor.to_string()]).chain(grid))?;
        if !f.alternate() || self.partitioning.is_none() {
            write!(f, "{:#}", self.signature())?;
        }
        if let Some(partitioning) = &self.partitioning {
            section(f, "shards, on each device", self.shards(partitioning))?;
        }
        if self.replicas > 1 || self.partitions > 1 {
            section(f, "collectives", self.collectives())?;
        }
        section(f, "aliases", self.aliases())?;
        section(
            f,
            "custom calls",
            self.call_sites.iter().filter(|it| !it.is_collective()).map(call),
        )?;
        section(f, "kernels", self.kernels.iter().map(kernel))?;
        let scheduled = self.kernels.iter().filter(|kernel| !kernel.schedule.is_empty());
        section(f, "schedules", scheduled.unique_by(|kernel| &kernel.name).map(schedule))?;
        section(f, "memory", self.memory())?;
        let slices = self.arena.iter().map(|(offset, shape)| {
            format!("{offset:>12} to {:>12}  {shape}", offset.saturating_add(shape.bytes()))
        });
        section(f, "arena", slices)
    }
}

impl Signature {
    /// A line for each argument, host input and result.
    pub(super) fn report(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let numbered = |prefix, leaves: Vec<Option<&Shape>>| {
            let leaves = leaves.into_iter().map(leaf).enumerate();
            leaves.map(|(number, leaf)| format!("{prefix}{number}: {leaf}")).collect_vec()
        };
        let named = |(at, line): (usize, String)| {
            self.name_of(at).map_or(line.clone(), |name| format!("{line}  {name}"))
        };
        section(
            f,
            "arguments",
            numbered("arg", self.argument_leaves()).into_iter().enumerate().map(named),
        )?;
        section(f, "host inputs", self.host_inputs.iter().map(|number| format!("arg{number}")))?;
        section(f, "results", numbered("result", self.result_leaves()))
    }
}

impl Artifact {
    fn shards(
        &self,
        Partitioning { arguments, results, .. }: &Partitioning,
    ) -> impl Iterator<Item = String> {
        let sides = [
            ("arg", self.signature.argument_leaves(), arguments),
            ("result", self.signature.result_leaves(), results),
        ];
        sides.into_iter().flat_map(|(prefix, shards, shardings)| {
            let line = move |(number, shard, parts)| {
                format!("{prefix}{number}: {}, of parts {parts}", leaf(shard))
            };
            izip!(0.., shards, shardings).map(line)
        })
    }

    /// A line for each, and one for all.
    fn collectives(&self) -> Vec<String> {
        let (mut lines, mut total) = (Vec::new(), 0u64);
        for (site, (name, bytes)) in
            self.call_sites.iter().filter_map(|it| Some((it, it.collective()?)))
        {
            let trips = site.trips.map(|trips| format!(", {trips} times")).unwrap_or_default();
            let shape = leaf(site.operands[0].shape.as_ref());
            // As HLO spells it, which is what people search for.
            let name = name.replace('_', "-");
            lines.push(format!("{name}({shape}): {bytes} bytes{trips}{}", place(&site.location)));
            total = total.saturating_add((bytes as u64).saturating_mul(site.trips.unwrap_or(1)));
        }
        lines
            .extend((!lines.is_empty()).then(|| format!("in all, for each device: {total} bytes")));
        lines
    }

    fn aliases(&self) -> impl Iterator<Item = String> {
        let held = self.aliasing.aliases.iter().map(|alias| {
            let (result, argument) = (alias.result, alias.argument);
            match alias.kind {
                AliasKind::May => {
                    format!("result{result} overwrites arg{argument} if it is donated")
                }
                AliasKind::Must => {
                    format!("result{result} overwrites arg{argument}, which must be donated")
                }
                AliasKind::PassThrough => format!("result{result} is arg{argument}"),
            }
        });
        let unused = self.aliasing.unused.iter();
        held.chain(unused.map(|it| format!("arg{} is donated in vain: {}", it.argument, it.reason)))
    }

    fn memory(&self) -> [String; 6] {
        let total = |leaves: Vec<Option<&Shape>>| {
            leaves.into_iter().flatten().map(Shape::bytes).fold(0, usize::saturating_add)
        };
        let image_bytes = self.device.as_ref().map_or(0, |device| device.image.len());
        let scratch = if self.device.is_some() { "scratch" } else { "scratch, for each thread" };
        [
            (total(self.signature.argument_leaves()), "arguments"),
            (total(self.signature.result_leaves()), "results"),
            (self.arena_bytes, "temporaries, in the arena"),
            (self.scratch_bytes, scratch),
            (self.constants.len(), "constants"),
            (self.object.len() + image_bytes, "code"),
        ]
        .map(|(bytes, what)| format!("{bytes:>12} bytes of {what}"))
    }
}

fn section(f: &mut Formatter, title: &str, lines: impl IntoIterator<Item = String>) -> fmt::Result {
    let mut lines = lines.into_iter().peekable();
    writeln!(f, "{title}:{}", if lines.peek().is_none() { " none" } else { "" })?;
    lines.try_for_each(|line| writeln!(f, "  {line}"))
}

fn leaf(shape: Option<&Shape>) -> String {
    shape.map_or("token".into(), Shape::to_string)
}

fn place(location: &Option<SourceLocation>) -> String {
    location.as_ref().map(|location| format!("  at {location}")).unwrap_or_default()
}

fn call(site: &CallSite) -> String {
    let list = |slots: &[Slot]| slots.iter().map(|slot| leaf(slot.shape.as_ref())).join(", ");
    let (operands, results) = (list(&site.operands), list(&site.results));
    format!("{}({operands}) -> ({results}){}", site.target, place(&site.location))
}

fn schedule(KernelInfo { name, schedule, nanos, device, .. }: &KernelInfo) -> String {
    let place = if device.is_some() { "" } else { " on one thread" };
    format!("{name}: about {:.1?}{place} by {schedule}", Duration::from_nanos(*nanos))
}

fn kernel(kernel: &KernelInfo) -> String {
    let KernelInfo { name, summary, tasks, flops, bytes, .. } = kernel;
    let size = match &kernel.device {
        Some(DeviceLaunch { grid, block, shared_bytes: shared @ 1.., .. }) => {
            format!("grid {grid:?} of blocks {block:?} with {shared} bytes of shared memory")
        }
        Some(launch) => format!("grid {:?} of blocks {:?}", launch.grid, launch.block),
        None => format!("{tasks} tasks"),
    };
    format!("{name}: {summary}; {size}, {flops} flops, {bytes} bytes{}", place(&kernel.location))
}
