//! Gives each fusion a `schedule`, and the workspace that this needs as one more result.
//!
//! A fusion that states a schedule keeps it, if it is legal. The pass runs again on buffers, for the
//! kernels that were made or moved since.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::analysis::fingerprint::Fingerprint;
use super::analysis::placement;
use super::analysis::storage::{host_ops, is_control_flow};
use super::rewrite::edit::{rebuild, types_of};
use crate::codegen::graph::scalarize::Computation;
use crate::codegen::schedule::cpu::Goal;
use crate::codegen::schedule::target::Settings;
use crate::codegen::schedule::{cpu, gpu, print};
use crate::ir::buffers::{SCHEDULE, is_workspace};
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Cursor, Entry, Op, Opcode, Type};
use crate::types::{ElementType, Result, Shape, invalid};

/// On the module: takes the candidate of this rank, or else the last, in the place of the best.
const CANDIDATE: &str = "loom.candidate";

/// On the module: the schedules of its fusions, in their order. An empty one is left to the pass.
/// This is how a program that is not fused yet states them.
const STATED: &str = "loom.schedules";

/// What a schedule depends on, besides its fusion.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Cpu(Goal),
    Gpu(gpu::Site),
}

pub fn run(module: Op) -> Result<()> {
    let (settings, ops) = (Settings::of(module)?, host_ops(Entry::of(module)?.function));
    let rank = module.attribute(CANDIDATE).and_then(Attr::as_i64).unwrap_or(0) as usize;
    let inner = ops.iter().filter(|op| op.is(Opcode::Persistent)).flat_map(|&op| host_ops(op));
    let all = ops.iter().copied().chain(inner);
    let fusions = all.filter(|op| op.is(Opcode::Fusion) || op.is(Opcode::Kernel)).collect_vec();
    hand_out_stated(module, &fusions)?;

    let mut known = FxHashMap::default();
    for &op in &fusions {
        let is_stated = op.attribute(SCHEDULE).is_some();
        if is_stated && op.is(Opcode::Kernel) {
            continue;
        }
        let place = match placement::device(op, &settings) {
            Some(gpu) => Place::Gpu(placement::site(op, gpu, &settings)?),
            None => Place::Cpu(goal(op, fusions.len(), &settings)),
        };
        let key = (Fingerprint::of(op), place);
        if !known.contains_key(&key) {
            let chosen = if is_stated {
                check(op, place, &settings)
            } else {
                choose(op, place, rank, &settings)
            };
            known.insert(key.clone(), chosen.map_err(|error| op.blame(error))?);
        }
        let (text, workspace_bytes) = &known[&key];
        op.set_attribute(SCHEDULE, Attr::string(op.context(), text));
        set_workspace(op, *workspace_bytes)?;
    }
    Ok(())
}

fn hand_out_stated(module: Op, fusions: &[Op]) -> Result<()> {
    let Some(stated) = module.attribute(STATED) else { return Ok(()) };
    let stated = stated.as_array().filter(|all| all.len() == fusions.len()).ok_or_else(|| {
        invalid!("`{STATED}` must list a schedule for each of {} fusions", fusions.len())
    })?;
    for (op, schedule) in fusions.iter().zip(stated).filter(|(_, it)| it.as_str() != Some("")) {
        op.set_attribute(SCHEDULE, schedule);
    }
    module.remove_attribute(STATED);
    Ok(())
}

fn goal(op: Op, fusions: usize, settings: &Settings) -> Goal {
    match fusions {
        _ if !settings.optimize => Goal::Plain,
        _ if op.ancestors().any(is_control_flow) => Goal::Fast,
        1 if settings.frugal => Goal::Frugal,
        1 => Goal::Fast,
        _ => Goal::FastOnce,
    }
}

/// The text of a schedule, and the bytes of workspace that the fusion must have for it. A GPU's
/// kernels find theirs in the scratch memory of the program.
type Choice = (String, usize);

fn choose(op: Op, place: Place, rank: usize, settings: &Settings) -> Result<Choice> {
    let (graph, computation) = Computation::read(op)?;
    match (place, settings.gpu) {
        (Place::Gpu(site), Some(gpu)) => {
            let candidates =
                gpu::Scheduler::new(graph, (gpu, settings), site).candidates(&computation)?;
            Ok((print(&candidates[rank.min(candidates.len() - 1)]), 0))
        }
        (Place::Cpu(goal), _) => {
            let mut scheduler = cpu::Scheduler::new(graph, settings);
            let candidates = scheduler.candidates(&computation, goal);
            let schedule = &candidates[rank.min(candidates.len() - 1)];
            Ok((print(schedule), scheduler.plan(&computation, schedule)?.workspace_bytes))
        }
        (Place::Gpu(_), None) => unreachable!("it is placed on a GPU"),
    }
}

fn check(op: Op, place: Place, settings: &Settings) -> Result<Choice> {
    let bytes = match settings.gpu.filter(|_| matches!(place, Place::Gpu(_))) {
        Some(gpu) => placement::gpu_plan(op, gpu, settings).map(|_| 0)?,
        None => placement::cpu_plan(op, settings)?.workspace_bytes,
    };
    Ok((placement::schedule(op)?, bytes))
}

fn set_workspace(op: Op, bytes: usize) -> Result<()> {
    let end = op.region(0).terminator().ok_or_else(|| op.blame(invalid!("it yields nothing")))?;
    let mut yielded = end.operands();
    let old = yielded.pop_if(|&mut last| is_workspace(last));
    if old.is_none() && bytes == 0 {
        return Ok(());
    }
    let OpKind::Fusion(mut fusion) = OpKind::of(op)? else {
        return Err(op.blame(invalid!("a kernel on buffers cannot be given a workspace")));
    };
    let (context, count) = (op.context(), yielded.len());
    if bytes > 0 {
        let ty = Type::tensor(
            context,
            &Shape::new(ElementType::I8, [bytes.min(i64::MAX as usize) as i64]),
        );
        yielded.push(Cursor::before(end).op_typed(OpKind::Empty, &[], &[ty], &[]).result(0));
    }
    end.set_operands(&yielded);
    old.and_then(|old| old.producer()).into_iter().for_each(Op::erase);
    fusion.updates.resize(yielded.len(), None);
    let updates =
        fusion.updates.iter().map(|operand| operand.map_or(-1, |at| at as i64)).collect_vec();

    let new = rebuild(op, &op.operands(), &types_of(&yielded));
    new.set_attribute("updates", Attr::i64s(context, &updates));
    (0..count).for_each(|at| op.result(at).replace_uses_with(new.result(at)));
    op.erase();
    Ok(())
}
