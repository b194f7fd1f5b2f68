//! The two ends of the entry: the arguments that it is specialised for, and its type.

use itertools::{Itertools, izip};

use crate::ir::ops::{OpKind, are_compatible, check_type, list, require};
use crate::ir::{Attr, Cursor, Entry, Op, Type, Value};
use crate::passes::rewrite::edit::{leaf_types, types_of};
use crate::types::{Result, invalid};

/// Gives the parameters their dimensions, and replaces the host inputs by constants.
pub fn bind_arguments(module: Op, entry: Entry) -> Result<()> {
    let parameters = entry.body.arguments();
    let Some(actuals) = module.attribute(Entry::ARGUMENTS).and_then(Attr::as_array) else {
        require!(
            !entry.awaits_arguments(),
            "the program has unknown dimensions or host inputs, so its code depends on its arguments, \
             and none were given"
        );
        return Ok(());
    };
    let (wanted, given) = (leaf_types(&types_of(&parameters)).len(), actuals.len());
    require!(wanted == given, "the program takes {wanted} arguments, but was given {given}");

    let (mut actuals, mut attributes) = (actuals.into_iter(), entry.argument_attributes());
    for (number, (parameter, attributes)) in izip!(parameters, &mut attributes).enumerate() {
        let own = actuals.by_ref().take(parameter.ty().leaves().len()).collect_vec();
        let types = izip!(parameter.ty().leaves(), &own).map(|(ty, &actual)| refined(ty, actual));
        let types: Vec<Type> = types
            .try_collect()
            .map_err(|error| error.context(format_args!("parameter {number}")))?;
        parameter.set_type(parameter.ty().with_leaves(&mut types.into_iter()));
        if own.iter().any(|actual| actual.as_dense().is_some()) {
            substitute(entry, parameter, &own);
            // A host input may lie on another device, so no result can live in it.
            *attributes = Attr::dictionary(module.context(), &[] as &[(&str, Attr)]);
        }
    }
    if entry.function.attribute("arg_attrs").is_some() {
        entry.function.set_attribute("arg_attrs", Attr::array(module.context(), &attributes));
    }
    Ok(())
}

/// `declared`, with the dimensions of `actual`. A quantized array is passed as its storage.
fn refined(declared: Type, actual: Attr) -> Result<Type> {
    if !declared.is_tensor() {
        return Ok(declared);
    }
    let given = actual.as_type().unwrap_or_else(|| actual.ty());
    let mismatch = || invalid!("expected {declared}, but got {given}");
    let dims = given.dims().filter(|_| !given.is_dynamic()).ok_or_else(mismatch)?;
    let ty = declared.scalar().tensor_of(&dims, None);
    let fits = are_compatible(&[declared], &[ty]) && (actual.as_type().is_some() || given == ty);
    check_type(ty)?;
    fits.then_some(ty).ok_or_else(mismatch)
}

/// Makes the users of `parameter` see a constant for each of its leaves that has a value.
fn substitute(entry: Entry, parameter: Value, actuals: &[Attr]) {
    let Some(cursor) = entry.body.first().map(Cursor::before) else { return };
    let uses = parameter.uses();
    let mut leaves =
        izip!(cursor.leaves(parameter), actuals).map(|(leaf, &actual)| match actual.as_dense() {
            Some(_) => {
                cursor.op_typed(OpKind::Constant(actual), &[], &[actual.ty()], &[]).result(0)
            }
            None => leaf,
        });
    let bound = cursor.assemble(parameter.ty(), &mut leaves);
    uses.into_iter().for_each(|user| user.op.set_operand(user.position, bound));
}

/// Gives the function the types that its body now has.
pub fn retype(entry: Entry) -> Result<()> {
    let Entry { function, body } = entry;
    let (parameters, results) = (body.arguments(), body.yielded());
    for name in ["function_type", Entry::SIGNATURE] {
        let stated = function.attribute(name).and_then(|ty| ty.as_type()?.signature());
        let Some((takes, gives)) = stated else { continue };
        let [takes, found] = [(&takes, &parameters), (&gives, &results)].map(|(trees, values)| {
            let mut leaves = leaf_types(&types_of(values)).into_iter();
            trees.iter().map(|tree| tree.with_leaves(&mut leaves)).collect_vec()
        });
        require!(
            are_compatible(&found, &gives),
            "it returns {}, but is declared to return {}",
            list(&found),
            list(&gives)
        );
        function
            .set_attribute(name, Attr::of_type(Type::function(function.context(), &takes, &found)));
    }
    Ok(())
}
