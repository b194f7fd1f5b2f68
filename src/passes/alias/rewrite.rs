//! Writes the entry anew, with a buffer for each class and the copies that are left.
//!
//! The new entry takes a buffer for each argument and then for each result. A temporary is
//! allocated in the innermost block that holds all its uses, so it is dead outside that block.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::classes::{Class, Classes};
use super::dataflow::{Dataflow, Home, Region, Step};
use super::lifetimes::{Node, Scope};
use super::rings::Rings;
use crate::ir::buffers::{Buffers, Call, TRIPS, view};
use crate::ir::{Attr, Block, Cursor, Entry, Location, Op, Opcode, Type, Value};
use crate::types::Result;

pub fn to_buffers(
    entry: Entry,
    dataflow: &Dataflow,
    classes: &Classes,
    rings: &Rings,
) -> Result<()> {
    let (function, context) = (entry.function, entry.function.context());
    let parameters = [entry.body.arguments(), entry.body.yielded()].concat().into_iter();
    let as_buffer = |ty: Type| ty.shape().map_or(ty, |shape| Type::memref(context, &shape));
    let types = parameters.map(|value| as_buffer(value.ty())).collect_vec();
    let body = Block::new(&types, function.location());

    let mut writer = Writer {
        dataflow,
        classes,
        rings,
        blocks: FxHashMap::from_iter([(0, body)]),
        buffers: FxHashMap::default(),
        cursor: Cursor::at_end(body, function.location()),
    };
    writer.steps(&dataflow.steps)?;
    writer.cursor.create("func.return", &[], &[], &[], &[]);

    let attributes = [
        ("sym_name", function.attribute("sym_name").expect("a function has a name")),
        ("function_type", Attr::of_type(Type::function(context, &types, &[]))),
        (Entry::SIGNATURE, Attr::of_type(entry.signature())),
    ];
    let rewritten = Cursor::before(function).create("func.func", &[], &[], &attributes, &[body]);
    if let Some(host_inputs) = function.attribute(Entry::HOST_INPUTS) {
        rewritten.set_attribute(Entry::HOST_INPUTS, host_inputs);
    }
    function.erase();
    Ok(())
}

struct Writer<'p> {
    dataflow: &'p Dataflow,
    classes: &'p Classes<'p>,
    rings: &'p Rings,
    blocks: FxHashMap<Scope, Block>,
    buffers: FxHashMap<Class, Value>,
    cursor: Cursor,
}

