//! Dots, with their algorithms, block scaling and structured sparsity.

use itertools::Itertools;

use super::instruction::Site;
use super::kinds;
use crate::frontend::scanner::Scanner;
use crate::ir::Type;
use crate::ir::ops::{BlockScaling, CompressedDot, DotAlgorithm, OpKind, Sparsity};
use crate::types::{Result, invalid, unsupported};

pub fn kind(site: &Site) -> Result<OpKind> {
    let attributes = &site.instruction.attributes;
    let mut dot = kinds::dot(attributes)?;
    dot.algorithm = attributes.or_default("algorithm", |name| algorithm(site, name))?;
    if dot.algorithm.is_some() {
        // The algorithm overrules it.
        dot.precision = Default::default();
    }
    Ok(OpKind::dot_general(CompressedDot {
        dot,
        scaling: attributes.or_default("block_scaling_config", |it| per_factor(it, scaling))?,
        sparsity: attributes.or_default("sparsity_config", |it| per_factor(it, sparsity))?,
    }))
}

fn algorithm(site: &Site, scanner: &mut Scanner) -> Result<Option<DotAlgorithm>> {
    let (start, name) = (*scanner, scanner.word()?);
    // Without a type, the factors keep their own.
    let (factors, sum, primitive_operations) = match name {
        "unset" => return Ok(None),
        "dot_any_f8_any_f8_f32" | "dot_any_f8_any_f8_f32_fast_accum" => (None, "f32", 1),
        "dot_f16_f16_f16" => (Some("f16"), "f16", 1),
        "dot_f16_f16_f32" => (Some("f16"), "f32", 1),
        "dot_bf16_bf16_bf16" => (Some("bf16"), "bf16", 1),
        "dot_bf16_bf16_f32" => (Some("bf16"), "f32", 1),
        "dot_bf16_bf16_f32_x3" => (Some("bf16"), "f32", 3),
        "dot_bf16_bf16_f32_x6" => (Some("bf16"), "f32", 6),
        "dot_bf16_bf16_f32_x9" => (Some("bf16"), "f32", 9),
        "dot_bf16_bf16_fp8x3" => (Some("f8E4M3FN"), "f32", 3),
        "dot_bf16_bf16_fp8x4" => (Some("f8E4M3FN"), "f32", 4),
        "dot_tf32_tf32_f32" => (Some("tf32"), "f32", 1),
        "dot_tf32_tf32_f32_x3" => (Some("tf32"), "f32", 3),
        "dot_f32_f32_f32" => (Some("f32"), "f32", 1),
        "dot_f64_f64_f64" => (Some("f64"), "f64", 1),
        _ => return Err(start.blame(unsupported!("the dot algorithm `{name}` is not supported"))),
    };
    let parse = |name| Type::try_parse(site.cursor.context(), name);
    let precision_types = match factors {
        Some(name) => [parse(name)?; 2],
        None => {
            let own = site.leaves().into_iter().map(|factor| factor.ty().scalar()).next_array();
            own.ok_or_else(|| invalid!("a dot needs two factors"))?
        }
    };
    Ok(Some(DotAlgorithm {
        precision_types,
        accumulation_type: parse(sum)?,
        component_counts: [1, 1],
        primitive_operations,
        allows_imprecise_accumulation: name.ends_with("fast_accum"),
    }))
}

/// `{lhs={…} rhs={…}}`, where either may be left out.
fn per_factor<T>(
    scanner: &mut Scanner,
    read: fn(&mut Scanner) -> Result<T>,
) -> Result<[Option<T>; 2]> {
    scanner.expect("{")?;
    let mut side = |name| {
        let side = field(scanner, name, |side| {
            side.expect("{")?;
            let value = read(side)?;
            side.expect("}").map(|()| value)
        });
        scanner.eat(",");
        side
    };
    let sides = [side("lhs")?, side("rhs")?];
    scanner.expect("}").map(|()| sides)
}

/// `scale_idx=2 zero_idx=3 strides=0x4 steps=0x2 block_sizes=1x4`
fn scaling(scanner: &mut Scanner) -> Result<BlockScaling> {
    Ok(BlockScaling {
        scales: required(scanner, "scale_idx", Scanner::index)?,
        zero_points: field(scanner, "zero_idx", Scanner::index)?,
        strides: field(scanner, "strides", integers)?.unwrap_or_default(),
        steps: field(scanner, "steps", integers)?.unwrap_or_default(),
        block_sizes: field(scanner, "block_sizes", integers)?.unwrap_or_default(),
    })
}

/// `sparsity=1x2 dimension=1 stride=1 idx=4`
fn sparsity(scanner: &mut Scanner) -> Result<Sparsity> {
    let start = *scanner;
    let [kept, group_size] = required(scanner, "sparsity", integers)?[..] else {
        return Err(start.expected("a sparsity such as `1x4`"));
    };
    Ok(Sparsity {
        kept,
        group_size,
        axis: required(scanner, "dimension", Scanner::index)?,
        stride: required(scanner, "stride", Scanner::integer)?,
        indices: required(scanner, "idx", Scanner::index)?,
    })
}

/// `name=value`, if that is next.
fn field<'a, T>(
    scanner: &mut Scanner<'a>,
    name: &str,
    read: impl FnOnce(&mut Scanner<'a>) -> Result<T>,
) -> Result<Option<T>> {
    scanner.eat_keyword(name).then(|| scanner.expect("=").and_then(|()| read(scanner))).transpose()
}

fn required<'a, T>(
    scanner: &mut Scanner<'a>,
    name: &str,
    read: impl FnOnce(&mut Scanner<'a>) -> Result<T>,
) -> Result<T> {
    field(scanner, name, read)?.ok_or_else(|| scanner.expected(format_args!("`{name}`")))
}

/// `1x4`
fn integers(scanner: &mut Scanner) -> Result<Vec<i64>> {
    let start = *scanner;
    let integers = scanner.word()?.split('x').map(str::parse).try_collect();
    integers.map_err(|_| start.expected("integers with `x` between them"))
}
