//! The ops of one block as a graph of tasks and the arrays that they read.
//!
//! Constants are left out, and a reshape counts as another name for its operand.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::ops::{CustomCall, OpKind, Schedule};
use crate::ir::{Block, Op, Opcode, Value};
use crate::passes::analysis::storage::{self, TINY_BYTES, host_ops, is_control_flow, unreshaped};
use crate::types::Result;

pub type TaskId = usize;
pub type ArrayId = usize;

pub struct Task {
    pub op: Op,
    pub hint: Schedule,
    /// The tasks that must run first, and those that must wait for this one.
    pub needs: Vec<TaskId>,
    pub enables: Vec<TaskId>,
    pub reads: Vec<ArrayId>,
    pub writes: Vec<ArrayId>,
    /// The arrays that must be copied unless all their other readers have run.
    pub clobbers: Vec<ArrayId>,
}

#[derive(Default)]
pub struct Array {
    /// The memory that is held while it lives: none if it comes from outside the block.
    pub bytes: usize,
    pub readers: Vec<TaskId>,
    pub is_yielded: bool,
}

#[derive(Default)]
pub struct Dependencies {
    /// In the order of the source.
    pub tasks: Vec<Task>,
    pub arrays: Vec<Array>,
    /// The tasks that compute what the block yields.
    pub goals: Vec<TaskId>,
    task_ids: FxHashMap<Op, TaskId>,
    array_ids: FxHashMap<Value, ArrayId>,
}

impl Dependencies {
    pub fn new(block: Block, heirs: &[(Value, Value)]) -> Result<Self> {
        let mut graph = Self::default();
        let mut last_effect = None;
        let terminator = block.terminator();
        for op in block.ops().into_iter().filter(|&op| Some(op) != terminator && !is_constant(op)) {
            let id = graph.tasks.len();
            let after = if has_effect(op)? { last_effect.replace(id) } else { None };
            graph.add(op, after)?;
        }
        for value in block.yielded() {
            graph.goals.extend(graph.producer(value));
            let array = graph.array(value);
            graph.arrays[array].is_yielded = true;
        }
        for &(argument, heir) in heirs {
            if let Some(task) = graph.producer(unreshaped(heir)) {
                graph.clobber(task, argument);
            }
        }
        Ok(graph)
    }

    fn add(&mut self, op: Op, after: Option<TaskId>) -> Result<()> {
        let (id, inputs) = (self.tasks.len(), inputs(op));
        let producers = inputs.iter().filter_map(|&value| self.producer(value));
        let needs = producers.chain(after).sorted().dedup().collect_vec();
        let reads = inputs.iter().map(|&value| self.array(value)).unique().collect_vec();
        needs.iter().for_each(|&task| self.tasks[task].enables.push(id));
        reads.iter().for_each(|&array| self.arrays[array].readers.push(id));

        let mut writes = Vec::new();
        if op.is(Opcode::Reshape) {
            self.array_ids.insert(op.result(0), reads[0]);
        } else {
            for result in op.results() {
                let array = self.array(result);
                self.arrays[array].bytes = storage::bytes(result);
                writes.push(array);
            }
        }
        let hint = custom_call(op)?.map_or(Schedule::None, |call| call.schedule);
        let (enables, clobbers) = (Vec::new(), Vec::new());
        self.tasks.push(Task { op, hint, needs, enables, reads, writes, clobbers });
        self.task_ids.insert(op, id);
        for pair in storage::updates(op)? {
            self.clobber(id, op.operand(pair.operand));
        }
        Ok(())
    }

    fn clobber(&mut self, task: TaskId, value: Value) {
        if storage::bytes(value) > TINY_BYTES && !value.producer().is_some_and(is_constant) {
            let array = self.array(value);
            self.tasks[task].clobbers.push(array);
        }
    }

    fn producer(&self, value: Value) -> Option<TaskId> {
        self.task_ids.get(&value.producer()?).copied()
    }

    fn array(&mut self, value: Value) -> ArrayId {
        *self.array_ids.entry(value).or_insert_with(|| {
            self.arrays.push(Array::default());
            self.arrays.len() - 1
        })
    }
}

/// The operands of `op`, and what its regions capture.
pub fn inputs(op: Op) -> Vec<Value> {
    let captures = if is_control_flow(op) { op.captures() } else { Vec::new() };
    [op.operands(), captures].concat()
}

pub fn is_constant(op: Op) -> bool {
    op.is(Opcode::Constant)
}

fn custom_call(op: Op) -> Result<Option<Box<CustomCall>>> {
    if !op.is(Opcode::CustomCall) {
        return Ok(None);
    }
    let OpKind::CustomCall(call) = OpKind::of(op)? else { unreachable!() };
    Ok(Some(call))
}

fn has_effect(op: Op) -> Result<bool> {
    for op in if is_control_flow(op) { host_ops(op) } else { vec![op] } {
        if custom_call(op)?.is_some_and(|call| call.has_side_effect) {
            return Ok(true);
        }
    }
    Ok(false)
}
