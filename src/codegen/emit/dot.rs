//! Sums of the products of the narrow elements that words hold.

use itertools::Itertools;

use super::Lanes;
use crate::types::ElementType::{self, BF16, F32, I8, I16, I32, I64, U8};

/// LLVM's feature, the words and their elements, the lanes, and the intrinsic. The widest come first.
const INSTRUCTIONS: [(&str, ElementType, [ElementType; 2], usize, &str); 14] = [
    ("avx512bw", I32, [I16, I16], 16, "llvm.x86.avx512.pmaddw.d.512"),
    ("avx2", I32, [I16, I16], 8, "llvm.x86.avx2.pmadd.wd"),
    ("sse3", I32, [I16, I16], 4, "llvm.x86.sse2.pmadd.wd"),
    ("avx512bf16", I32, [BF16, BF16], 16, "llvm.x86.avx512bf16.dpbf16ps.512"),
    ("avx512vnni", I32, [U8, I8], 16, "llvm.x86.avx512.vpdpbusd.512"),
    ("avxvnni", I32, [U8, I8], 8, "llvm.x86.avx512.vpdpbusd.256"),
    ("dotprod", I32, [I8, I8], 4, "llvm.aarch64.neon.sdot"),
    ("dotprod", I32, [U8, U8], 4, "llvm.aarch64.neon.udot"),
    ("i8mm", I32, [U8, I8], 4, "llvm.aarch64.neon.usdot"),
    ("bf16", I32, [BF16, BF16], 4, "llvm.aarch64.neon.bfdot"),
    ("i8mm", I64, [I8, I8], 4, "llvm.aarch64.neon.smmla"),
    ("i8mm", I64, [U8, U8], 4, "llvm.aarch64.neon.ummla"),
    ("i8mm", I64, [U8, I8], 4, "llvm.aarch64.neon.usmmla"),
    ("bf16", I64, [BF16, BF16], 4, "llvm.aarch64.neon.bfmmla"),
];

/// Which of those instructions a target has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dots([bool; INSTRUCTIONS.len()]);

impl Dots {
    pub fn of(has: impl Fn(&str) -> bool) -> Self {
        Self(INSTRUCTIONS.map(|(feature, ..)| has(feature)))
    }

    pub fn has(self, word: ElementType, factors: [ElementType; 2]) -> bool {
        self.find(word, factors).is_some()
    }

    fn find(self, word: ElementType, factors: [ElementType; 2]) -> Option<(usize, &'static str)> {
        let mut present = INSTRUCTIONS.into_iter().zip(self.0).filter(|it| it.1).map(|it| it.0);
        present.find(|it| (it.1, it.2) == (word, factors)).map(|(.., lanes, name)| (lanes, name))
    }
}

impl<'e> Lanes<'e> {
    /// `self` plus, in each lane, the products of the elements of these `types` in the two `words`.
    pub fn dot(self, mut types: [ElementType; 2], words: [Self; 2]) -> Self {
        let mut words = words.map(|word| word.splat(self.lanes));
        if types == [I8, U8] {
            types.reverse();
            words.reverse();
        }
        self.native_dot(I32, types, words).unwrap_or_else(|| self.portable_dot(types, words))
    }

    /// The same for two rows and words of 64 bits, of which `right` has one in each lane. Each four
    /// lanes of `self` are a block: the sums of the first row for two columns, and those of the second.
    pub fn dot_blocks(
        self,
        types: [ElementType; 2],
        [upper, lower]: [Self; 2],
        right: Self,
    ) -> Self {
        let repeated = |words: Self| words.pick((0..self.lanes).map(|lane| lane % words.lanes));
        let words = [upper.concat(lower), right].map(|words| repeated(words.elements(I32)));
        self.native_dot(I64, types, words).unwrap_or_else(|| {
            (0..2).fold(self, |total, half| {
                let rows = (0..self.lanes).map(|lane| lane / 2 * 2 + half);
                let columns = (0..self.lanes).map(|lane| lane / 4 * 4 + lane % 2 * 2 + half);
                total.dot(types, [words[0].pick(rows), words[1].pick(columns)])
            })
        })
    }

    /// One of the rows of the sums that [`Self::dot_blocks`] gives.
    pub fn row_of_blocks(self, row: usize, columns: usize) -> Self {
        self.pick((0..columns).map(|column| column / 2 * 4 + row * 2 + column % 2))
    }

    fn native_dot(
        self,
        word: ElementType,
        types: [ElementType; 2],
        words: [Self; 2],
    ) -> Option<Self> {
        let (width, name) = self.emitter.features.dots.find(word, types)?;
        let register = |first: usize| {
            let part = |all: Self| all.pick((first..first + width).map(|lane| lane % self.lanes));
            let [a, b] = [0, 1].map(|side| part(words[side]).elements(types[side]).value);
            let (total, cursor) = (part(self), self.emitter.cursor());
            let call = |operands: &[_]| {
                total.with_value(cursor.intrinsic(name, operands, &[total.value.ty()]).result(0))
            };
            if types == [I16; 2] { total + call(&[a, b]) } else { call(&[total.value, a, b]) }
        };
        let registers = (0..self.lanes).step_by(width).map(register);
        Some(registers.tree_reduce(Self::concat)?.pick(0..self.lanes))
    }

    fn portable_dot(self, types: [ElementType; 2], [a, b]: [Self; 2]) -> Self {
        let element = |word: Self, ty: ElementType, position: i64| match ty {
            BF16 if position == 0 => (word << 16).bitcast(F32),
            BF16 => (word & -0x1_0000).bitcast(F32),
            U8 => word >> (8 * position) & 0xff,
            I16 => word << (16 - 16 * position) >> 16,
            _ => word << (24 - 8 * position) >> 24,
        };
        let positions = (0..4 / types[0].bytes() as i64).rev();
        positions
            .fold(self, |total, at| element(a, types[0], at).fma(element(b, types[1], at), total))
    }

    /// The elements of type `ty` that these words hold.
    fn elements(self, ty: ElementType) -> Self {
        let split = Self { lanes: self.lanes * self.ty.bytes() / ty.bytes(), ..self };
        split.emit("llvm.bitcast", &[self.value], ty, &[])
    }
}
