//! The `name=value` attributes of an instruction, each read when it is asked for.
//!
//! Invariant: an attribute that nobody asks for is an error, unless it is known to be harmless.

use std::cell::Cell;
use std::str::FromStr;

use itertools::Itertools;

use super::groups;
use super::shape::HloShape;
use crate::frontend::scanner::Scanner;
use crate::ir::ops::{ImageAxes, KernelAxes, PadAxis, SliceAxis, WindowAxis};
use crate::types::{Result, invalid, unsupported};

/// Attributes that say how XLA would compute a value, or where it came from, but not what it is.
const HARMLESS: &[&str] = &[
    "backend_config",
    "constrain_layout",
    "control-predecessors",
    "frontend_attributes",
    "inferred_dimension",
    "is_composite",
    "kind",
    "metadata",
    "origin",
    "outfeed_shape",
    "output_to_operand_aliasing",
    "parameter_replication",
    "result_accuracy",
    "sharding",
    "statistics",
];

pub struct Attributes<'a>(Vec<Attribute<'a>>);

struct Attribute<'a> {
    name: &'a str,
    value: Scanner<'a>,
    is_read: Cell<bool>,
}

impl<'a> Attributes<'a> {
    /// Any number of `, name=value`.
    pub fn read(scanner: &mut Scanner<'a>) -> Result<Self> {
        let mut all = Vec::new();
        while scanner.eat(",") {
            let name = scanner.word()?;
            scanner.expect("=")?;
            all.push(Attribute { name, value: *scanner, is_read: Cell::new(false) });
            match name {
                "literal" => _ = HloShape::read(scanner)?,
                "replica_groups" if scanner.sees("mesh") => _ = groups::mesh(scanner)?,
                _ => {}
            }
            scanner.opaque()?;
        }
        Ok(Self(all))
    }

    pub fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut Scanner<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        let attribute = self.0.iter().find(|attribute| attribute.name == name);
        let attribute = attribute.inspect(|attribute| attribute.is_read.set(true));
        attribute.map(|attribute| read(&mut { attribute.value })).transpose()
    }

    pub fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut Scanner<'a>) -> Result<T>,
    ) -> Result<T> {
        self.optional(name, read)?.ok_or_else(|| invalid!("the attribute `{name}` is missing"))
    }

    /// An attribute that HLO leaves out when it is empty, zero or false.
    pub fn or_default<T: Default>(
        &self,
        name: &str,
        read: impl FnOnce(&mut Scanner<'a>) -> Result<T>,
    ) -> Result<T> {
        Ok(self.optional(name, read)?.unwrap_or_default())
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.or_default(name, |value| value.parse("`true` or `false`"))
    }

    pub fn axes(&self, name: &str) -> Result<Vec<usize>> {
        self.or_default(name, Scanner::indices)
    }

    /// The one entry of `dimensions`.
    pub fn axis(&self) -> Result<usize> {
        let axes = self.required("dimensions", Scanner::indices)?;
        axes.into_iter().exactly_one().map_err(|_| invalid!("`dimensions` must name one axis"))
    }

    pub fn sizes(&self, name: &str) -> Result<Vec<i64>> {
        self.required(name, |value| value.list("{}", Scanner::integer))
    }

    pub fn ensure_all_read(&self) -> Result<()> {
        let is_missed = |one: &&Attribute| !one.is_read.get() && !HARMLESS.contains(&one.name);
        self.0.iter().find(is_missed).map_or(Ok(()), |Attribute { name, value, .. }| {
            Err(value.blame(unsupported!("the attribute `{name}` is not supported here")))
        })
    }
}

/// Reads a case of an enum, which HLO writes in either case and after `prefix`.
pub fn case<T: FromStr>(prefix: &str) -> impl Fn(&mut Scanner) -> Result<T> {
    move |scanner| {
        let (start, word) = (*scanner, scanner.word()?);
        let name = word.strip_prefix(prefix).unwrap_or(word).to_uppercase();
        name.parse().map_err(|_| start.blame(invalid!("`{word}` is not a value of this attribute")))
    }
}

/// `{[0:4], [1:9:2]}`
pub fn slice(scanner: &mut Scanner) -> Result<Vec<SliceAxis>> {
    scanner.list("{}", |axis| {
        axis.expect("[")?;
        let start = axis.integer()?;
        axis.expect(":")?;
        let limit = axis.integer()?;
        let stride = if axis.eat(":") { axis.integer()? } else { 1 };
        axis.expect("]").map(|()| SliceAxis { start, limit, stride })
    })
}

