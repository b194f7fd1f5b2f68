//! Finds the copies at the end of a loop's body that a rotation of pointers can replace.
//!
//! A stencil cannot write `next` over the `now` that it reads, and a leapfrog step also hands `now`
//! on to `before`. The buffers of `next`, `now` and `before` then form a ring: after each trip every
//! one takes the pointer of the one ahead, and `next` takes that of `before`, which is dead.

use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::{Class, Classes};
use super::dataflow::{Carry, CopyId, Dataflow};
use super::lifetimes::{Node, Scope};
use crate::passes::analysis::storage::TINY_BYTES;

#[derive(Default)]
pub struct Rings {
    /// By the loop's body. The first node of a ring lives within one trip; the rest are carries.
    rings: FxHashMap<Scope, Vec<Vec<Node>>>,
    members: FxHashSet<Class>,
    replaced: FxHashSet<CopyId>,
}

impl Rings {
    pub fn find(dataflow: &Dataflow, classes: &Classes) -> Self {
        let mut rings = Self::default();
        for (body, carries) in &dataflow.loops {
            let large =
                carries.iter().filter(|carry| dataflow.shapes[carry.node].bytes() > TINY_BYTES);
            let mut takers: FxHashMap<Class, &Carry> =
                large.map(|carry| (classes.of(carry.yielded), carry)).collect();
            for head in carries {
                let mut class = classes.of(head.yielded);
                if classes.scope(class) != *body || classes.home(class).is_some() {
                    continue;
                }
                let mut ring = vec![head.yielded];
                while let Some(carry) = takers.remove(&class) {
                    ring.push(carry.node);
                    rings.replaced.extend(carry.copies);
                    class = classes.of(carry.node);
                }
                if ring.len() > 1 {
                    rings.members.extend(ring.iter().map(|&node| classes.of(node)));
                    rings.rings.entry(*body).or_default().push(ring);
                }
            }
        }
        rings
    }

    pub fn of_loop(&self, body: Scope) -> &[Vec<Node>] {
        self.rings.get(&body).map_or(&[], Vec::as_slice)
    }

    pub fn holds(&self, class: Class) -> bool {
        self.members.contains(&class)
    }

    pub fn replaces(&self, copy: CopyId) -> bool {
        self.replaced.contains(&copy)
    }
}
