//! The order in which rewriting passes meet ops.

use crate::ir::{Block, Op};
use crate::types::Result;

/// Visits the ops of `block` in program order, without entering their regions.
///
/// `visit` may insert ops before the one that it is given, and erase that op or earlier ones. When
/// the op is erased, those inserted for it are visited next, so a rewrite may leave work to others.
pub fn sweep(block: Block, mut visit: impl FnMut(Op) -> Result<()>) -> Result<()> {
    let mut visited: Vec<Op> = Vec::new();
    loop {
        while visited.pop_if(|op| op.block() != Some(block)).is_some() {}
        let Some(op) = visited.last().map_or_else(|| block.first(), |op| op.next()) else {
            return Ok(());
        };
        visit(op)?;
        visited.push(op);
    }
}
