//! Moves the aliases that a caller asks for from the module onto the entry's arguments, where those
//! that the program states are.

use super::analysis::aliasing;
use super::analysis::storage::unreshaped;
use crate::artifact::{Alias, AliasKind};
use crate::ir::{Attr, Entry, Op};
use crate::types::{Result, invalid};

pub fn run(module: Op) -> Result<()> {
    let (aliases, pass_through) = aliasing::requested(module)?;
    if aliases.is_empty() && !pass_through {
        return Ok(());
    }
    aliasing::request(module, &[], false);
    let entry = Entry::of(module)?;
    let (context, returned) = (entry.function.context(), entry.body.yielded());
    let unit = Attr::unit(context);
    let dictionaries = entry.argument_attributes().into_iter();
    let mut stated: Vec<_> =
        dictionaries.map(|all| all.as_dictionary().unwrap_or_default()).collect();
    for Alias { result, argument, kind } in aliases {
        let count = stated.len();
        let attributes = stated.get_mut(argument).ok_or_else(|| {
            invalid!("an alias names argument {argument}, but the program has {count}")
        })?;
        if kind == AliasKind::PassThrough {
            if returned.get(result).map(|&it| unreshaped(it)) != Some(entry.body.argument(argument))
            {
                return Err(invalid!("result {result} does not pass argument {argument} through"));
            }
            set(attributes, Entry::PASS_THROUGH, unit);
            continue;
        }
        let other = attributes
            .iter()
            .find(|(name, _)| name == Entry::ALIASED_RESULT)
            .and_then(|it| it.1.as_i64());
        if let Some(other) = other.filter(|&other| other != result as i64) {
            return Err(invalid!(
                "argument {argument} cannot alias both result {other} and result {result}"
            ));
        }
        set(attributes, Entry::ALIASED_RESULT, Attr::i64(context, result as i64));
        if kind == AliasKind::Must {
            set(attributes, Entry::MUST_ALIAS, unit);
        }
    }
    if pass_through {
        stated.iter_mut().for_each(|attributes| set(attributes, Entry::PASS_THROUGH, unit));
    }
    let stated: Vec<_> = stated.iter().map(|all| Attr::dictionary(context, all)).collect();
    entry.function.set_attribute("arg_attrs", Attr::array(context, &stated));
    Ok(())
}

fn set(attributes: &mut Vec<(String, Attr)>, name: &str, value: Attr) {
    attributes.retain(|(other, _)| other != name);
    attributes.push((name.into(), value));
}
