//! Shardy's attributes: meshes, shardings and lists of manual axes.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Annotation, Stated};
use crate::frontend::mesh::{AxisRef, Mesh};
use crate::frontend::scanner::Scanner;
use crate::types::{Axis, Reduction, Result, Sharding, invalid};

/// The meshes of a module, by name.
#[derive(Default)]
pub struct Meshes(FxHashMap<String, Rc<Declared>>);

enum Declared {
    Mesh(Mesh),
    /// It has no axes, and one device.
    Maximal(i64),
}

impl Meshes {
    /// `text` is as in `<["x"=2, "y"=4], device_ids=[…]>`.
    pub fn declare(&mut self, name: &str, text: &str) -> Result<()> {
        self.0.insert(name.into(), mesh(&mut scan(text, &["mesh"]))?);
        Ok(())
    }

    /// `text` is as in `{mesh = #sdy.mesh<…>, …}`, which HLO has.
    pub fn declare_all(&mut self, text: &str) -> Result<()> {
        let entry = |scanner: &mut Scanner| {
            let name = name(scanner)?;
            scanner.expect("=")?;
            scanner.expect("#sdy.mesh")?;
            Ok((name, mesh(scanner)?))
        };
        self.0.extend(Scanner::new(text, "").list("{}", entry)?);
        Ok(())
    }

    /// One sharding, or a list with one for each value.
    pub fn shardings(&self, text: &str) -> Result<Vec<Stated>> {
        self.each(text, sharding)
    }

    /// The axes that `text` names, in the mesh of the first of `shardings`.
    pub fn manual_axes(&self, text: &str, shardings: &str) -> Result<Vec<Axis>> {
        let references = scan(text, &["manual_axes"]).list("{}", axis_ref)?;
        let axes = self.each(shardings, |mesh, scanner| {
            sharding(mesh, scanner)?;
            Ok(match mesh {
                Declared::Mesh(mesh) => mesh.axes(&references).ok(),
                Declared::Maximal(_) => None,
            })
        })?;
        match (axes.is_empty(), axes.into_iter().flatten().next()) {
            (_, Some(axes)) => Ok(axes),
            (is_empty, _) if is_empty || references.is_empty() => Ok(Vec::new()),
            _ => Err(invalid!("the manual axes {text} are not axes of the mesh")),
        }
    }

    fn each<T>(
        &self,
        text: &str,
        read: impl Fn(&Declared, &mut Scanner) -> Result<T>,
    ) -> Result<Vec<T>> {
        let one = |scanner: &mut Scanner| {
            scanner.expect("<")?;
            let mesh = if scanner.eat("@") {
                let name = name(scanner)?;
                self.0.get(&name).cloned().ok_or_else(|| invalid!("there is no mesh @{name}"))?
            } else {
                scanner.expect("mesh").and_then(|()| mesh(scanner))?
            };
            scanner.expect(",")?;
            let value = read(&mesh, scanner)?;
            scanner.expect(">").map(|()| value)
        };
        let scanner = &mut scan(text, &["sharding_per_value<", "sharding"]);
        if scanner.sees("[") { scanner.list("[]", one) } else { Ok(vec![one(scanner)?]) }
    }
}

/// A scanner after the name of an attribute, which the syntax of an op leaves out.
fn scan<'a>(text: &'a str, names: &[&str]) -> Scanner<'a> {
    let mut scanner = Scanner::new(text, "");
    _ = scanner.eat("#sdy.") || scanner.eat("#sdy<");
    _ = names.iter().any(|name| scanner.eat(name));
    scanner
}

fn name(scanner: &mut Scanner) -> Result<String> {
    Ok(if scanner.sees("\"") { scanner.quoted()? } else { scanner.word()? }.into())
}

fn mesh(scanner: &mut Scanner) -> Result<Rc<Declared>> {
    scanner.expect("<")?;
    let axes = scanner.list("[]", |axis| {
        let name = axis.quoted()?.into();
        axis.expect("=")?;
        Ok((name, axis.integer()?))
    })?;
    let ids = scanner.eat(",").then(|| {
        scanner.expect("device_ids")?;
        scanner.expect("=")?;
        scanner.list("[]", Scanner::integer)
    });
    let ids = ids.transpose()?;
    scanner.expect(">")?;
    Ok(Rc::new(match (&axes[..], ids.as_deref()) {
        ([], Some(&[device])) => Declared::Maximal(device),
        _ => Declared::Mesh(Mesh::new(axes, ids)?),
    }))
}

/// `"x"`, or a part of it as `"x":(1)2`.
fn axis_ref(scanner: &mut Scanner) -> Result<AxisRef> {
    AxisRef::read(scanner.quoted()?, scanner)
}

/// `[{"x", ?}p1, {}], replicated={"y"}, unreduced=max{"z"}`
fn sharding(mesh: &Declared, scanner: &mut Scanner) -> Result<Stated> {
    let dims = scanner.list("[]", |dim| {
        let axes = dim.list("{}", |it| (!it.eat("?")).then(|| axis_ref(it)).transpose())?;
        Ok((axes, dim.eat("p").then(|| dim.integer()).transpose()?))
    })?;
    let mut clause = |keyword| -> Result<_> {
        let mut ahead = *scanner;
        if !(ahead.eat(",") && ahead.eat_keyword(keyword) && ahead.eat("=")) {
            return Ok((Reduction::Sum, Vec::new()));
        }
        *scanner = ahead;
        let kinds = [("sum", Reduction::Sum), ("max", Reduction::Max), ("min", Reduction::Min)];
        let kind = kinds.into_iter().find(|(word, _)| scanner.eat(word)).unwrap_or(kinds[0]).1;
        Ok((kind, scanner.list("{}", axis_ref)?))
    };
    let ((_, replicated), (reduction, unreduced)) = (clause("replicated")?, clause("unreduced")?);
    let mesh = match mesh {
        &Declared::Maximal(device) => return Ok(Stated::Maximal(device)),
        Declared::Mesh(mesh) => mesh,
    };
    let cuts = dims.iter().map(|(axes, _)| mesh.axes(axes.iter().flatten()));
    let (unreduced, order) = (mesh.axes(&unreduced)?, mesh.order().to_vec());
    let priorities = dims.iter().enumerate().filter_map(|(dim, &(_, it))| Some((dim, it?)));
    let annotation = Annotation {
        sharding: Sharding { dims: cuts.try_collect()?, unreduced, reduction, order }.normalized(),
        open: dims.iter().positions(|(axes, _)| axes.iter().any(Option::is_none)).collect(),
        replicated: mesh.axes(&replicated)?,
        priorities: priorities.collect(),
        ..Annotation::default()
    };
    let (devices, axes) = (mesh.devices(), mesh.whole_axes());
    Ok(Stated::Tiled { annotation: Box::new(annotation.checked()?), devices, axes })
}
