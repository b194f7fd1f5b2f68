//! Turns replica groups that are given as axes of a mesh into lists of ids.
//!
//! The ids fill the mesh in row-major order, and a group is those that differ only along its axes:
//! in a mesh of `x = 2, y = 3`, the groups of `x` are `[[0, 3], [1, 4], [2, 5]]`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{Attr, Op, Type};
use crate::types::{ElementType, Result, Shape, invalid};

const MOST_IDS: i64 = 1 << 20;

/// Rewrites the groups of any of `ops`, among which are the meshes that they name.
pub fn list_groups(ops: &[Op]) -> Result<()> {
    let named = |op: &Op| {
        Some((op.attribute("sym_name")?.as_str()?.to_owned(), op.attribute("stablehlo.mesh")?))
    };
    let meshes: FxHashMap<_, _> = ops.iter().filter_map(named).collect();
    for &op in ops {
        let Some(groups) = op.attribute("replica_groups") else { continue };
        let Some((mesh, axes)) = field(groups, "mesh").zip(field(groups, "axes")) else { continue };
        let mesh = mesh.as_symbol().and_then(|name| meshes.get(name).copied()).unwrap_or(mesh);
        let listed = Mesh::read(mesh).and_then(|mesh| mesh.groups(axes));
        op.set_attribute("replica_groups", listed.map_err(|error| op.blame(error))?);
    }
    Ok(())
}

/// A field of a record, or of the plain dictionary that JAX writes instead.
fn field(record: Attr, name: &str) -> Option<Attr> {
    record.fields().unwrap_or(record).get(name)
}

struct Mesh {
    /// The name and the size of each axis.
    axes: Vec<(Attr, i64)>,
    ids: Vec<i64>,
}

/// A way through the mesh: `size` positions, `stride` apart.
#[derive(Clone, Copy)]
struct Run {
    stride: i64,
    size: i64,
}

impl Mesh {
    fn read(mesh: Attr) -> Result<Self> {
        let axis = |axis| Some((field(axis, "name")?, field(axis, "size")?.as_i64()?));
        let axes = field(mesh, "axes").and_then(Attr::as_array);
        let axes: Vec<_> = axes
            .and_then(|axes| axes.into_iter().map(axis).collect())
            .ok_or_else(|| invalid!("the replica groups need a mesh, and {mesh} is none"))?;
        let count = axes.iter().fold(1, |count, &(_, size)| size.max(0).saturating_mul(count));
        if !(1..=MOST_IDS).contains(&count) || !axes.iter().map(|(name, _)| name).all_unique() {
            return Err(invalid!("a mesh needs distinct axes, and from 1 to {MOST_IDS} devices"));
        }
        let ids = field(mesh, "device_ids").map_or(Some((0..count).collect()), Attr::as_dense_i64s);
        let ids = ids.filter(|ids| ids.len() as i64 == count);
        Ok(Self { axes, ids: ids.ok_or_else(|| invalid!("the mesh needs {count} device ids"))? })
    }

    /// An axis, or with `sub_axis_info = (before)size` the middle factor of one.
    fn run(&self, reference: Attr) -> Option<Run> {
        let name = field(reference, "name")?;
        let (position, &(_, whole)) = self.axes.iter().find_position(|(own, _)| *own == name)?;
        let (before, size) = match field(reference, "sub_axis_info")?.as_i64s()?[..] {
            [before, size] => (before, size),
            _ => (1, whole),
        };
        let span =
            before.checked_mul(size).filter(|&span| before > 0 && size > 0 && whole % span == 0)?;
        let inner: i64 = self.axes[position + 1..].iter().map(|(_, size)| size).product();
        Some(Run { stride: inner * whole / span, size })
    }

    fn groups(&self, axes: Attr) -> Result<Attr> {
        let wrong = || invalid!("{axes} are not distinct axes, or parts of axes, of the mesh");
        let runs =
            axes.as_array().and_then(|axes| axes.iter().map(|&axis| self.run(axis)).collect());
        let runs: Vec<Run> = runs.ok_or_else(wrong)?;
        let nests = |(inner, outer): (&Run, &Run)| outer.stride % (inner.stride * inner.size) == 0;
        if !runs.iter().sorted_by_key(|run| (run.stride, run.size)).tuple_windows().all(nests) {
            return Err(wrong());
        }

        let offsets = runs.iter().fold(vec![0], |outer, run| {
            let steps = outer.into_iter().cartesian_product(0..run.size);
            steps.map(|(offset, step)| offset + step * run.stride).collect()
        });
        let count = self.ids.len() as i64;
        let firsts = (0..count).filter(|at| runs.iter().all(|run| at / run.stride % run.size == 0));
        let members = firsts.cartesian_product(&offsets);
        let ids = members.map(|(first, offset)| self.ids[(first + offset) as usize]).collect_vec();
        let size = offsets.len() as i64;
        let shape = Shape::new(ElementType::I64, [count / size, size]);
        Ok(Attr::dense_i64s(Type::tensor(axes.context(), &shape), &ids))
    }
}
