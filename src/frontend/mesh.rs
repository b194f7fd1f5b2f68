//! Meshes of devices, and the replica groups that are given as their axes.
//!
//! The ids fill the mesh in row-major order, and a group is those that differ only along its axes:
//! in a mesh of `x = 2, y = 3`, the groups of `x` are `[[0, 3], [1, 4], [2, 5]]`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::scanner::Scanner;
use crate::ir::{Attr, Op, Pass, Type};
use crate::types::{Axis, ElementType, Result, Shape, invalid};

const MOST_IDS: i64 = 1 << 20;

pub const LIST_GROUPS: Pass = Pass {
    name: "list-groups",
    summary: "Turn replica groups that are axes of a mesh into lists of ids",
    run: list_groups,
};

fn list_groups(module: Op) -> Result<()> {
    let ops = &module.nested();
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
    /// Whether each prime factor of each axis takes even steps through the ids.
    is_regular: bool,
}

/// An axis of a mesh, or the middle factor of one.
pub struct AxisRef {
    name: String,
    /// The size of the factor before this one, and its own.
    part: Option<[i64; 2]>,
}

impl AxisRef {
    /// The axis `name`, or the part of it that follows as `:(1)2`.
    pub fn read(name: &str, scanner: &mut Scanner) -> Result<Self> {
        let part = scanner.eat(":(").then(|| -> Result<_> {
            let before = scanner.integer()?;
            scanner.expect(")")?;
            Ok([before, scanner.integer()?])
        });
        Ok(Self { name: name.into(), part: part.transpose()? })
    }
}

impl Mesh {
    /// Without `ids`, the devices are in order.
    pub fn new(axes: Vec<(String, i64)>, ids: Option<Vec<i64>>) -> Result<Self> {
        let count = axes.iter().fold(1, |count, &(_, size)| size.max(0).saturating_mul(count));
        if !(1..=MOST_IDS).contains(&count) || !axes.iter().map(|(name, _)| name).all_unique() {
            return Err(invalid!("a mesh needs distinct axes, and from 1 to {MOST_IDS} devices"));
        }
        let ids = ids.unwrap_or_else(|| (0..count).collect());
        if !ids.iter().copied().sorted().eq(0..count) {
            return Err(invalid!("the mesh needs each of {count} device ids once"));
        }
        let mut mesh = Self { axes, ids, is_regular: false };
        let primes = mesh.whole_axes().concat();
        let steps = |at| primes.iter().map(move |it| (Axis::part(&[*it], at), it.stride as usize));
        let expected = |at| steps(at).map(|(part, stride)| part * mesh.ids[stride]).sum::<i64>();
        mesh.is_regular = (0..count).map(expected).eq(mesh.ids.iter().copied());
        Ok(mesh)
    }

    pub fn devices(&self) -> i64 {
        self.ids.len() as i64
    }

    /// The device at each place along [`Self::axes`]; nothing if those go through the devices.
    pub fn order(&self) -> &[i64] {
        if self.is_regular { &[] } else { &self.ids }
    }

    /// The prime factors of all of `references`.
    pub fn axes<'a>(&self, references: impl IntoIterator<Item = &'a AxisRef>) -> Result<Vec<Axis>> {
        let primes = |reference: &AxisRef| match self.run(reference) {
            Some(run) => Ok(run.primes()),
            None => {
                Err(invalid!("the mesh has no axis \"{}\", or no such part of it", reference.name))
            }
        };
        let through_ids = |axis: Axis| match self.is_regular {
            true => Axis { stride: self.ids[axis.stride as usize], ..axis },
            false => axis,
        };
        references.into_iter().map(primes).flatten_ok().map_ok(through_ids).collect()
    }

    pub fn whole_axes(&self) -> Vec<Vec<Axis>> {
        let whole = |(name, _): &(String, i64)| AxisRef { name: name.clone(), part: None };
        self.axes.iter().flat_map(|axis| self.axes([&whole(axis)])).collect()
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

    fn run(&self, AxisRef { name, part }: &AxisRef) -> Option<Axis> {
        let (position, &(_, whole)) = self.axes.iter().find_position(|(own, _)| own == name)?;
        let [before, size] = part.unwrap_or([1, whole]);
        let span =
            before.checked_mul(size).filter(|&span| before > 0 && size > 0 && whole % span == 0)?;
        let inner: i64 = self.axes[position + 1..].iter().map(|(_, size)| size).product();
        Some(Axis { stride: inner * whole / span, size })
    }

    /// The groups along `axes`, unless those overlap or are not of this mesh.
    pub fn groups(&self, axes: &[AxisRef]) -> Option<Vec<Vec<i64>>> {
        let runs: Vec<Axis> = axes.iter().map(|axis| self.run(axis)).collect::<Option<_>>()?;
        let are_apart = runs.iter().tuple_combinations().all(|(one, other)| !one.overlaps(*other));
        let ids = |group: Vec<i64>| group.into_iter().map(|at| self.ids[at as usize]).collect();
        are_apart.then(|| Axis::groups(&runs, self.devices()).into_iter().map(ids).collect())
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

/// `[2,3]T(1,0)`: the ids in order, reshaped, transposed and flattened.
pub fn iota(scanner: &mut Scanner) -> Result<Vec<i64>> {
    let start = *scanner;
    let dims = scanner.list("[]", Scanner::index)?;
    let order = match scanner.eat("T") {
        true => scanner.list("()", Scanner::index)?,
        false => (0..dims.len()).collect(),
    };
    let count = |dims: &[usize]| dims.iter().fold(1, |count, &dim| dim.saturating_mul(count));
    if !(1..=MOST_IDS as usize).contains(&count(&dims))
        || !order.iter().copied().sorted().eq(0..dims.len())
    {
        return Err(start.expected("a shape of ids, with a permutation of its axes"));
    }
    Ok(order.iter().fold(vec![0], |outer, &axis| {
        let stride = count(&dims[axis + 1..]);
        let positions = outer.into_iter().cartesian_product(0..dims[axis]);
        positions.map(|(id, position)| id + (position * stride) as i64).collect()
    }))
}
