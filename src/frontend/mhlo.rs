//! Spells the text of MHLO as StableHLO, which began as a copy of it. Every token keeps its line.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;

use super::text::tokens;
use crate::ir::OwnedModule;

/// The attributes that are tensors in MHLO, and arrays in StableHLO.
const ARRAYS: &str = "base_dilations broadcast_dimensions broadcast_sizes dimensions edge_padding_high \
    edge_padding_low fft_length interior_padding known_expanding_dimensions \
    known_nonexpanding_dimensions lhs_dilation limit_indices permutation rhs_dilation slice_sizes \
    start_indices strides window_dilations window_dimensions window_reversal window_strides";

/// No array has more dimensions, so a longer list is left for the verifier to refuse.
const LONGEST_LIST: usize = 256;

pub(super) fn to_stablehlo(text: &[u8]) -> Cow<'_, [u8]> {
    // The names of many attributes start so in StableHLO too.
    let is_op = |token: &Range<usize>| {
        let (word, next) = (&text[token.clone()], text[token.end..].trim_ascii_start().first());
        op_name(word).is_some()
            && if word[0] == b'"' { next == Some(&b'(') } else { next != Some(&b'=') }
    };
    if memchr::memmem::find(text, b"mhlo.").is_none() || !tokens(text).any(|it| is_op(&it)) {
        return text.into();
    }
    let (known, mut spelled, mut done) = (OwnedModule::empty(), Vec::new(), 0);
    for token in tokens(text) {
        let (word, after) = (&text[token.clone()], &text[token.end..]);
        let twin = op_name(word).filter(|_| is_op(&token)).map(|name| match name {
            "copy" => "stablehlo.convert".into(),
            _ => format!("stablehlo.{name}"),
        });
        let (new, length) = match (twin.filter(|it| known.context().load_op(it)), word) {
            (Some(twin), [b'"', ..]) => (format!("\"{twin}\""), word.len()),
            (Some(twin), _) => (twin, word.len()),
            (_, b"#mhlo.rng_algorithm" | b"#mhlo.rng_distribution") if after.starts_with(b"<") => {
                (format!("#stablehlo<{} ", word["#mhlo.".len()..].escape_ascii()), word.len() + 1)
            }
            (_, [sigil @ (b'#' | b'!'), b'm', b'h', b'l', b'o', ..]) => {
                (format!("{}stablehlo", *sigil as char), 5)
            }
            _ => match ARRAYS.split(' ').find(|it| it.as_bytes() == word).zip(array(after)) {
                Some((name, (array, length))) => (format!("{name} = {array}"), word.len() + length),
                None => continue,
            },
        };
        spelled.extend([&text[done..token.start], new.as_bytes()].concat());
        done = token.start + length;
    }
    [&spelled, &text[done..]].concat().into()
}

fn op_name(token: &[u8]) -> Option<&str> {
    let name = token.strip_prefix(b"\"").unwrap_or(token).strip_prefix(b"mhlo.")?;
    Some(str::from_utf8(name).ok()?.trim_end_matches('"'))
}

/// `array<i64: 1, 1>` if `text` starts with `= dense<1> : tensor<2xi64>`, and the length of that.
fn array(text: &[u8]) -> Option<(String, usize)> {
    let length = text.iter().positions(|&byte| byte == b'>').nth(1)? + 1;
    let stated = str::from_utf8(&text[..length]).ok()?;
    let compact: String = stated.split_whitespace().collect();
    let (items, ty) =
        compact.strip_prefix("=dense<")?.strip_suffix('>')?.split_once(">:tensor<")?;
    let (count, element) = ty.split_once('x').filter(|it| ["i64", "i1"].contains(&it.1))?;
    let count = count.parse().ok().filter(|&count| count <= LONGEST_LIST)?;
    let items = match items.strip_prefix('[') {
        Some(listed) => listed.strip_suffix(']')?.into(),
        None => vec![items; count].join(","),
    };
    let (colon, lines) =
        (if count == 0 { "" } else { ": " }, "\n".repeat(stated.matches('\n').count()));
    Some((format!("array<{element}{colon}{items}>{lines}"), length))
}