impl Writer<'_> {
    fn steps(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            match *step {
                Step::Copy(id) => {
                    let copy = &self.dataflow.copies[id];
                    let moves = self.classes.of(copy.from) != self.classes.of(copy.to);
                    if moves && !self.rings.replaces(id) && !self.is_empty(copy.to) {
                        self.locate(copy.location);
                        let ends = [self.storage(copy.from), self.storage(copy.to)];
                        self.cursor.create("loom.copy", &ends, &[], &[], &[]);
                    }
                }
                Step::Run { op, ref ins, ref outs } => self.run(op, ins, outs)?,
                Step::Loop { op, ref condition, predicate, ref body } => {
                    self.repeat(op, condition, predicate, body)?;
                }
                Step::Switch { op, index, ref branches } => {
                    self.locate(op.location());
                    let index = self.buffer(index);
                    let blocks: Vec<_> = branches
                        .iter()
                        .map(|branch| self.region(branch, &[], None))
                        .try_collect()?;
                    self.cursor.create("loom.switch", &[index], &[], &[], &blocks);
                }
            }
        }
        Ok(())
    }

    fn run(&mut self, op: Op, ins: &[Option<Node>], outs: &[Option<Node>]) -> Result<()> {
        let is_kernel = op.is(Opcode::Fusion);
        if is_kernel && outs.iter().flatten().all(|&node| self.is_empty(node)) {
            return Ok(());
        }
        self.locate(op.location());
        let mut buffers = |nodes: &[Option<Node>], values: Vec<Value>| {
            let buffer = |(node, value): (&Option<Node>, Value)| match *node {
                Some(node) => self.buffer(node),
                None => self.cursor.value("stablehlo.create_token", &[], value.ty(), &[]),
            };
            nodes.iter().zip(values).map(buffer).collect()
        };
        let buffers =
            Buffers { ins: buffers(ins, op.operands()), outs: buffers(outs, op.results()) };
        if is_kernel {
            let attributes = op.attributes();
            let attributes = attributes.iter().map(|(name, value)| (name.as_str(), *value));
            buffers.create(self.cursor, "loom.kernel", &attributes.collect_vec(), &op.regions());
        } else {
            Call::from_custom_call(op, buffers)?.create(self.cursor);
        }
        Ok(())
    }

    fn repeat(&mut self, op: Op, condition: &Region, predicate: Node, body: &Region) -> Result<()> {
        self.locate(op.location());
        let rings = self.rings.of_loop(body.scope);
        let members = rings.concat();
        for ring in rings {
            let spare = self.cursor.value("loom.alloc", &[], self.ty(ring[0]), &[]);
            self.buffers.insert(self.classes.of(ring[0]), spare);
        }
        let operands = members.iter().map(|&node| self.buffer(node)).collect_vec();
        let regions = [
            self.region(condition, &members, Some(predicate))?,
            self.region(body, &members, None)?,
        ];
        let sizes = rings.iter().map(|ring| ring.len() as i64).collect_vec();
        let mut attributes = vec![("rings", Attr::i64s(op.context(), &sizes))];
        attributes.extend(op.attribute(TRIPS).map(|trips| (TRIPS, trips)));
        self.cursor.create("loom.loop", &operands, &[], &attributes, &regions);
        Ok(())
    }

    /// A block whose arguments stand for the buffers of the `rotating` nodes.
    fn region(
        &mut self,
        region: &Region,
        rotating: &[Node],
        yielded: Option<Node>,
    ) -> Result<Block> {
        let (outside, types) = (self.cursor, rotating.iter().map(|&node| self.ty(node)));
        let block = Block::new(&types.collect_vec(), outside.location());
        let classes = rotating.iter().map(|&node| self.classes.of(node));
        let shadowed = classes.clone().map(|class| (class, self.buffers[&class])).collect_vec();
        self.buffers.extend(classes.zip(block.arguments()));
        self.blocks.insert(region.scope, block);
        self.cursor = Cursor::at_end(block, outside.location());

        self.steps(&region.steps)?;
        let yielded = yielded.map(|node| self.buffer(node));
        self.cursor.create("loom.yield", yielded.as_slice(), &[], &[], &[]);

        self.buffers.extend(shadowed);
        self.cursor = outside;
        Ok(block)
    }

    /// The buffer of a node's class, in the shape of the first node that needed it.
    fn storage(&mut self, node: Node) -> Value {
        let (class, ty) = (self.classes.of(node), self.ty(node));
        *self.buffers.entry(class).or_insert_with(|| {
            // The op that is being written is not in its block yet, so this goes before it.
            let block = self.blocks[&self.classes.scope(class)];
            let cursor = Cursor::at_end(block, self.cursor.location());
            match self.classes.home(class) {
                Some(Home::Parameter(position)) => self.blocks[&0].argument(position),
                Some(Home::Constant(op)) => {
                    let value = op.attribute("value").expect("a constant has a value");
                    let ty = Type::memref(op.context(), &op.result(0).shape());
                    cursor.value("loom.data", &[], ty, &[("value", value)])
                }
                None => cursor.value("loom.alloc", &[], ty, &[]),
            }
        })
    }

    fn buffer(&mut self, node: Node) -> Value {
        let (storage, ty) = (self.storage(node), self.ty(node));
        if storage.ty() == ty { storage } else { view(self.cursor, storage, 0, ty) }
    }

    fn ty(&self, node: Node) -> Type {
        Type::memref(self.cursor.context(), &self.dataflow.shapes[node])
    }

    fn is_empty(&self, node: Node) -> bool {
        self.dataflow.shapes[node].count() == 0
    }

    fn locate(&mut self, location: Location) {
        self.cursor = self.cursor.located(location);
    }
}
