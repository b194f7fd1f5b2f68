//! Imports HLO text: what JAX prints, and XLA's dumps of modules that it has optimised.
//!
//! Each computation becomes a function on the leaves of its tuples, and each region, fusion or
//! call becomes a call of that function. So nothing here recurses over the program, and `expand`
//! alone decides how much inlining is too much. Arrays are logical: layouts are read only where
//! they change a value.

mod attributes;
mod custom_call;
mod dot;
mod entry;
mod groups;
mod instruction;
mod kinds;
mod shape;
mod shardings;
mod syntax;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::instruction::{Operand, Site, types};
use self::shardings::Shardings;
use self::syntax::{Computation, Header};
use super::scanner::Scanner;
use crate::ir::ops::{OpKind, list};
use crate::ir::{Attr, Block, Context, Cursor, Location, Op, OwnedModule, Type, Value};
use crate::types::{Result, SourceLocation, invalid};

/// Whether `text` is meant as HLO rather than as MLIR.
pub fn is_hlo(text: &str) -> bool {
    let mut scanner = Scanner::new(text, "");
    scanner.eat_keyword("HloModule") || scanner.eat_keyword("ENTRY")
}

pub fn import(text: &str, file: &str) -> Result<OwnedModule> {
    let scanner = &mut Scanner::new(text, file);
    let header = Header::read(scanner)?;
    let mut computations = vec![Computation::read(scanner)?];
    while !scanner.is_at_end() {
        computations.push(Computation::read(scanner)?);
    }
    let entry = match computations.iter().positions(|one| one.is_entry).collect_vec()[..] {
        [] => computations.len() - 1,
        [entry] => entry,
        [_, second, ..] => {
            return Err(computations[second]
                .start
                .blame(invalid!("the module has a second ENTRY")));
        }
    };

    let program = OwnedModule::empty();
    let module = program.module();
    describe_module(module, &header)?;
    let shardings = Shardings::of(module, &header, &computations[entry])?;
    let mut functions = Functions { shardings, named: FxHashMap::default() };
    for (position, computation) in computations.iter().enumerate() {
        let blame = |error| computation.start.blame(error);
        // `$` is in no name of HLO's.
        let symbol = match computation.name {
            _ if position == entry => "main",
            "main" => "main$",
            other => other,
        };
        let op = functions.define(module, computation, symbol).map_err(blame)?;
        if position == entry {
            entry::describe(op, computation, &header).map_err(blame)?;
            shardings.describe_parameters(op, computation).map_err(blame)?;
        } else {
            op.set_attribute("sym_visibility", Attr::string(op.context(), "private"));
        }
    }
    Ok(program)
}

/// The functions of the computations so far, by the computation's name.
struct Functions<'a> {
    named: FxHashMap<&'a str, Function>,
    shardings: Shardings,
}

struct Function {
    symbol: String,
    inputs: Vec<Type>,
    results: Vec<Type>,
}

impl<'a> Functions<'a> {
    /// The function of the computation whose name is next.
    fn read(&self, scanner: &mut Scanner) -> Result<&Function> {
        let (start, name) = (*scanner, scanner.word()?);
        let undefined = || start.blame(invalid!("no computation `{name}` comes before this use"));
        self.named.get(name).ok_or_else(undefined)
    }

    fn define(&mut self, module: Op, computation: &Computation<'a>, symbol: &str) -> Result<Op> {
        let context = module.context();
        let location = locate(context, &computation.start);
        let body = Block::new(&[], location);
        let attributes = [("sym_name", Attr::string(context, symbol))];
        let cursor = Cursor::at_end(module.region(0), location);
        let op = cursor.create("func.func", &[], &[], &attributes, &[body]);

        let results = types(&self.fill(body, computation)?);
        let inputs = types(&body.arguments());
        op.set_attribute(
            "function_type",
            Attr::of_type(Type::function(context, &inputs, &results)),
        );
        match self
            .named
            .insert(computation.name, Function { symbol: symbol.into(), inputs, results })
        {
            Some(_) => Err(invalid!("`{}` is defined twice", computation.name)),
            None => Ok(op),
        }
    }

    /// Builds the instructions in `body`, and gives the leaves of the result.
    fn fill(&self, body: Block, computation: &Computation) -> Result<Vec<Value>> {
        let Computation { instructions, parameters, root, .. } = computation;
        let context = body.parent().expect("the body is in its function").context();
        let cursor_at =
            |position: usize| Cursor::at_end(body, locate(context, &instructions[position].start));
        let mut values = vec![Vec::new(); instructions.len()];
        for &position in parameters {
            let leaves = instructions[position].shape.leaf_types(context).into_iter();
            let location = cursor_at(position).location();
            values[position] = leaves.map(|ty| body.add_argument(ty, location)).collect();
        }
        for (position, instruction) in instructions.iter().enumerate() {
            if instruction.opcode == "parameter" {
                continue;
            }
            let operand =
                |&at: &usize| Operand { shape: &instructions[at].shape, leaves: &values[at] };
            let operands = instruction.operands.iter().map(operand).collect();
            let site = Site { cursor: cursor_at(position), instruction, operands, functions: self };
            let leaves =
                site.build().and_then(|it| self.shardings.annotate(site.cursor, instruction, it));
            values[position] = leaves.map_err(|error| instruction.start.blame(error))?;
        }
        cursor_at(*root).create("func.return", &values[*root], &[], &[], &[]);
        Ok(values.swap_remove(*root))
    }
}

impl Function {
    fn call(&self, cursor: Cursor, arguments: &[Value]) -> Result<Vec<Value>> {
        self.ensure_takes(arguments)?;
        Ok(self.call_unchecked(cursor, arguments))
    }

    /// A region that calls the function on `captured` or else on the region's own arguments.
    fn region(&self, cursor: Cursor, captured: Option<&[Value]>) -> Result<Block> {
        captured.map(|captured| self.ensure_takes(captured)).transpose()?;
        let own = if captured.is_some() { &[] } else { &self.inputs[..] };
        Ok(cursor.region(own, |inside, own| self.call_unchecked(inside, captured.unwrap_or(own))))
    }

    fn call_unchecked(&self, cursor: Cursor, arguments: &[Value]) -> Vec<Value> {
        let kind = OpKind::Call { callee: self.symbol.clone() };
        cursor.op_typed(kind, arguments, &self.results, &[]).results()
    }

    fn ensure_takes(&self, arguments: &[Value]) -> Result<()> {
        let given = types(arguments);
        if given == self.inputs {
            return Ok(());
        }
        Err(invalid!(
            "`{}` takes {}, but is given {}",
            self.symbol,
            list(&self.inputs),
            list(&given)
        ))
    }
}

fn locate(context: Context, scanner: &Scanner) -> Location {
    let SourceLocation { file, line, column } = scanner.location();
    Location::new(context, &file, line, column)
}

fn describe_module(module: Op, header: &Header) -> Result<()> {
    let context = module.context();
    if let Some(name) = header.name {
        module.set_attribute("sym_name", Attr::string(context, name));
    }
    for (own, mlir) in
        [("replica_count", "mhlo.num_replicas"), ("num_partitions", "mhlo.num_partitions")]
    {
        if let Some(count) = header.attributes.optional(own, |count| count.parse("a count"))? {
            module.set_attribute(mlir, Attr::i32(context, count));
        }
    }
    Ok(())
}