/// `1_2x0_-1`: for each axis, what `read` makes of its integers.
fn per_axis<T>(scanner: &mut Scanner, read: impl Fn(&[i64]) -> Option<T>) -> Result<Vec<T>> {
    let start = *scanner;
    let axis =
        |text: &str| read(&text.split('_').map(str::parse).try_collect::<_, Vec<_>, _>().ok()?);
    let axes = scanner.word()?.split('x').map(axis).collect::<Option<_>>();
    axes.ok_or_else(|| start.expected("integers for each axis, with `x` between the axes"))
}

pub fn padding(scanner: &mut Scanner) -> Result<Vec<PadAxis>> {
    per_axis(scanner, |amounts| match *amounts {
        [low, high] => Some(PadAxis { low, high, interior: 0 }),
        [low, high, interior] => Some(PadAxis { low, high, interior }),
        _ => None,
    })
}

/// `{size=3x3 stride=2x1 pad=1_1x0_0}`
pub fn window(scanner: &mut Scanner) -> Result<Vec<WindowAxis>> {
    let mut window = Vec::new();
    scanner.expect("{")?;
    while !scanner.eat("}") {
        let (start, key) = (*scanner, scanner.word()?);
        scanner.expect("=")?;
        let values = per_axis(scanner, |values| Some(values.to_vec()))?;
        if window.is_empty() {
            window = vec![WindowAxis::of_size(1); values.len()];
        }
        if values.len() != window.len() {
            return Err(start.expected(format_args!("values for {} axes", window.len())));
        }
        for (axis, values) in window.iter_mut().zip(values) {
            match (key, &values[..]) {
                ("size", &[size]) => axis.size = size,
                ("stride", &[stride]) => axis.stride = stride,
                ("pad", &[low, high]) => (axis.low, axis.high) = (low, high),
                ("lhs_dilate", &[step]) => axis.base_dilation = step,
                ("rhs_dilate", &[step]) => axis.window_dilation = step,
                ("rhs_reversal", &[flag]) => axis.reversed = flag != 0,
                _ => return Err(start.expected("a part of a window, such as `pad=1_1`")),
            }
        }
    }
    Ok(window)
}

/// `b01f_01io->b01f`
pub fn convolution_labels(scanner: &mut Scanner) -> Result<(ImageAxes, KernelAxes, ImageAxes)> {
    fn roles(labels: &str, letters: [char; 2]) -> Option<(usize, usize, Vec<usize>)> {
        let digits = 0..u32::try_from(labels.len().checked_sub(2)?).ok()?;
        let spatial = digits.map(|digit| labels.find(char::from_digit(digit, 10)?));
        Some((labels.find(letters[0])?, labels.find(letters[1])?, spatial.collect::<Option<_>>()?))
    }
    fn image(labels: &str) -> Option<ImageAxes> {
        let (batch, feature, spatial) = roles(labels, ['b', 'f'])?;
        Some(ImageAxes { batch, feature, spatial })
    }
    fn all(text: &str) -> Option<(ImageAxes, KernelAxes, ImageAxes)> {
        let (operands, output) = text.split_once("->")?;
        let (input, kernel) = operands.split_once('_')?;
        let (input_feature, output_feature, spatial) = roles(kernel, ['i', 'o'])?;
        Some((image(input)?, KernelAxes { input_feature, output_feature, spatial }, image(output)?))
    }
    let start = *scanner;
    all(scanner.opaque()?).ok_or_else(|| start.expected("labels such as `b01f_01io->b01f`"))
}

/// `{{0,1},{1,0}}`
pub fn pairs(scanner: &mut Scanner) -> Result<Vec<[i64; 2]>> {
    scanner.list("{}", |pair| {
        let start = *pair;
        pair.list("{}", Scanner::integer)?.try_into().map_err(|_| start.expected("a pair of ids"))
    })
}

/// A part of a parameter or an operand.
pub struct Source {
    pub number: usize,
    pub path: Vec<usize>,
    pub must_alias: bool,
}

/// `(0, {1})`, or `(0, {1}, must-alias)`.
pub fn source(scanner: &mut Scanner) -> Result<Source> {
    scanner.expect("(")?;
    let number = scanner.index()?;
    scanner.expect(",")?;
    let path = scanner.indices()?;
    let must_alias = scanner.eat(",") && !scanner.eat("may-alias");
    if must_alias && !scanner.eat("must-alias") {
        return Err(scanner.expected("`may-alias` or `must-alias`"));
    }
    scanner.expect(")").map(|()| Source { number, path, must_alias })
}

/// `{ {0}: (0, {1}) }`: parts of the output, each with the part of an input that it lives in.
pub fn aliases(scanner: &mut Scanner) -> Result<Vec<(Vec<usize>, Source)>> {
    scanner.list("{}", |alias| {
        let output = alias.indices()?;
        alias.expect(":")?;
        Ok((output, source(alias)?))
    })
}
