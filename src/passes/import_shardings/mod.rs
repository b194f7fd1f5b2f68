//! Turns the annotations of Shardy and of GSPMD into loom's ops, or drops them if the program is to
//! run on one device.
//!
//! A program that stays sharded is left as one function. Code that is written for one device lies
//! in it between `loom.to_local` and `loom.to_global`, and is connected to nothing else.

mod alone;
mod manual;
mod survey;

use itertools::{Itertools, izip};

use self::survey::{Survey, is_annotation};
use super::analysis::shardings::{self, ANNOTATION, AVAILABLE_DEVICES, DEVICES, annotated};
use super::rewrite::functions::Functions;
use crate::frontend::sharding::{Annotation, Stated};
use crate::ir::grid::Grid;
use crate::ir::{Attr, Block, Cursor, Op, Value};
use crate::types::{Result, Sharding, invalid};

pub fn run(module: Op) -> Result<()> {
    let ops = module.nested();
    let Some(survey) = Survey::of(module, &ops)? else { return Ok(()) };
    let (grid, count) = (Grid::of(module)?, |name| module.attribute(name).and_then(Attr::as_i64));
    let devices = match (survey.devices, grid.partitions) {
        (1, devices) | (devices, 1) => devices,
        (devices, partitions) if devices == partitions => devices,
        (devices, partitions) => {
            let fault =
                invalid!("its mesh has {devices} devices, but it has {partitions} partitions");
            return Err(module.blame(fault.context("the program")));
        }
    };
    let is_wanted = match count(DEVICES) {
        Some(given) if given < devices * grid.replicas && (given > 1 || survey.is_manual) => {
            let needed = devices * grid.replicas;
            return Err(invalid!(
                "the program is sharded over {needed} devices, but is given {given}"
            ));
        }
        Some(given) => given > 1,
        None => survey.is_manual || count(AVAILABLE_DEVICES).is_none_or(|it| it >= devices),
    };
    let importer = Importer { survey, keeps: is_wanted && devices > 1 };
    let functions = Functions::of(module);
    let entry = importer.keeps.then(|| functions.entry()).transpose()?;
    for &op in &ops {
        importer.import(op, Some(op) == entry).map_err(|error| op.blame(error))?;
    }
    if !importer.keeps {
        return manual::flatten(module.region(0), &importer, &[]);
    }
    Grid { partitions: devices, ..grid }.store(module);
    Grid::of(module)?;
    shardings::set_mesh_axes(module, &importer.survey.axes);
    let entry = functions.inlined_entry()?;
    functions.prune(entry)?;
    manual::flatten(entry.region(0), &importer, &[])
}

struct Importer {
    survey: Survey,
    /// Whether the program stays sharded.
    keeps: bool,
}

impl Importer {
    /// Imports all of `op` that does not depend on the manual axes around it.
    fn import(&self, op: Op, is_entry: bool) -> Result<()> {
        let stated = self.survey.stated(|name| op.attribute(name))?;
        match op.name() {
            "sdy.mesh" => op.erase(),
            "func.func" => self.import_function(op, is_entry)?,
            "sdy.sharding_constraint" | "sdy.reshard" => {
                self.constrain(op, self.sole(&self.survey.listed(op, "sharding")?, op.operand(0))?);
            }
            "sdy.sharding_group" | "sdy.propagation_barrier" => {
                let open = Annotation::open(shardings::rank(op.operand(0)));
                let (group, barrier) = (survey::group(op), survey::barrier(op));
                self.constrain(op, Some(Annotation { group, barrier, ..open }));
            }
            _ if survey::target(op).is_some_and(|it| it == "InspectSharding")
                && op.operand_count() == 1
                && op.is_unused() =>
            {
                let inspector =
                    op.attribute("backend_config").and_then(|it| it.as_bytes().map(Vec::from));
                self.constrain(
                    op,
                    Some(Annotation {
                        inspector,
                        ..Annotation::open(shardings::rank(op.operand(0)))
                    }),
                );
            }
            _ if manual::is_boundary(op) => manual::import_boundary(op, self, &stated)?,
            _ if is_annotation(op) && op.operand_count() == 1 => {
                let mut annotation = self.sole(&stated, op.operand(0))?;
                annotation.iter_mut().for_each(|it| it.open.extend(survey::unspecified_dims(op)));
                self.constrain(op, annotation);
            }
            _ => {
                if self.keeps {
                    alone::mark(op, &stated);
                }
                for (result, annotation) in izip!(op.results(), self.each(&stated, &op.results())?)
                {
                    self.annotate_uses(Cursor::after(op), result, annotation);
                }
                survey::ATTRIBUTES.iter().for_each(|name| op.remove_attribute(name));
            }
        }
        Ok(())
    }

