//! Aliases of results and arguments, as attributes: those asked for, and those that hold.

use crate::artifact::{Alias, AliasKind, Aliasing, UnusedDonation};
use crate::ir::{Attr, Entry, Op};
use crate::types::{Result, invalid};

/// On the module, those that a caller asks for. On the entry, those that hold.
const ALIASES: &str = "loom.aliases";
/// On the entry: the donated arguments that no result can use, each with the reason.
const UNUSED: &str = "loom.unused_donations";

const KINDS: [(AliasKind, &str); 3] =
    [(AliasKind::May, "may"), (AliasKind::Must, "must"), (AliasKind::PassThrough, "pass_through")];

/// Notes a caller's wishes. With `pass_through`, each result that is an argument shares its memory.
pub fn request(module: Op, aliases: &[Alias], pass_through: bool) {
    store_aliases(module, aliases);
    match pass_through {
        true => module.set_attribute(Entry::PASS_THROUGH, Attr::unit(module.context())),
        false => module.remove_attribute(Entry::PASS_THROUGH),
    }
}

pub fn requested(module: Op) -> Result<(Vec<Alias>, bool)> {
    Ok((aliases(module)?, module.attribute(Entry::PASS_THROUGH).is_some()))
}

pub fn store(entry: Entry, aliasing: &Aliasing) {
    let context = entry.function.context();
    store_aliases(entry.function, &aliasing.aliases);
    store_list(entry.function, UNUSED, &aliasing.unused, |UnusedDonation { argument, reason }| {
        let argument = Attr::i64(context, *argument as i64);
        vec![("argument", argument), ("reason", Attr::string(context, reason))]
    });
}

/// What `settle-aliases` has found.
pub fn of(entry: Entry) -> Result<Aliasing> {
    let unused = list(entry.function, UNUSED, |it| {
        let reason = it.get("reason")?.as_str()?.into();
        Some(UnusedDonation { argument: position(it, "argument")?, reason })
    })?;
    let (aliases, results) = (aliases(entry.function)?, entry.body.yielded().len());
    match aliases.iter().find(|it| it.result >= results || it.argument >= entry.argument_count()) {
        Some(_) => Err(entry.function.blame(invalid!("`{ALIASES}` names what it does not have"))),
        None => Ok(Aliasing { aliases, unused }),
    }
}

fn store_aliases(op: Op, aliases: &[Alias]) {
    let number = |number: usize| Attr::i64(op.context(), number as i64);
    store_list(op, ALIASES, aliases, |&Alias { result, argument, kind }| {
        let (_, name) = KINDS.iter().find(|it| it.0 == kind).expect("each kind has a name");
        let kind = Attr::string(op.context(), name);
        vec![("result", number(result)), ("argument", number(argument)), ("kind", kind)]
    });
}

fn aliases(op: Op) -> Result<Vec<Alias>> {
    list(op, ALIASES, |it| {
        let name = it.get("kind")?;
        let &(kind, _) = KINDS.iter().find(|it| Some(it.1) == name.as_str())?;
        Some(Alias::new(position(it, "result")?, position(it, "argument")?, kind))
    })
}

fn position(dictionary: Attr, name: &str) -> Option<usize> {
    Some(dictionary.get(name)?.as_i64()? as usize)
}

fn store_list<T>(op: Op, name: &str, items: &[T], fields: impl Fn(&T) -> Vec<(&str, Attr)>) {
    let items: Vec<_> =
        items.iter().map(|it| Attr::dictionary(op.context(), &fields(it))).collect();
    match items[..] {
        [] => op.remove_attribute(name),
        _ => op.set_attribute(name, Attr::array(op.context(), &items)),
    }
}

fn list<T>(op: Op, name: &str, read: impl Fn(Attr) -> Option<T>) -> Result<Vec<T>> {
    let Some(listed) = op.attribute(name) else { return Ok(Vec::new()) };
    let items = listed.as_array().and_then(|items| items.into_iter().map(read).collect());
    items.ok_or_else(|| op.blame(invalid!("`{name}` cannot be read: {listed}")))
}
