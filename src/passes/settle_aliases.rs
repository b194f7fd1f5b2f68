//! Settles which results of the entry live in the memory of its arguments, and notes it there.

use rustc_hash::FxHashMap;

use super::analysis::aliasing;
use super::analysis::storage::{self, unreshaped};
use crate::artifact::{Alias, AliasKind, Aliasing, UnusedDonation};
use crate::ir::{Attr, Entry, Op, Type, Value};
use crate::types::{Result, invalid};

pub fn run(module: Op) -> Result<()> {
    let entry = Entry::of(module)?;
    aliasing::store(entry, &settle(entry)?);
    Ok(())
}

/// The aliases that hold, by result. One that is stated and cannot hold is an error.
fn settle(entry: Entry) -> Result<Aliasing> {
    let (arguments, results) = (entry.body.arguments(), entry.body.yielded());
    let attributes = entry.argument_attributes();
    let has = |argument: usize, flag| {
        attributes[argument].get(flag).is_some_and(|value| value.as_bool() != Some(false))
    };
    let mut aliases: Vec<Option<Alias>> = vec![None; results.len()];
    let mut is_taken = vec![false; arguments.len()];

    for (argument, stated) in attributes.iter().enumerate() {
        let Some(result) = stated.get(Entry::ALIASED_RESULT).and_then(Attr::as_i64) else {
            continue;
        };
        let kind = if has(argument, Entry::MUST_ALIAS) { AliasKind::Must } else { AliasKind::May };
        let alias = Alias::new(result as usize, argument, kind);
        check(alias, &arguments, &results, &aliases)
            .map_err(|error| entry.function.blame(error))?;
        if arguments[argument].ty().is_tensor() {
            aliases[alias.result] = Some(alias);
            is_taken[argument] = true;
        }
    }

    // A donor's best heir is the result that is computed from it in place.
    for (result, &value) in results.iter().enumerate() {
        let Some(argument) = origin(value)? else { continue };
        if aliases[result].is_some() || is_taken[argument] || !value.ty().is_tensor() {
            continue;
        }
        if has(argument, Entry::DONOR) {
            aliases[result] = Some(Alias::new(result, argument, AliasKind::May));
            is_taken[argument] = true;
        }
    }
    for (result, &value) in results.iter().enumerate() {
        let source = unreshaped(value);
        let argument = source.position();
        let passes = source.producer().is_none() && has(argument, Entry::PASS_THROUGH);
        if passes && value.ty().is_tensor() && !is_taken[argument] && !has(argument, Entry::DONOR) {
            aliases[result].get_or_insert(Alias::new(result, argument, AliasKind::PassThrough));
        }
    }

    let mut heirs: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for (result, &value) in results.iter().enumerate().rev() {
        if value.ty().is_tensor() {
            let of_this_size = heirs.entry(storage::bytes(value)).or_default();
            of_this_size.extend(aliases[result].is_none().then_some(result));
        }
    }
    let mut unused = Vec::new();
    for (argument, &value) in arguments.iter().enumerate() {
        if !has(argument, Entry::DONOR) || is_taken[argument] {
            continue;
        }
        let bytes = storage::bytes(value);
        let reason = match heirs.get_mut(&bytes).map(Vec::pop) {
            _ if !value.ty().is_tensor() => "a token has no memory".into(),
            Some(Some(result)) => {
                aliases[result] = Some(Alias::new(result, argument, AliasKind::May));
                continue;
            }
            Some(None) => format!("every result of {bytes} bytes lives in another argument"),
            None => format!("no result has its size of {bytes} bytes"),
        };
        unused.push(UnusedDonation { argument, reason });
    }
    Ok(Aliasing { aliases: aliases.into_iter().flatten().collect(), unused })
}

fn check(
    Alias { result, argument, .. }: Alias,
    arguments: &[Value],
    results: &[Value],
    settled: &[Option<Alias>],
) -> Result<()> {
    let Some(&heir) = results.get(result) else {
        let (result, count) = (result as i64, results.len());
        return Err(invalid!(
            "argument {argument} aliases result {result}, but the program has {count} results"
        ));
    };
    let size = |ty: Type| ty.shape().map(|shape| shape.bytes());
    let (given, needed) = (arguments[argument].ty(), heir.ty());
    if size(given) != size(needed) {
        return Err(invalid!(
            "argument {argument} ({given}) cannot alias result {result} ({needed}): \
             their sizes differ"
        ));
    }
    match settled[result] {
        Some(Alias { argument: other, .. }) => Err(invalid!(
            "result {result} cannot alias both argument {other} and argument {argument}"
        )),
        None => Ok(()),
    }
}

/// The argument from which `value` can be computed without ever leaving its storage.
fn origin(mut value: Value) -> Result<Option<usize>> {
    loop {
        value = unreshaped(value);
        let Some(op) = value.producer() else { return Ok(Some(value.position())) };
        let mut sources = storage::updates(op)?;
        sources.extend(storage::overwrites(op));
        sources.retain(|pair| {
            pair.result == value.position()
                && storage::bytes(op.operand(pair.operand)) == storage::bytes(value)
        });
        let is_argument = |pair: &&storage::Pair| op.operand(pair.operand).producer().is_none();
        match sources.iter().find(is_argument).or(sources.first()) {
            Some(pair) => value = op.operand(pair.operand),
            None => return Ok(None),
        }
    }
}
