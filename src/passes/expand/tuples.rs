//! Replaces every tuple by its leaves, depth first.
//!
//! The entry and each custom call keep their original type in `loom.signature`, since those who
//! stand on the other side still see the trees.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::ops::{CustomCall, OpKind, OutputAlias};
use crate::ir::{Attr, Block, Entry, Op, Type, Value};
use crate::passes::rewrite::edit::{leaf_types, rebuild, rebuild_call, types_of};
use crate::types::{Result, invalid};

pub fn flatten(entry: Op) -> Result<()> {
    let (context, body) = (entry.context(), entry.region(0));
    let (inputs, results) = (types_of(&body.arguments()), types_of(&body.yielded()));
    entry.set_attribute(Entry::SIGNATURE, signature(entry, &inputs, &results)?);
    let flat = Type::function(context, &leaf_types(&inputs), &leaf_types(&results));
    entry.set_attribute("function_type", Attr::of_type(flat));
    flatten_donation(entry, &inputs, &results);

    let mut flattener = Flattener::default();
    flattener.flatten_arguments(body, entry);
    for op in entry.nested() {
        flattener.flatten(op).map_err(|error| op.blame(error))?;
    }
    flattener.replaced.into_iter().rev().for_each(Op::erase);
    for (block, count) in flattener.replaced_arguments {
        (0..count).rev().for_each(|position| block.erase_argument(position));
    }
    Ok(())
}

/// The `loom.signature` of an entry or a call that has these types. The runtime sizes buffers by
/// it, so one that the source states may only nest the arrays, or order their axes, in another way.
pub fn signature(op: Op, inputs: &[Type], results: &[Type]) -> Result<Attr> {
    let own = Type::function(op.context(), inputs, results);
    let Some(stated) = op.attribute(Entry::SIGNATURE) else { return Ok(Attr::of_type(own)) };
    let stored = |leaf: Type| {
        let element = leaf.element().or_else(|| Some(leaf.quantization()?.storage));
        (leaf.is_token(), element, leaf.dims().map(|dims| dims.into_iter().sorted().collect_vec()))
    };
    let all = |trees: &[Type]| leaf_types(trees).into_iter().map(stored).collect_vec();
    match stated.as_type().and_then(Type::signature) {
        Some((takes, gives)) if all(&takes) == all(inputs) && all(&gives) == all(results) => {
            Ok(stated)
        }
        _ => Err(op.blame(invalid!("`{}` is {stated}, but the type is {own}", Entry::SIGNATURE))),
    }
}

#[derive(Default)]
struct Flattener {
    leaves: FxHashMap<Value, Vec<Value>>,
    /// Ops that give tuples, to be erased once nothing uses them.
    replaced: Vec<Op>,
    /// Blocks, and how many of their first arguments are to be erased likewise.
    replaced_arguments: Vec<(Block, usize)>,
}

impl Flattener {
    fn flatten(&mut self, op: Op) -> Result<()> {
        for region in op.regions() {
            self.flatten_arguments(region, op);
        }
        let (operands, results) = (op.operands(), op.results());
        if !operands.iter().chain(&results).any(|&value| is_tuple(value)) {
            return Ok(());
        }
        let leaves: Vec<Value> = operands.iter().flat_map(|&value| self.leaves_of(value)).collect();
        let types = leaf_types(&op.result_types());
        let flat = match OpKind::of(op)? {
            OpKind::Tuple => leaves,
            OpKind::GetTupleElement { index } => {
                leaves[leaf_offset(&[operands[0].ty()], &[0, index])..].to_vec()
            }
            OpKind::CustomCall(call) => {
                let (inputs, outputs) = (types_of(&operands), op.result_types());
                let aliases = flatten_aliases(&call.aliases, &inputs, &outputs);
                let flat = rebuild_call(op, CustomCall { aliases, ..*call }, &leaves, &types);
                let signature = Type::function(op.context(), &inputs, &outputs);
                flat.set_attribute(Entry::SIGNATURE, Attr::of_type(signature));
                flat.results()
            }
            _ => rebuild(op, &leaves, &types).results(),
        };
        self.bind(&results, flat);
        self.replaced.push(op);
        Ok(())
    }

