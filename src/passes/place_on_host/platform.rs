//! The first parameter of a program that JAX has exported for several platforms.

use crate::ir::{Attr, Cursor, Entry, Op};
use crate::passes::analysis::compile_time::has_platform_index;
use crate::passes::rewrite::edit::erase_parameters;

/// If the module says which platform is meant, makes the index a constant and drops its parameter.
pub fn resolve(module: Op, entry: Entry) {
    let Entry { function, body } = entry;
    let index = module.attribute(Entry::PLATFORM_INDEX).and_then(Attr::as_i64);
    let Some((index, first)) = index.filter(|_| has_platform_index(function)).zip(body.first())
    else {
        return;
    };
    let Some(shape) = body.argument(0).ty().shape() else { return };
    body.argument(0).replace_uses_with(Cursor::before(first).splat(&shape, index));
    erase_parameters(entry, &[0]);
}
