//! What the entry has that other computations lack: tuples that callers see, and donation.

use itertools::{Itertools, chain};

use super::attributes::{self, Source};
use super::shape::HloShape;
use super::syntax::{Computation, Header};
use crate::frontend::scanner::Scanner;
use crate::ir::{Attr, Context, Entry, Op, Type};
use crate::types::{Result, invalid};

pub fn describe(function: Op, computation: &Computation, header: &Header) -> Result<()> {
    let (context, result) = (function.context(), computation.result_shape());
    let parameters = computation.parameter_shapes().collect_vec();
    let inputs = parameters.iter().map(|shape| shape.ty(context)).collect_vec();
    let signature = Type::function(context, &inputs, &[result.ty(context)]);
    function.set_attribute(Entry::SIGNATURE, Attr::of_type(signature));

    let leaves = parameters.iter().map(|shape| vec![None; shape.leaf_count()]).collect();
    let mut donation = Donation { context, parameters, result, leaves };
    header.attributes.optional("input_output_alias", |text| {
        let start = *text;
        donation.read_aliases(text).map_err(|error| start.blame(error))
    })?;
    header.attributes.optional("buffer_donor", |text| {
        let start = *text;
        donation.read_donors(text).map_err(|error| start.blame(error))
    })?;

    let leaves = donation.leaves.concat();
    if leaves.iter().any(Option::is_some) {
        let kept = Attr::dictionary(context, &[] as &[(&str, Attr)]);
        let leaves = leaves.into_iter().map(|leaf| leaf.unwrap_or(kept)).collect_vec();
        function.set_attribute("arg_attrs", Attr::array(context, &leaves));
    }
    Ok(())
}

struct Donation<'a> {
    context: Context,
    parameters: Vec<&'a HloShape>,
    result: &'a HloShape,
    /// For each leaf of each parameter, its attributes if it is given up.
    leaves: Vec<Vec<Option<Attr>>>,
}

impl Donation<'_> {
    fn read_aliases(&mut self, text: &mut Scanner) -> Result<()> {
        for (output, source) in attributes::aliases(text)? {
            let output = Attr::i32(self.context, leaf(self.result, &output)? as i32);
            let must = source.must_alias.then(|| (Entry::MUST_ALIAS, Attr::unit(self.context)));
            self.give_up(&source, &chain([(Entry::ALIASED_RESULT, output)], must).collect_vec())?;
        }
        Ok(())
    }

    fn read_donors(&mut self, text: &mut Scanner) -> Result<()> {
        let donor = [(Entry::DONOR, Attr::bool(self.context, true))];
        let sources = text.list("{}", attributes::source)?;
        sources.iter().try_for_each(|source| self.give_up(source, &donor))
    }

    fn give_up(&mut self, source: &Source, attributes: &[(&str, Attr)]) -> Result<()> {
        let Source { number, ref path, .. } = *source;
        let shape = self.parameters.get(number);
        let shape = shape.ok_or_else(|| invalid!("the entry has no parameter {number}"))?;
        let attributes = Attr::dictionary(self.context, attributes);
        match self.leaves[number][leaf(shape, path)?].replace(attributes) {
            Some(_) => Err(invalid!(
                "parameter {number} at {{{}}} is aliased twice",
                path.iter().format(",")
            )),
            None => Ok(()),
        }
    }
}

/// The position among the leaves of `shape` of the array that `path` leads to.
fn leaf(shape: &HloShape, path: &[usize]) -> Result<usize> {
    let (part, position) = shape.part(path)?;
    part.array().map(|_| position)
}