    fn flatten_arguments(&mut self, block: Block, owner: Op) {
        let arguments = block.arguments();
        if arguments.iter().any(|&argument| is_tuple(argument)) {
            let types = leaf_types(&types_of(&arguments));
            let flat = types.into_iter().map(|ty| block.add_argument(ty, owner.location()));
            self.bind(&arguments, flat.collect());
            self.replaced_arguments.push((block, arguments.len()));
        }
    }

    fn leaves_of(&self, value: Value) -> Vec<Value> {
        self.leaves.get(&value).cloned().unwrap_or_else(|| vec![value])
    }

    /// Deals `leaves` out to `trees`, in order.
    fn bind(&mut self, trees: &[Value], leaves: Vec<Value>) {
        let mut leaves = leaves.into_iter();
        for &tree in trees {
            let own: Vec<Value> = leaves.by_ref().take(leaf_types(&[tree.ty()]).len()).collect();
            if is_tuple(tree) {
                self.leaves.insert(tree, own);
            } else {
                tree.replace_uses_with(own[0]);
            }
        }
    }
}

/// Gives each leaf of an argument the argument's attributes. The leaves of one that may become a
/// result may become the leaves of that result.
fn flatten_donation(entry: Op, inputs: &[Type], results: &[Type]) {
    if inputs.iter().chain(results).all(|ty| ty.tuple_members().is_none()) {
        return;
    }
    entry.remove_attribute("res_attrs");
    let Some(dictionaries) = entry.attribute("arg_attrs").and_then(Attr::as_array) else { return };
    let context = entry.context();
    let mut flat = Vec::new();
    for (&input, dictionary) in inputs.iter().zip(dictionaries) {
        for leaf in 0..leaf_types(&[input]).len() {
            let mut entries = dictionary.as_dictionary().unwrap_or_default();
            for (name, value) in &mut entries {
                let result = value.as_i64().and_then(|result| usize::try_from(result).ok());
                if let ("tf.aliasing_output", Some(result)) = (name.as_str(), result) {
                    let first = leaf_offset(results, &[result.min(results.len())]);
                    *value = Attr::i32(context, (first + leaf) as i32);
                }
            }
            flat.push(Attr::dictionary(context, &entries));
        }
    }
    entry.set_attribute("arg_attrs", Attr::array(context, &flat));
}

/// One alias for each pair of leaves.
fn flatten_aliases(aliases: &[OutputAlias], inputs: &[Type], outputs: &[Type]) -> Vec<OutputAlias> {
    let has_one_leaf = leaf_types(outputs).len() == 1;
    let mut flat = Vec::new();
    for alias in aliases {
        let operand_path = [&[alias.operand], &alias.operand_path[..]].concat();
        let sole_output: &[usize] = if outputs.len() == 1 { &[0] } else { &[] };
        let operand = leaf_offset(inputs, &operand_path);
        let output = leaf_offset(outputs, &[sole_output, &alias.output_path].concat());
        let member =
            |ty: Type, &position: &usize| ty.tuple_members().map_or(ty, |all| all[position]);
        let shared = alias.operand_path.iter().fold(inputs[alias.operand], member);
        flat.extend((0..leaf_types(&[shared]).len()).map(|leaf| OutputAlias {
            output_path: if has_one_leaf { vec![] } else { vec![output + leaf] },
            operand: operand + leaf,
            operand_path: vec![],
        }));
    }
    flat
}

/// How many leaves of `trees` come before the subtree at `path`.
fn leaf_offset(trees: &[Type], path: &[usize]) -> usize {
    let Some((&position, rest)) = path.split_first() else { return 0 };
    let members = trees.get(position).and_then(|tree| tree.tuple_members()).unwrap_or_default();
    leaf_types(&trees[..position]).len() + leaf_offset(&members, rest)
}

fn is_tuple(value: Value) -> bool {
    value.ty().tuple_members().is_some()
}
