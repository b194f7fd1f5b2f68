//! `interpreter.run_parallel`: a grid of functions, each compiled as a program of its own.
//!
//! The op's operands and results are those of its functions, one process after the other.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::client::{Client, CompileOptions};
use crate::frontend::Module;
use crate::ir::ops::{self, ApiVersion, OpKind, Transfer};
use crate::ir::{Attr, Cursor, Op, Opcode};
use crate::runtime::collective::{self, Process};
use crate::runtime::{
    Buffer, Channel, CustomCall, Executable, ExecuteOptions, Handler, HostHooks, HostQueue,
};
use crate::types::{HostArray, Result, invalid};

/// One such op, with its functions as names or as executables.
pub struct ParallelRun<Function> {
    replicas: usize,
    partitions: usize,
    processes: Vec<Function>,
    /// Their results fill the infeed queue, which all processes share.
    infeed: Vec<Function>,
}

/// Replaces each such op by a custom call that holds its position in the result.
pub fn extract(module: Op) -> Result<Vec<ParallelRun<String>>> {
    let mut runs = Vec::new();
    for op in module.nested().into_iter().filter(|op| op.is(Opcode::RunParallel)) {
        let index = Attr::i64(op.context(), runs.len() as i64);
        runs.push(ParallelRun::of(op).map_err(|error| op.blame(error))?);
        let call = ops::CustomCall {
            target: "hloom.run_parallel".into(),
            has_side_effect: true,
            api_version: ApiVersion::TypedFfi,
            backend_config: Some(Attr::dictionary(op.context(), &[("index", index)])),
            ..ops::CustomCall::default()
        };
        become_kind(op, OpKind::CustomCall(Box::new(call)));
    }
    if !runs.is_empty() {
        module.nested().into_iter().for_each(bypass_host);
    }
    Ok(runs)
}

/// A grid has no host, so a transfer to or from it is one between the processes that use its channel.
fn bypass_host(op: Op) {
    let direct = |channel| Transfer {
        channel: ops::Channel { kind: ops::Channel::BETWEEN_DEVICES, ..channel },
        is_host_transfer: false,
        pairs: vec![],
    };
    match OpKind::of(op) {
        Ok(OpKind::Send(Transfer { is_host_transfer: true, channel, .. })) => {
            become_kind(op, OpKind::Send(direct(channel)));
        }
        Ok(OpKind::Recv(Transfer { is_host_transfer: true, channel, .. })) => {
            become_kind(op, OpKind::Recv(direct(channel)));
        }
        _ => {}
    }
}

fn become_kind(op: Op, kind: OpKind) {
    op.replace_with(
        &Cursor::before(op).op_typed(kind, &op.operands(), &op.result_types(), &[]).results(),
    );
}

impl ParallelRun<String> {
    fn of(op: Op) -> Result<Self> {
        let list = |attribute: Option<Attr>| attribute.and_then(Attr::as_array).unwrap_or_default();
        let name = |function: Attr| {
            function
                .as_symbol()
                .map(String::from)
                .ok_or_else(|| invalid!("{function} names no function"))
        };
        let rows =
            list(op.attribute("programs")).into_iter().map(|row| list(Some(row))).collect_vec();
        let Ok(partitions @ 1..) = rows.iter().map(Vec::len).all_equal_value() else {
            return Err(invalid!("`programs` must have rows of functions, all of one length"));
        };
        Ok(Self {
            replicas: rows.len(),
            partitions,
            processes: rows.into_iter().flatten().map(name).try_collect()?,
            infeed: list(op.attribute("infeed")).into_iter().map(name).try_collect()?,
        })
    }

    pub fn compile(
        &self,
        client: &Client,
        module: &Module,
        options: &CompileOptions,
    ) -> Result<ParallelRun<Executable>> {
        let Self { replicas, partitions, .. } = *self;
        let compile = |names: &[String], options: CompileOptions| -> Result<Vec<Executable>> {
            let mut compiled = BTreeMap::new();
            for name in names.iter().unique() {
                compiled.insert(name, client.compile_with(module, &options.clone().entry(name))?);
            }
            Ok(names.iter().map(|name| compiled[name].clone()).collect())
        };
        let processes = compile(&self.processes, options.clone().grid(replicas, partitions))?;
        Ok(ParallelRun {
            replicas,
            partitions,
            processes,
            infeed: compile(&self.infeed, options.clone())?,
        })
    }
}

impl ParallelRun<Executable> {
    pub fn into_handler(self, options: &ExecuteOptions) -> Handler {
        let options = options.clone();
        Arc::new(move |call| self.run(call, &options))
    }

    fn run(&self, call: &CustomCall<'_>, options: &ExecuteOptions) -> Result<()> {
        let options = options.clone().hooks(self.feeds()?).in_trial(call.state().trial.clone());
        let mut next_operand = 0..;
        let mut processes = Vec::new();
        for executable in &self.processes {
            let operands =
                next_operand.by_ref().take(executable.signature().argument_leaves().len());
            let upload = |index| operand(call, index, executable).map(Buffer::donate);
            let arguments = operands.map(upload).try_collect()?;
            processes.push(Process { executable, arguments, options: options.clone() });
        }
        if next_operand.start != call.operand_count() {
            return Err(invalid!(
                "the functions take {} operands, not {}",
                next_operand.start,
                call.operand_count()
            ));
        }
        let outputs = collective::execute(processes, self.partitions)?;

        let results = outputs.into_iter().flatten().collect_vec();
        if results.len() != call.result_count() {
            return Err(invalid!(
                "the functions give {} results, not {}",
                results.len(),
                call.result_count()
            ));
        }
        for (index, result) in
            results.iter().enumerate().filter(|&(index, _)| !call.result_is_token(index))
        {
            if result.shape() != call.result_shape(index)? {
                return Err(invalid!(
                    "result {index} is {}, not {}",
                    result.shape(),
                    call.result_shape(index)?
                ));
            }
            call.result_bytes(index)?.copy_from_slice(result.to_host()?.as_bytes());
        }
        Ok(())
    }

    /// The infeed is closed once it is filled, so that reading too much fails and does not wait.
    fn feeds(&self) -> Result<HostHooks> {
        let (infeed, outfeed) = (HostQueue::default(), HostQueue::default());
        for source in &self.infeed {
            source.run(&[])?.into_iter().try_for_each(|array| infeed.push(array))?;
        }
        infeed.close();
        Ok((0..self.replicas).fold(HostHooks::default(), |hooks, replica| {
            hooks.receive_from(replica, Channel::Infeed, &infeed).send_to(
                replica,
                Channel::Outfeed,
                &outfeed,
            )
        }))
    }
}

fn operand(call: &CustomCall<'_>, index: usize, executable: &Executable) -> Result<Buffer> {
    if call.operand_is_token(index) {
        return executable.device().token();
    }
    executable.device().upload(&HostArray::from_bytes(
        call.operand_shape(index)?.clone(),
        call.operand_bytes(index)?,
    )?)
}
