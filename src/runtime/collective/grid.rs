//! Runs the members of a grid that are in this process, each on a thread.

use std::sync::{Arc, Mutex};

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::communicator::{Communicator, Remote};
use super::crew::Crew;
use super::nccl::Link;
use super::post::Post;
use crate::runtime::execute::executable::Form;
use crate::runtime::sync::{catching, lock};
use crate::runtime::{Argument, Device, Executable, ExecuteOptions, Outputs, RunState};
use crate::types::{Result, invalid};

/// What a client keeps from one execution of a grid to the next.
#[derive(Default)]
pub(crate) struct Grids {
    crew: Crew,
    /// For each placement on GPUs, those of the members in this process.
    links: Mutex<FxHashMap<Vec<usize>, Arc<[Link]>>>,
    /// Held while a grid reaches into other processes, whose messages have only their order to go by.
    turn: Mutex<()>,
}

impl Executable {
    /// The numbers of replicas and of partitions that the program was compiled for.
    pub fn grid(&self) -> (usize, usize) {
        match &self.0 {
            Form::Loaded(program) => (program.artifact().replicas, program.artifact().partitions),
            Form::Generic(generic) => {
                (generic.unspecialized.replicas, generic.unspecialized.partitions)
            }
        }
    }

    /// Runs all processes of the grid at once, each on its own arguments, and waits for them.
    ///
    /// Arguments and results are in the order `replica * partitions + partition`. A process runs on
    /// the device that the options name, or else on that of its first argument. If one fails, or
    /// their collectives do not match, all stop, and the error tells why.
    pub fn execute_grid<'a>(
        &self,
        arguments: impl IntoIterator<Item: IntoIterator<Item = Argument<'a>>>,
        options: &ExecuteOptions,
    ) -> Result<Vec<Outputs>> {
        let processes = arguments.into_iter().map(|own| (Vec::from_iter(own), options.clone()));
        self.execute_grid_with(processes)
    }

    /// As [`Self::execute_grid`], with options for each process. The first process's token, if it
    /// has one, cancels them all.
    pub fn execute_grid_with<'a>(
        &self,
        processes: impl IntoIterator<Item = (Vec<Argument<'a>>, ExecuteOptions)>,
    ) -> Result<Vec<Outputs>> {
        let (processes, (replicas, partitions)) = (self.processes(processes), self.grid());
        if processes.len() != replicas * partitions {
            return Err(invalid!(
                "the grid has {replicas} replicas by {partitions} partitions, but arguments were \
                 given for {} processes",
                processes.len()
            ));
        }
        execute(processes, partitions)
    }

    /// As [`Self::execute_grid_with`], on these of a cluster's devices, each by its
    /// [global id](Device::global_id). Every process that has one of them must make the same call,
    /// with arguments for its own, in their order in `placement`.
    pub fn execute_grid_on<'a>(
        &self,
        placement: &[usize],
        own: impl IntoIterator<Item = (Vec<Argument<'a>>, ExecuteOptions)>,
    ) -> Result<Vec<Outputs>> {
        let (home, mut own, (replicas, partitions)) =
            (self.device(), self.processes(own), self.grid());
        let topology = home.topology();
        let places: Vec<_> = placement.iter().map(|&id| topology.place(id)).try_collect()?;
        let members =
            places.iter().positions(|&(process, _)| process == topology.process).collect_vec();
        if (placement.len(), own.len()) != (replicas * partitions, members.len()) {
            return Err(invalid!(
                "the grid has {replicas} replicas by {partitions} partitions, but is placed on {} \
                 devices, {} of them here, with arguments for {}",
                placement.len(),
                members.len(),
                own.len()
            ));
        }
        izip!(&mut own, &members)
            .for_each(|(it, &member)| it.options.device = Some(home.sibling(places[member].1)));
        let digest = own
            .first()
            .map(|it| it.executable.specialize(it.arguments.iter().map(Argument::buffer)));
        let digest = digest.transpose()?.and_then(|it| it.artifact()?.digest);
        let Some(digest) = digest.filter(|_| members.len() < placement.len()) else {
            return run(own, &members, partitions, (placement, None));
        };
        let _turn = lock(&home.grids().turn);
        let (remote, cancel) =
            (Arc::new(Remote::new(topology, &places)?), own[0].options.cancel.clone());
        let outcome = remote
            .agree(digest, cancel.as_ref())
            .and_then(|()| run(own, &members, partitions, (placement, Some(&remote))));
        outcome.inspect_err(|error| remote.cluster.fail(error))
    }

    fn processes<'a, 'b>(
        &'a self,
        all: impl IntoIterator<Item = (Vec<Argument<'b>>, ExecuteOptions)>,
    ) -> Vec<Process<'a, 'b>> {
        all.into_iter()
            .map(|(arguments, options)| Process { executable: self, arguments, options })
            .collect()
    }
}

