//! Ops that are given by their names and attributes.
//!
//! There is no list of them here: they go through the reader that programs go through.

use std::fmt;

use itertools::Itertools;

use super::attributes::dictionary;
use super::{Builder, Closure, Request, Value};
use crate::artifact::{Attribute, Attributes};
use crate::frontend::attributes;
use crate::ir::ops::OpKind;
use crate::ir::{self, Attr, Context, Type};
use crate::types::{Error, ErrorKind, Result, Shape, invalid};

/// An op with its name and attributes as the StableHLO specification has them.
///
/// A case of an enumeration is a string such as `"LT"`, and a record such as
/// `dot_dimension_numbers` is a dictionary of [`Attributes`].
#[derive(Hash)]
pub struct NamedOp<'a> {
    name: String,
    attributes: Attributes,
    declared: Vec<Shape>,
    regions: Vec<(Vec<Shape>, Closure<'a>)>,
    result_count: Option<usize>,
}

impl<'a> NamedOp<'a> {
    /// The op of StableHLO or CHLO with this name, in which the dialect may be left out.
    pub fn new(name: &str) -> Self {
        let (attributes, declared, regions) = Default::default();
        Self { name: name.into(), attributes, declared, regions, result_count: None }
    }

    /// Sets an attribute.
    pub fn with_attribute(self, name: &str, value: impl Into<Attribute>) -> Self {
        Self { attributes: self.attributes.with(name, value), ..self }
    }

    /// States the shape of the next result, for an op such as `reshape` that leaves it open.
    pub fn with_result(mut self, shape: Shape) -> Self {
        self.declared.push(shape);
        self
    }

    /// States the number of results, if it is neither 1 nor the number of stated shapes.
    pub fn with_result_count(self, count: usize) -> Self {
        Self { result_count: Some(count), ..self }
    }

    /// Adds a region that takes arrays of these shapes.
    pub fn with_region<const N: usize, const M: usize>(
        mut self,
        takes: [Shape; N],
        build: impl for<'r> Fn([Value<'r>; N]) -> [Value<'r>; M] + 'a,
    ) -> Self {
        let build = Closure::new(move |_, arguments| build(super::every(arguments, 0, 1)).into());
        self.regions.push((takes.into(), build));
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    pub(crate) fn result_count(&self) -> usize {
        self.result_count.unwrap_or(self.declared.len().max(1))
    }

    /// Whether it is a name and nothing else.
    pub(crate) fn is_bare(&self) -> bool {
        self.attributes.iter().len() + self.declared.len() + self.regions.len() == 0
    }

    pub(crate) fn captures(&self) -> bool {
        self.regions.iter().any(|(_, build)| build.captures())
    }
}

impl fmt::Debug for NamedOp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NamedOp({})", self.name)
    }
}

impl Builder {
    /// Adds an op that is given by name, and gives its results.
    #[track_caller]
    pub fn named<'b>(&'b self, op: &NamedOp, operands: &[Value<'b>]) -> Vec<Value<'b>> {
        let mut operands = self.handles(operands);
        let (mut declared, mut regions) = (Vec::new(), Vec::new());
        for shape in &op.declared {
            declared.push(self.ty(&shape.clone().into()));
        }
        let given = dictionary(self, &op.attributes);
        let kind = self.status().and_then(|()| self.read(&op.name, given, &operands, &declared));
        let kind = match kind {
            Ok(kind) => kind,
            Err(error) => return vec![self.fail(error); op.result_count().min(MOST_RESULTS)],
        };
        if matches!(kind, OpKind::Elementwise(_)) {
            self.broadcast_scalars(&mut operands);
        }
        for (takes, build) in &op.regions {
            let takes = takes.iter().map(|shape| self.ty(&shape.clone().into())).collect_vec();
            regions.push(self.region(&takes, |arguments| build.call(self, &arguments)).0);
        }
        let results = self.emit(kind, &operands, &declared, &regions);
        if let Some(added) = self.cursor().block().ops().last().filter(|_| self.status().is_ok())
            && let Err(error) = check(*added, op)
        {
            self.fail(error.context(format_args!("`{}`", added.name())));
        }
        self.results(results, op.result_count().min(MOST_RESULTS))
    }

    /// The op that `name` and the dictionary `given` describe.
    #[track_caller]
    fn read(
        &self,
        name: &str,
        given: Attr,
        operands: &[ir::Value],
        declared: &[Type],
    ) -> Result<OpKind> {
        let unknown = || Error::new(ErrorKind::NotFound, format!("there is no op `{name}`"));
        let name = full_name(self.program.context(), name).ok_or_else(unknown)?;
        let entries = given.as_dictionary().unwrap_or_default();
        let entries = entries.iter().map(|(name, value)| (name.as_str(), *value)).collect_vec();
        // This op takes any operands and attributes, and so can stand in for the real one.
        let carrier = "builtin.unrealized_conversion_cast";
        let carrier = self.cursor().create(carrier, operands, declared, &entries, &[]);
        let kind = OpKind::named(&name, carrier);
        carrier.erase();
        match kind? {
            OpKind::Other | OpKind::Return => Err(unknown()),
            kind => Ok(kind),
        }
    }
}

/// More results than any op has, and few enough that asking for them is harmless.
const MOST_RESULTS: usize = 1 << 16;

fn full_name(context: Context, name: &str) -> Option<String> {
    let spellings = ["stablehlo.", "chlo.", "loom."]
        .map(|dialect| [dialect, name.strip_prefix(dialect).unwrap_or(name)].concat());
    // The rest of our own dialect is for the passes.
    let is_public =
        |full: &String| !full.starts_with("loom.") || *full == OpKind::DynamicTranspose.name();
    spellings.into_iter().find(|full| context.has_op(full) && is_public(full))
}

/// Refuses what was said of `op` in vain, so that a misspelt attribute does not go unnoticed.
fn check(added: ir::Op, op: &NamedOp) -> Result<()> {
    let (gives, wanted) = (added.result_types(), op.result_count());
    if gives.len() != wanted {
        let count = gives.len();
        return Err(invalid!("it has {count} results, not {wanted}; see `with_result_count`"));
    }
    for (ty, stated) in gives.iter().zip(&op.declared) {
        if ty.shape().is_some_and(|shape| !shape.admits(stated)) {
            return Err(invalid!("it gives {ty}, but is stated to give {stated}"));
        }
    }
    for (name, value) in op.attributes.iter() {
        let written = added.attribute(name);
        if written.is_none() && !added.defines_attribute(name) {
            return Err(invalid!("it has no attribute `{name}`"));
        }
        if let (Some(record), Attribute::Dictionary(fields)) =
            (written.and_then(Attr::fields), value)
            && let Some((field, _)) = fields.iter().find(|(field, _)| record.get(field).is_none())
        {
            return Err(invalid!("`{name}` has no field `{field}`"));
        }
    }
    Ok(())
}

impl Request<'_> {
    /// Whether it can be added with so many operands, for its rule to judge.
    pub(crate) fn admits(&self, operands: usize) -> bool {
        let mut named = self.bodies.iter().flat_map(|body| &body.arguments);
        operands > 0 && named.all(|&position| position < operands)
    }

    /// The attributes with which a [`NamedOp`] would be this op.
    pub(crate) fn attributes(&self) -> Result<Attributes> {
        let builder = Builder::brief("attributes");
        let written = self.kind.portable_attributes(builder.program.context());
        attributes::dictionary(written.as_dictionary().unwrap_or_default())
    }
}
