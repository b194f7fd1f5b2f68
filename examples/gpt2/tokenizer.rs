//! GPT-2's tokens: text is cut into words, and the bytes of each word are merged pair by pair.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::Result;

const CONTRACTIONS: [&str; 7] = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"];

type Piece = Vec<u8>;

pub struct Tokenizer {
    tokens: HashMap<Piece, i32>,
    pieces: HashMap<i32, Piece>,
    /// The pairs that merge, and when.
    ranks: HashMap<(Piece, Piece), usize>,
}

impl Tokenizer {
    pub fn load(folder: &Path) -> Result<Self> {
        let read = |name| {
            let path = folder.join(name);
            fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))
        };
        // The files write a printable byte as itself, and the others as U+0100 and so on.
        let (printable, other): (Vec<u8>, _) =
            (0..=255).partition(|byte| matches!(byte, 33..=126 | 161..=172 | 174..));
        let printable = printable.into_iter().map(|byte| (char::from(byte), byte));
        let bytes: HashMap<_, _> = printable.chain(('\u{100}'..).zip(other)).collect();
        let piece = |text: &str| text.chars().filter_map(|it| bytes.get(&it).copied()).collect();

        let vocabulary: HashMap<String, i32> = serde_json::from_str(&read("vocab.json")?)?;
        let merges = read("merges.txt")?;
        let pairs = merges.lines().skip(1).filter_map(|line| line.split_once(' '));
        Ok(Self {
            tokens: vocabulary.iter().map(|(text, &token)| (piece(text), token)).collect(),
            pieces: vocabulary.iter().map(|(text, &token)| (token, piece(text))).collect(),
            ranks: pairs.map(|(left, right)| (piece(left), piece(right))).zip(0..).collect(),
        })
    }

    pub fn encode(&self, mut text: &str) -> Result<Vec<i32>> {
        let mut tokens = Vec::new();
        while !text.is_empty() {
            let word;
            (word, text) = text.split_at(word_length(text));
            for piece in self.merge(word) {
                tokens.push(*self.tokens.get(&piece).ok_or(format!("no tokens spell `{word}`"))?);
            }
        }
        Ok(tokens)
    }

    /// The bytes of a token, which may be part of a character.
    pub fn decode(&self, token: i32) -> &[u8] {
        self.pieces.get(&token).map_or(&[], Vec::as_slice)
    }

    fn merge(&self, word: &str) -> Vec<Piece> {
        let mut pieces: Vec<Piece> = word.bytes().map(|byte| vec![byte]).collect();
        let rank = |pair: &[Piece]| self.ranks.get(&(pair[0].clone(), pair[1].clone()));
        while let Some((_, at)) =
            pieces.windows(2).zip(0..).filter_map(|(pair, at)| Some((rank(pair)?, at))).min()
        {
            let right = pieces.remove(at + 1);
            pieces[at].extend(right);
        }
        pieces
    }
}

/// A word is a contraction, blanks, or a run of one kind of character with the space before it.
fn word_length(text: &str) -> usize {
    if let Some(contraction) = CONTRACTIONS.iter().find(|it| text.starts_with(*it)) {
        return contraction.len();
    }
    let kind = |it: char| (it.is_alphabetic(), it.is_numeric(), it.is_whitespace());
    let body = text.strip_prefix(' ').unwrap_or(text);
    if let Some(first) = body.chars().next().filter(|it| !it.is_whitespace()) {
        return text.len() - body.trim_start_matches(|it| kind(it) == kind(first)).len();
    }
    // The last of several blanks is left to the next word.
    let blanks = &text[..text.len() - text.trim_start().len()];
    match blanks.char_indices().last() {
        Some((last, _)) if last > 0 && blanks.len() < text.len() => last,
        _ => blanks.len(),
    }
}