/// What one member runs. Those of a grid need not all run the same.
pub(crate) struct Process<'a, 'b> {
    pub executable: &'a Executable,
    pub arguments: Vec<Argument<'b>>,
    pub options: ExecuteOptions,
}

impl Process<'_, '_> {
    fn device(&self) -> &Device {
        let first = self.arguments.first().map(|first| first.buffer().device());
        self.options.device.as_ref().or(first).unwrap_or(self.executable.device())
    }
}

/// Runs a grid that is all in this process.
pub(crate) fn execute(processes: Vec<Process<'_, '_>>, partitions: usize) -> Result<Vec<Outputs>> {
    let placement = processes.iter().map(|it| it.device().global_id()).collect_vec();
    run(processes, &Vec::from_iter(0..placement.len()), partitions, (&placement, None))
}

/// Runs these `members` of a grid. The error, if there is one, is that which halted the grid, and not
/// what the other members made of it.
fn run(
    processes: Vec<Process<'_, '_>>,
    members: &[usize],
    partitions: usize,
    (placement, remote): (&[usize], Option<&Arc<Remote>>),
) -> Result<Vec<Outputs>> {
    let Some(first) = processes.first() else { return Ok(Vec::new()) };
    let (home, cancel) = (first.device().clone(), first.options.cancel.clone());
    // NCCL cannot tell of collectives that do not match, which those of a partitioned program do.
    let is_partitioned = first
        .executable
        .artifact()
        .is_some_and(|it| it.partitioning.is_some() && it.digest.is_some());
    let nccl = home.gpu().filter(|_| is_partitioned && placement.iter().all_unique());
    let nccl = nccl.map(|gpu| gpu.driver().nccl(remote.is_some())).transpose()?.flatten();
    let kept = || lock(&home.grids().links).remove(placement);
    let links = nccl
        .map(|nccl| kept().unwrap_or_else(|| members.iter().map(|_| Link::new(nccl)).collect()));

    let is_crowded = members.len() >= home.threads();
    let post = Arc::new(Post::new(placement.len(), members, is_crowded));
    let job = |(position, Process { executable, arguments, options }, device): (
        usize,
        Process,
        Device,
    )| {
        let (member, link) = (members[position], links.clone().map(|links| (links, position)));
        let communicator = Communicator::new(member, post.clone(), remote.cloned(), link);
        let outcome = catching(|| {
            communicator.connect(&device, placement.len())?;
            let options = options.cancel_with(&post.stop).device(&device);
            let (program, arguments) = executable.program_for(arguments.into())?;
            let mut state = RunState::new(program.artifact(), &options);
            (state.replica, state.partition) =
                ((member / partitions) as u32, (member % partitions) as u32);
            (state.communicator, state.is_crowded) =
                (Some(communicator), is_crowded && members.len() > 1);
            Ok(program.execute_as(&state, arguments, &options, None)?)
        });
        post.leave(member, outcome.as_ref().err());
        links.iter().flat_map(|it| it.iter()).filter(|_| outcome.is_err()).for_each(Link::abort);
        outcome
    };
    let devices = processes.iter().map(|it| it.device().clone()).collect_vec();
    let watch = cancel.as_ref().map(|cancel| || post.watch(cancel));
    let outputs = home.grids().crew.run(izip!(0.., processes, devices).collect(), job, watch)?;
    post.verdict()?;
    lock(&home.grids().links).extend(links.map(|links| (placement.into(), links)));
    outputs.into_iter().collect()
}
