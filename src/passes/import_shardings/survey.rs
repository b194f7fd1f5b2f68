//! Finds a module's annotations in each of the places that they can be in, and what they come to.

use itertools::Itertools;

use super::manual;
use crate::frontend::sharding::{FRONTEND_ATTRIBUTES, GSPMD, Meshes, Stated, gspmd};
use crate::ir::{Attr, Op, Opcode};
use crate::types::{Axis, Error, Result, invalid};

const SHARDY: &str = "sdy.sharding";

/// Those that mean nothing once they are imported.
pub const ATTRIBUTES: [&str; 3] = [SHARDY, "sdy.sharding_rule", GSPMD];

#[derive(Default)]
pub struct Survey {
    meshes: Meshes,
    pub devices: i64,
    /// The whole axes of all meshes.
    pub axes: Vec<Vec<Axis>>,
    /// Whether some code is written for one of several devices.
    pub is_manual: bool,
    /// Whether only calls mark where such code starts and ends.
    pub has_boundaries: bool,
}

impl Survey {
    /// Nothing if the module, which has these `ops`, has no annotation.
    pub fn of(module: Op, ops: &[Op]) -> Result<Option<Self>> {
        let mut survey = Self { devices: 1, ..Self::default() };
        if let Some(meshes) = frontend_text(module.attribute(FRONTEND_ATTRIBUTES), "meshes") {
            survey.meshes.declare_all(&meshes).map_err(|error| module.blame(plain(error)))?;
        }
        for op in ops.iter().filter(|op| op.name() == "sdy.mesh") {
            let [name, mesh] =
                ["sym_name", "mesh"].map(|it| text(op.attribute(it)).unwrap_or_default());
            survey.meshes.declare(&name, &mesh).map_err(|error| op.blame(plain(error)))?;
        }
        let mut is_annotated = false;
        for &op in ops {
            is_annotated |= survey.take_in(op).map_err(|error| op.blame(error))?;
        }
        survey.is_manual |= survey.has_boundaries && survey.devices > 1;
        Ok(is_annotated.then_some(survey))
    }

    /// Tells whether `op` has any annotation.
    fn take_in(&mut self, op: Op) -> Result<bool> {
        let (mut all, is_shardys) =
            (self.stated(|name| op.attribute(name))?, op.name().starts_with("sdy."));
        if op.is(Opcode::Function) {
            let sides = ["arg_attrs", "res_attrs"].map(|name| op.attribute(name)?.as_array());
            for dictionary in sides.into_iter().flatten().flatten() {
                all.extend(self.stated(|name| dictionary.get(name))?);
            }
        } else if is_shardys || manual::is_boundary(op) {
            for name in ["sharding", "in_shardings", "out_shardings"] {
                all.extend(self.listed(op, name)?);
            }
            self.is_manual |= !self.manual_axes(op)?.is_empty();
            self.has_boundaries |= !is_shardys;
        }
        for stated in &all {
            let Stated::Tiled { devices: devices @ 2.., axes, .. } = stated else { continue };
            if ![1, *devices].contains(&self.devices) {
                return Err(invalid!(
                    "its mesh has {devices} devices, and another has {}",
                    self.devices
                ));
            }
            self.devices = *devices;
            let new = axes.iter().filter(|it| !it.is_empty() && !self.axes.contains(it)).cloned();
            self.axes.extend(new.collect_vec());
        }
        Ok(is_shardys || !all.is_empty())
    }

    /// What the attributes of an op, an argument or a result say.
    pub fn stated(&self, attribute: impl Fn(&str) -> Option<Attr>) -> Result<Vec<Stated>> {
        let passed = || frontend_text(attribute(FRONTEND_ATTRIBUTES), "sharding");
        // GSPMD's may also be a protocol buffer, which only says where a value should lie.
        let gspmd = || text(attribute(GSPMD)).filter(|text| text.starts_with('{'));
        match text(attribute(SHARDY)).or_else(passed) {
            Some(shardy) => self.meshes.shardings(&shardy),
            None => gspmd().map_or(Ok(Vec::new()), |text| gspmd::shardings(&text)),
        }
        .map_err(plain)
    }

    /// The shardings in one of the own attributes of Shardy's op, or of the call that stands for it.
    pub fn listed(&self, op: Op, name: &str) -> Result<Vec<Stated>> {
        own_text(op, name)
            .map_or(Ok(Vec::new()), |text| self.meshes.shardings(&text).map_err(plain))
    }

    pub fn manual_axes(&self, op: Op) -> Result<Vec<Axis>> {
        let Some(names) = own_text(op, "manual_axes") else { return Ok(Vec::new()) };
        let sides = ["in_shardings", "out_shardings"].into_iter().filter_map(|it| own_text(op, it));
        let axes = sides.map(|side| self.meshes.manual_axes(&names, &side).map_err(plain));
        axes.process_results(|mut axes| axes.find(|it| !it.is_empty()).unwrap_or_default())
    }
}

/// The error of a scanner, without its place in the annotation.
fn plain(error: Error) -> Error {
    invalid!("a sharding is wrong: {}", error.message())
}

fn text(attribute: Option<Attr>) -> Option<String> {
    attribute?.as_str().map(String::from)
}

fn frontend_text(dictionary: Option<Attr>, name: &str) -> Option<String> {
    text(dictionary?.get(&format!("xla.sdy.{name}")))
}

fn own_text(op: Op, name: &str) -> Option<String> {
    text(op.attribute(name)).or_else(|| frontend_text(op.attribute(FRONTEND_ATTRIBUTES), name))
}

pub fn target(op: Op) -> Option<String> {
    text(op.attribute("call_target_name"))
}

/// Whether `op` is a custom call that stands for a constraint.
pub fn is_annotation(op: Op) -> bool {
    matches!(target(op).as_deref(), Some("Sharding" | "xla.sdy.FuncResultSharding"))
        && op.result_types() == op.operands().iter().map(|it| it.ty()).collect_vec()
}

/// The dimensions that GSPMD's constraint leaves open.
pub fn unspecified_dims(op: Op) -> Vec<usize> {
    let config = text(op.attribute("backend_config")).unwrap_or_default();
    let list = config.strip_prefix("unspecified_dims=").unwrap_or_default();
    list.split(['[', ',', ']']).filter_map(|dim| dim.trim().parse().ok()).collect()
}

/// A number that the pretty syntax leaves as text.
fn number(op: Op, name: &str, spellings: &[&str]) -> Option<i64> {
    let attribute = op.attribute(name)?;
    let spelled = |text| spellings.iter().position(|&it| it == text).map(|at| at as i64);
    attribute.as_i64().or_else(|| attribute.as_str().and_then(|it| spelled(it).or(it.parse().ok())))
}

pub fn group(op: Op) -> Option<i64> {
    number(op, "group_id", &[])
}

pub fn barrier(op: Op) -> Option<(bool, bool)> {
    let allowed = number(op, "allowed_direction", &["NONE", "FORWARD", "BACKWARD", "BOTH"])?;
    Some((allowed & 1 == 0, allowed & 2 == 0))
}
