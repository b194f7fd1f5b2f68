//! The arguments or the results of an executable, in the columns that the caller reads in place.

use std::ffi::c_int;

use hloom::{ElementType, Label, Result, Shape, Sharding};

use crate::element;
use crate::error::unsupported;
use crate::layouts::{self, Layout};
use crate::memory::KINDS;
use crate::placement::Placement;
use crate::shardings::Shardings;

/// What one device has of each.
#[derive(Default)]
pub struct Leaves {
    pub bytes: Vec<usize>,
    pub types: Vec<c_int>,
    pub ranks: Vec<usize>,
    pub dims: Vec<i64>,
    pub layouts: Vec<&'static Layout>,
    /// As positions among [`KINDS`], and as the starts and the lengths of their names.
    pub kinds: Vec<usize>,
    pub kind_names: Vec<&'static u8>,
    pub kind_lengths: Vec<usize>,
    /// If there are several partitions.
    pub shardings: Option<Shardings>,
}

impl Leaves {
    /// A shape that is nothing is a token's.
    pub fn new(
        shapes: &[Option<&Shape>],
        labels: &[Label],
        chosen: Option<&[Sharding]>,
        placement: &Placement,
    ) -> Result<Self> {
        let whole =
            || shapes.iter().map(|it| Sharding::replicated(it.map_or(0, Shape::rank))).collect();
        let (shardings, partitions) =
            (chosen.map_or_else(whole, <[_]>::to_vec), placement.partitions);
        let mut leaves = Self {
            shardings: (partitions > 1 && !shapes.is_empty())
                .then(|| Shardings::new(&shardings, partitions)),
            ..Self::default()
        };
        for (position, (shape, sharding)) in shapes.iter().zip(&shardings).enumerate() {
            let shard =
                shape.map_or(Shape::new(ElementType::Bool, [0]), |it| sharding.shard_shape(it));
            let label = labels.get(position).cloned().unwrap_or_default();
            leaves.layouts.push(layouts::settle(&shard, label.layout.as_deref())?);
            let name = label.memory_kind.as_deref().unwrap_or(KINDS[0]);
            let kind =
                KINDS[..placement.devices[0].memories().len()].iter().position(|&it| it == name);
            let kind = kind.ok_or_else(|| {
                unsupported(format!("the device has no memory of the kind `{name}`"))
            })?;
            leaves.bytes.push(shard.bytes());
            leaves.types.push(element::to_code(shard.element()));
            leaves.ranks.push(shard.rank());
            leaves.dims.extend(shard.dims());
            leaves.kinds.push(kind);
            leaves.kind_names.push(&KINDS[kind].as_bytes()[0]);
            leaves.kind_lengths.push(KINDS[kind].len());
        }
        Ok(leaves)
    }
}
