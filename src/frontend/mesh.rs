//! Turns replica groups that are given as axes of a mesh into lists of ids.
//!
//! The ids fill the mesh in row-major order, and a group is those that differ only along its axes:
//! in a mesh of `x = 2, y = 3`, the groups of `x` are `[[0, 3], [1, 4], [2, 5]]`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{Attr, Op, Type};
use crate::types::{ElementType, Result, Shape, invalid};

pub const MOST_IDS: i64 = 1 << 20;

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
        let listed = Mesh::read(mesh).and_then(|mesh| mesh.groups_attribute(axes));
        op.set_attribute("replica_groups", listed.map_err(|error| op.blame(error))?);
    }
    Ok(())
}

/// A field of a record, or of the plain dictionary that JAX writes instead.
fn field(record: Attr, name: &str) -> Option<Attr> {
    record.fields().unwrap_or(record).get(name)
}

fn name_of(axis: Attr) -> Option<String> {
    Some(field(axis, "name")?.as_str()?.into())
}

pub struct Mesh {
    /// The name and the size of each axis.
    axes: Vec<(String, i64)>,
    ids: Vec<i64>,
}

/// An axis of a mesh, or the middle factor of one.
pub struct AxisRef {
    pub name: String,
    /// The size of the factor before this one, and its own.
    pub part: Option<[i64; 2]>,
}

/// A way through the mesh: `size` positions, `stride` apart.
#[derive(Clone, Copy)]
struct Run {
    stride: i64,
    size: i64,
}

impl Mesh {
    /// Without `ids`, the devices are in order.
    pub fn new(axes: Vec<(String, i64)>, ids: Option<Vec<i64>>) -> Result<Self> {
        let count = axes.iter().fold(1, |count, &(_, size)| size.max(0).saturating_mul(count));
        if !(1..=MOST_IDS).contains(&count) || !axes.iter().map(|(name, _)| name).all_unique() {
            return Err(invalid!("a mesh needs distinct axes, and from 1 to {MOST_IDS} devices"));
        }
        let ids = ids.unwrap_or_else(|| (0..count).collect());
        match ids.len() as i64 == count {
            true => Ok(Self { axes, ids }),
            false => Err(invalid!("the mesh needs {count} device ids")),
        }
    }

    fn read(mesh: Attr) -> Result<Self> {
        let axis = |axis| Some((name_of(axis)?, field(axis, "size")?.as_i64()?));
        let axes = field(mesh, "axes").and_then(Attr::as_array);
        let axes = axes
            .and_then(|axes| axes.into_iter().map(axis).collect())
            .ok_or_else(|| invalid!("the replica groups need a mesh, and {mesh} is none"))?;
        let ids = field(mesh, "device_ids").map(|ids| ids.as_dense_i64s().unwrap_or_default());
        Self::new(axes, ids)
    }

    fn run(&self, AxisRef { name, part }: &AxisRef) -> Option<Run> {
        let (position, &(_, whole)) = self.axes.iter().find_position(|(own, _)| own == name)?;
        let [before, size] = part.unwrap_or([1, whole]);
        let span =
            before.checked_mul(size).filter(|&span| before > 0 && size > 0 && whole % span == 0)?;
        let inner: i64 = self.axes[position + 1..].iter().map(|(_, size)| size).product();
        Some(Run { stride: inner * whole / span, size })
    }

    /// The groups along `axes`, unless those overlap or are not of this mesh.
    pub fn groups(&self, axes: &[AxisRef]) -> Option<Vec<Vec<i64>>> {
        let runs: Vec<Run> = axes.iter().map(|axis| self.run(axis)).collect::<Option<_>>()?;
        let nests = |(inner, outer): (&Run, &Run)| outer.stride % (inner.stride * inner.size) == 0;
        if !runs.iter().sorted_by_key(|run| (run.stride, run.size)).tuple_windows().all(nests) {
            return None;
        }

        let offsets = runs.iter().fold(vec![0], |outer, run| {
            let steps = outer.into_iter().cartesian_product(0..run.size);
            steps.map(|(offset, step)| offset + step * run.stride).collect()
        });
        let count = self.ids.len() as i64;
        let firsts = (0..count).filter(|at| runs.iter().all(|run| at / run.stride % run.size == 0));
        let group =
            |first| offsets.iter().map(|offset| self.ids[(first + offset) as usize]).collect();
        Some(firsts.map(group).collect())
    }

    fn groups_attribute(&self, axes: Attr) -> Result<Attr> {
        let reference = |axis| {
            let part = field(axis, "sub_axis_info")?.as_i64s()?.try_into().ok();
            Some(AxisRef { name: name_of(axis)?, part })
        };
        let references: Option<Vec<_>> =
            axes.as_array().and_then(|axes| axes.into_iter().map(reference).collect());
        let groups =
            references.and_then(|references| self.groups(&references)).ok_or_else(|| {
                invalid!("{axes} are not distinct axes, or parts of axes, of the mesh")
            })?;
        let shape = Shape::new(ElementType::I64, [groups.len() as i64, groups[0].len() as i64]);
        Ok(Attr::dense_i64s(Type::tensor(axes.context(), &shape), &groups.concat()))
    }
}