    /// The entry keeps what is said of its arguments and results, for the sake of its caller.
    fn import_function(&self, function: Op, is_entry: bool) -> Result<()> {
        let Some(&body) = function.regions().first() else { return Ok(()) };
        for (name, values) in [("arg_attrs", body.arguments()), ("res_attrs", body.yielded())] {
            let Some(mut all) = function.attribute(name).and_then(Attr::as_array) else { continue };
            for (position, dictionary, value) in izip!(0.., &mut all, values) {
                let annotation = self.sole(&self.survey.stated(|it| dictionary.get(it))?, value)?;
                let mut entries = dictionary.as_dictionary().unwrap_or_default();
                entries.retain(|(name, _)| !survey::ATTRIBUTES.contains(&name.as_str()));
                match (annotation, is_entry) {
                    (Some(it), true) => {
                        entries
                            .push((ANNOTATION.into(), shardings::write(function.context(), &it)));
                    }
                    (annotation, _) if name == "arg_attrs" => {
                        self.annotate_uses(top(body), value, annotation);
                    }
                    (annotation, _) => {
                        let end = body.terminator().expect("a function ends in a return");
                        end.set_operand(
                            position,
                            self.annotate(Cursor::before(end), value, annotation),
                        );
                    }
                }
                *dictionary = Attr::dictionary(function.context(), &entries);
            }
            function.set_attribute(name, Attr::array(function.context(), &all));
        }
        Ok(())
    }

    /// Replaces an op that only annotates. One whose result nothing uses speaks of its operand.
    fn constrain(&self, op: Op, annotation: Option<Annotation>) {
        let value = op.operand(0);
        if !op.is_unused() {
            return op.replace_with(&[self.annotate(Cursor::before(op), value, annotation)]);
        }
        op.erase();
        let start = || top(value.block().expect("a value is in a block"));
        self.annotate_uses(value.producer().map_or_else(start, Cursor::after), value, annotation);
    }

    fn annotate(&self, cursor: Cursor, value: Value, annotation: Option<Annotation>) -> Value {
        let says_something = |it: &Annotation| *it != Annotation::open(shardings::rank(value));
        match annotation
            .filter(|it| self.keeps && value.ty().element().is_some() && says_something(it))
        {
            Some(annotation) => annotated(cursor, value, &annotation),
            None => value,
        }
    }

    fn annotate_uses(&self, cursor: Cursor, value: Value, annotation: Option<Annotation>) {
        let (uses, annotated) = (value.uses(), self.annotate(cursor, value, annotation));
        uses.into_iter().for_each(|it| it.op.set_operand(it.position, annotated));
    }

    fn sole(&self, stated: &[Stated], value: Value) -> Result<Option<Annotation>> {
        Ok(self.each(stated, &[value])?.pop().flatten())
    }

    /// The annotation of each of `values` that is an array.
    fn each(&self, stated: &[Stated], values: &[Value]) -> Result<Vec<Option<Annotation>>> {
        let annotation = |(stated, value): (&Stated, &Value)| {
            let Some(rank) = value.ty().dims().map(|dims| dims.len()) else { return Ok(None) };
            match stated {
                Stated::Tiled { annotation, .. } if annotation.sharding.dims.len() == rank => {
                    Ok(Some(Annotation::clone(annotation)))
                }
                Stated::Tiled { annotation, devices: 2.., .. } => Err(invalid!(
                    "a sharding of {} dimensions does not fit {}",
                    annotation.sharding.dims.len(),
                    value.ty()
                )),
                Stated::Replicated => Ok(Some(Annotation::closed(Sharding::replicated(rank)))),
                _ => Ok(None),
            }
        };
        let found: Vec<_> = izip!(stated.iter().cycle(), values).map(annotation).try_collect()?;
        Ok(found.into_iter().pad_using(values.len(), |_| None).collect())
    }
}

fn top(block: Block) -> Cursor {
    Cursor::before(block.first().expect("a block has a terminator"))
}
