//! The one definition of each op: what it is as plain data, how it is read from and written to
//! the IR, and its shape rule.
//!
//! Invariant: the names of StableHLO's attributes appear in `read` and `write` and nowhere else.

mod attributes;
mod build;
mod constants;
mod elementwise;
mod kind;
mod read;
mod rules;
mod tuples;
mod write;

pub use attributes::*;
pub use elementwise::{Direction, Elementwise, MathFunction};
pub use kind::OpKind;
pub(crate) use rules::require;
pub use rules::{are_compatible, check_type, list};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Cursor;

    #[test]
    fn an_op_is_read_as_it_was_written() {
        let mut kinds = rustc_hash::FxHashSet::default();
        let folders = ["tests/passes/syntax", "tests/programs/ops"].map(std::fs::read_dir);
        let files = folders.into_iter().flat_map(Result::unwrap).map(|file| file.unwrap().path());
        let texts: Vec<_> = files.map(|file| std::fs::read_to_string(file).unwrap()).collect();
        for case in texts.iter().flat_map(|text| text.split("// -----")) {
            let program = crate::frontend::parse(case.as_bytes(), "").unwrap();
            for op in program.module().nested() {
                let Some(kind) = OpKind::of(op).ok().filter(|kind| *kind != OpKind::Other) else {
                    continue;
                };
                let copy = Cursor::before(op).op_typed(
                    kind.clone(),
                    &op.operands(),
                    &op.result_types(),
                    &op.regions(),
                );
                assert_eq!(OpKind::of(copy).unwrap(), kind);
                kinds.insert(std::mem::discriminant(&kind));
            }
        }
        assert!(kinds.len() >= 40, "only {} kinds of op were met", kinds.len());
    }
}
