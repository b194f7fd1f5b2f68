//! Orders the tasks of a graph.
//!
//! Roots are taken in turn, each after whatever it still needs, depth first, so a producer runs
//! shortly before its consumer. A task that frees as much as it allocates runs as soon as it can.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::graph::{Dependencies, TaskId};
use crate::ir::ops::Schedule;

/// Bounds each search for readers that can go before an update, which keeps the pass linear.
const SEARCH_LIMIT: usize = 128;

pub fn best(graph: &Dependencies) -> Vec<TaskId> {
    let source = Order::from_roots(graph, source_roots(graph));
    if graph.tasks.iter().any(|task| task.hint != Schedule::None) {
        return source.tasks;
    }
    let demand = Order::from_roots(graph, graph.goals.clone());
    if demand.peak_bytes < source.peak_bytes { demand.tasks } else { source.tasks }
}

/// The order of the source, but for hints, and for tasks that need none and so can wait for a user.
fn source_roots(graph: &Dependencies) -> Vec<TaskId> {
    let mut is_late = Vec::new();
    for task in &graph.tasks {
        is_late.push(task.hint == Schedule::Latest || task.needs.iter().any(|&id| is_late[id]));
    }
    let can_wait = |id: TaskId| {
        let task = &graph.tasks[id];
        task.needs.is_empty() && task.enables.iter().any(|&user| !is_late[user])
    };
    let is_early = |id: TaskId| graph.tasks[id].hint == Schedule::Earliest;
    let roots = (0..graph.tasks.len()).filter(|&id| is_early(id) || !can_wait(id));
    roots.sorted_by_key(|&id| (!is_early(id), is_late[id])).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// It runs once the tasks above it on the stack have.
    Wanted,
    Done,
}

struct Order<'g> {
    graph: &'g Dependencies,
    tasks: Vec<TaskId>,
    states: Vec<State>,
    /// For each task, how many of those that it needs have not run.
    missing: Vec<usize>,
    /// For each array, how many of its readers have not run.
    unread: Vec<usize>,
    live_bytes: u128,
    peak_bytes: u128,
}

impl<'g> Order<'g> {
    fn from_roots(graph: &'g Dependencies, roots: Vec<TaskId>) -> Self {
        let reads = graph.arrays.iter().map(|it| it.readers.len() + usize::from(it.is_yielded));
        let mut order = Self {
            graph,
            tasks: Vec::new(),
            states: vec![State::Waiting; graph.tasks.len()],
            missing: graph.tasks.iter().map(|task| task.needs.len()).collect(),
            unread: reads.collect(),
            live_bytes: 0,
            peak_bytes: 0,
        };
        for root in roots.into_iter().chain(0..graph.tasks.len()) {
            order.demand(root);
        }
        order
    }

    fn demand(&mut self, root: TaskId) {
        let graph = self.graph;
        let frame = |id: TaskId| (id, graph.tasks[id].needs.iter(), rivals(graph, id));
        let mut stack = Vec::from_iter((self.states[root] == State::Waiting).then(|| frame(root)));
        while let Some((id, needs, rivals)) = stack.last_mut() {
            let id = *id;
            self.states[id] = State::Wanted;
            let need = needs.find(|&&need| self.states[need] != State::Done).copied();
            match need.or_else(|| rivals.find(|&rival| self.can_go_first(rival))) {
                Some(first) => stack.push(frame(first)),
                None => {
                    stack.pop();
                    self.run_with_followers(id);
                }
            }
        }
    }

    /// Whether a task has yet to run, and is known to need none of those that are wanted.
    fn can_go_first(&self, id: TaskId) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![id]);
        while let Some(next) = pending.pop() {
            match self.states[next] {
                State::Wanted => return false,
                State::Waiting if seen.len() == SEARCH_LIMIT => return false,
                State::Waiting if seen.insert(next) => {
                    pending.extend(&self.graph.tasks[next].needs)
                }
                _ => {}
            }
        }
        self.states[id] == State::Waiting
    }

    fn run_with_followers(&mut self, id: TaskId) {
        let mut followers = Vec::new();
        self.run(id, &mut followers);
        while let Some(follower) = followers.pop() {
            if self.is_worth_running_now(follower) {
                self.run(follower, &mut followers);
            }
        }
    }

    /// Appends a task to the order, and notes the tasks that may now be worth running.
    fn run(&mut self, id: TaskId, followers: &mut Vec<TaskId>) {
        let (task, arrays) = (&self.graph.tasks[id], &self.graph.arrays);
        self.tasks.push(id);
        self.states[id] = State::Done;
        self.live_bytes += self.bytes(&task.writes, |_| true);
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
        for &array in &task.reads {
            self.unread[array] -= 1;
            if self.unread[array] == 1 {
                followers.extend(&arrays[array].readers);
            }
        }
        self.live_bytes -= self.bytes(&task.reads, |unread| unread == 0);
        self.live_bytes -= self.bytes(&task.writes, |unread| unread == 0);
        for &user in task.enables.iter().rev() {
            self.missing[user] -= 1;
            followers.extend((self.missing[user] == 0).then_some(user));
        }
    }

    fn is_worth_running_now(&self, id: TaskId) -> bool {
        let task = &self.graph.tasks[id];
        if self.states[id] != State::Waiting
            || self.missing[id] > 0
            || task.hint == Schedule::Latest
        {
            return false;
        }
        let frees = self.bytes(&task.reads, |unread| unread == 1);
        frees >= self.bytes(&task.writes, |_| true)
            && rivals(self.graph, id).all(|rival| self.states[rival] == State::Done)
    }

    /// The size of those of `arrays` whose number of remaining readers passes `test`.
    fn bytes(&self, arrays: &[usize], test: impl Fn(usize) -> bool) -> u128 {
        let chosen = arrays.iter().filter(|&&array| test(self.unread[array]));
        chosen.map(|&array| self.graph.arrays[array].bytes as u128).sum()
    }
}

/// The other readers of what a task wants to overwrite.
fn rivals(graph: &Dependencies, id: TaskId) -> impl Iterator<Item = TaskId> {
    let readers = |&array: &usize| graph.arrays[array].readers.iter().take(SEARCH_LIMIT).copied();
    graph.tasks[id].clobbers.iter().flat_map(readers).filter(move |&reader| reader != id)
}
