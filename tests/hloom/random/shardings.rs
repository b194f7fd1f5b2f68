//! Draws a mesh, and shardings for the arguments and for some operands of a random program.

use itertools::Itertools;

use super::dice::Dice;
use super::program::Program;
use super::writer::Value;

pub const MOST_DEVICES: usize = 8;

const MESHES: [&[i64]; 9] = [&[2], &[3], &[4], &[5], &[2, 2], &[2, 3], &[4, 2], &[2, 2, 2], &[8]];

struct Mesh {
    sizes: &'static [i64],
    /// The axes that can cut a dimension, of which some are halves of one.
    axes: Vec<String>,
}

impl Mesh {
    fn draw(dice: &mut Dice) -> Self {
        let sizes = dice.pick(&MESHES);
        let parts = |(name, &size): (usize, &i64)| match size % 4 == 0 && dice.one_in(2) {
            true => vec![format!("\"a{name}\":(1)2"), format!("\"a{name}\":(2){}", size / 2)],
            false => vec![format!("\"a{name}\"")],
        };
        Self { sizes, axes: sizes.iter().enumerate().flat_map(parts).collect() }
    }

    fn declaration(&self) -> String {
        let axes = self.sizes.iter().enumerate().map(|(name, size)| format!("\"a{name}\"={size}"));
        format!("sdy.mesh @mesh = <[{}]>\n", axes.format(", "))
    }

    /// Whether the parts are even is left to chance.
    fn sharding(&self, value: &Value, dice: &mut Dice) -> String {
        let mut dims = vec![Vec::new(); value.rank()];
        for axis in dice.order(self.axes.len()) {
            let dim = dice.below(value.rank());
            if value.dims[dim] > 0 && !dice.one_in(4) {
                dims[dim].push(self.axes[axis].as_str());
            }
        }
        let dim = |mut axes: Vec<&str>| {
            axes.extend(dice.one_in(4).then_some("?"));
            format!("{{{}}}", axes.join(", "))
        };
        format!("<@mesh, [{}]>", dims.into_iter().map(dim).format(", "))
    }
}

/// The program that offers donations, with annotations.
pub fn annotated(program: &Program, dice: &mut Dice) -> String {
    let mesh = Mesh::draw(dice);
    let (header, body) = program.donating.split_once('\n').unwrap();
    let arrays = program.values.iter().filter(|it| it.rank() > 0).collect_vec();
    let mut header = header.to_owned();
    for argument in arrays.iter().filter(|it| it.name.starts_with("%arg")) {
        let declared = format!("{}: {}", argument.name, argument.ty());
        let stated =
            format!("{declared} {{sdy.sharding = #sdy.sharding{}", mesh.sharding(argument, dice));
        header = match header.contains(&format!("{declared} {{")) {
            _ if dice.one_in(5) => header,
            true => header.replace(&format!("{declared} {{"), &format!("{stated}, ")),
            false => header.replace(&declared, &format!("{stated}}}")),
        };
    }
    let mut text = mesh.declaration() + &header + "\n";
    for (number, line) in body.lines().enumerate() {
        let operands = line.split_once("\"(").and_then(|(_, rest)| rest.split_once(')'));
        let operands = operands.into_iter().flat_map(|(list, _)| list.split(", "));
        let operands =
            operands.filter_map(|name| arrays.iter().find(|it| it.name == name)).collect_vec();
        let mut line = line.to_owned();
        if !operands.is_empty() && dice.one_in(4) {
            let value = dice.pick(&operands);
            let (name, sharding, ty) = (&value.name, mesh.sharding(value, dice), value.ty());
            text += &format!("  %s{number} = sdy.sharding_constraint {name} {sharding} : {ty}\n");
            for end in [",", ")"] {
                line = line.replacen(&format!("{name}{end}"), &format!("%s{number}{end}"), 1);
            }
        }
        text += &(line + "\n");
    }
    text
}
