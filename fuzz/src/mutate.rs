//! Mutates programs token by token.
//!
//! A changed byte seldom leaves a program that parses, and hardly ever one that verifies. Changing
//! a size or a type *everywhere* often does, and so reaches the passes and the code generator.

use fastrand::Rng;

const NUMBERS: &str = "0 0 0 1 1 1 2 2 3 4 5 7 8 9 15 16 17 31 33 64 65 129 257 -1 -1 -2 -7 ? \
    65536 2147483647 2147483648 4294967297 4611686018427387904 9223372036854775807 -9223372036854775808";

/// Words that can stand for each other.
const FAMILIES: &[&str] = &[
    "i1 i2 i4 i8 i16 i32 i64 ui2 ui4 ui8 ui16 ui32 ui64 index",
    "f16 bf16 f32 f64 f8E4M3FN f8E5M2 f8E4M3FNUZ f8E8M0FNU f6E2M3FN f4E2M1FN complex<f32> complex<f64>",
    "i1 i4 i8 ui16 i32 ui64 bf16 f32 f64 complex<f32>",
    "pred s4 s8 s32 s64 u8 u32 u64 f16 bf16 f32 f64 c64 c128 token",
    "add subtract multiply divide remainder maximum minimum power atan2 and or xor shift_left \
     shift_right_logical shift_right_arithmetic",
    "abs negate sign not popcnt count_leading_zeros exponential log tanh sqrt rsqrt cbrt sine floor \
     round_nearest_even logistic convert bitcast_convert reshape real imag",
    "EQ NE LT LE GT GE",
    "true false",
];

/// A mutator for libFuzzer, of MLIR's and HLO's text. `in_bytes` is how often it leaves the work to
/// libFuzzer's own, out of 100.
pub fn mutate_program(data: &mut [u8], size: usize, most: usize, seed: u32, in_bytes: u8) -> usize {
    let rng = &mut Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| rng.u8(..100) >= in_bytes);
    let attempt = |text: &str| mutated(text, rng).filter(|new| new != text && new.len() <= most);
    match text.and_then(|text| [text; 8].into_iter().find_map(attempt)) {
        Some(new) => {
            data[..new.len()].copy_from_slice(new.as_bytes());
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
}

fn mutated(text: &str, rng: &mut Rng) -> Option<String> {
    let mut tokens = tokens(text);
    let is_number = |token: &str| token.parse::<i64>().is_ok();
    let (at, new) = match rng.u8(..10) {
        0..4 => (find(&tokens, rng, is_number)?, any_word(NUMBERS, rng)?),
        4..7 => {
            let family = *rng.choice(FAMILIES)?;
            let is_member = |token: &str| family.split_whitespace().any(|word| word == token);
            (find(&tokens, rng, is_member)?, any_word(family, rng)?)
        }
        7 => {
            let [at, other] = [(); 2].map(|()| find(&tokens, rng, |token| token.starts_with('%')));
            tokens[at?] = tokens[other?];
            return Some(tokens.concat());
        }
        kind => {
            let separator = if kind == 8 { "\n" } else { "," };
            let mut parts: Vec<_> = text.split(separator).collect();
            let at = rng.usize(..parts.len());
            match rng.bool() {
                true => _ = parts.remove(at),
                false => parts.insert(rng.usize(..=at), parts[at]),
            }
            return Some(parts.join(separator));
        }
    };
    let old = tokens[at];
    match rng.u8(..3) {
        0 => tokens[at] = new,
        _ => tokens.iter_mut().filter(|token| **token == old).for_each(|token| *token = new),
    }
    Some(tokens.concat())
}

fn any_word(words: &'static str, rng: &mut Rng) -> Option<&'static str> {
    rng.choice(words.split_whitespace().collect::<Vec<_>>())
}

fn find(tokens: &[&str], rng: &mut Rng, accepts: impl Fn(&str) -> bool) -> Option<usize> {
    rng.choice((0..tokens.len()).filter(|&at| accepts(tokens[at])).collect::<Vec<_>>())
}

/// Numbers, words and single characters, which together are `text`. `2x3xf32` is five of them.
pub fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut follows_size = false;
    while let Some(first) = text.chars().next() {
        let continues: fn(char) -> bool = match first {
            'x' if follows_size => |_| false,
            '0'..='9' => |next| next.is_ascii_digit() || next == '.',
            'a'..='z' | 'A'..='Z' | '%' => |next| next.is_ascii_alphanumeric() || next == '_',
            _ => |_| false,
        };
        let rest = text[first.len_utf8()..].trim_start_matches(continues);
        tokens.push(&text[..text.len() - rest.len()]);
        (text, follows_size) = (rest, first.is_ascii_digit() || first == '?');
    }
    tokens
}
