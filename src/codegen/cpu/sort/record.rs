//! The records that a sort orders: a few words each, in vectors and in memory.

use itertools::{Itertools, izip};

use crate::codegen::cpu::evaluate::Evaluator;
use crate::codegen::element::Element;
use crate::codegen::emit::{Emitter, Lanes, Pointer};
use crate::codegen::graph::index::Index;
use crate::codegen::graph::keys::{Key, RecordFields};
use crate::codegen::graph::{Access, Expr, Graph, Memory, Node};
use crate::ir::ops::Elementwise;
use crate::types::ElementType::{self, F64, I32, I64};

/// Signed integers of up to so many bits, plus this bias, have the bits of normal, positive f64s.
const FLOAT_BITS: u32 = 61;
const FLOAT_BIAS: i64 = 3 << 60;

/// Bytes between the columns of a table, which keep them out of each other's cache sets.
const COLUMN_GAP: usize = 320;

/// Words, the most significant first, each with the same lanes.
#[derive(Clone)]
pub struct Record<'e>(pub Vec<Lanes<'e>>);

impl<'e> Record<'e> {
    pub fn lanes(&self) -> usize {
        self.0[0].lanes()
    }

    pub fn map(&self, map: impl FnMut(Lanes<'e>) -> Lanes<'e>) -> Self {
        Self(self.0.iter().copied().map(map).collect())
    }

    fn zip(&self, other: &Self, join: impl Fn(Lanes<'e>, Lanes<'e>) -> Lanes<'e>) -> Self {
        Self(izip!(&self.0, &other.0).map(|(&a, &b)| join(a, b)).collect())
    }

    pub fn shuffle(&self, other: &Self, picks: &[usize]) -> Self {
        if picks.iter().copied().eq(0..self.lanes()) {
            return self.clone();
        }
        self.zip(other, |a, b| a.shuffle(b, picks))
    }

    /// [`Lanes::swap_blocks`] for each word.
    pub fn swap_blocks(rows: &mut [Self], spacing: usize) {
        for at in 0..rows[0].0.len() {
            let mut words = rows.iter().map(|row| row.0[at]).collect_vec();
            Lanes::swap_blocks(&mut words, spacing);
            izip!(&mut *rows, words).for_each(|(row, word)| row.0[at] = word);
        }
    }

    pub fn select(condition: Lanes<'e>, then: &Self, otherwise: &Self) -> Self {
        then.zip(otherwise, |a, b| condition.select(a, b))
    }

    pub fn precedes(&self, other: &Self) -> Lanes<'e> {
        let mut words = izip!(&self.0, &other.0).rev();
        let last = words.next().map(|(a, &b)| a.lt(b)).expect("a record has a word");
        words.fold(last, |rest, (a, &b)| a.lt(b) | (a.eq(b) & rest))
    }

    /// The lesser and the greater in each lane.
    pub fn order(&self, other: &Self) -> (Self, Self) {
        if self.0.len() == 1 {
            return (self.zip(other, Lanes::min), self.zip(other, Lanes::max));
        }
        let swaps = other.precedes(self);
        (Self::select(swaps, other, self), Self::select(swaps, self, other))
    }

    pub fn min(&self, other: &Self) -> Self {
        self.order(other).0
    }

    /// The least of the lanes, whose number is a power of two.
    pub fn least(&self) -> Self {
        (0..self.lanes().ilog2()).fold(self.clone(), |rest, _| {
            let half = rest.lanes() / 2;
            let part = |first| rest.map(|word| word.pick(first..first + half));
            part(0).min(&part(half))
        })
    }
}

/// Records in the form in which a loop carries them.
pub fn to_carried<'e>(records: &[Record<'e>]) -> Vec<Element<'e>> {
    records.iter().flat_map(|record| &record.0).map(|&word| word.into()).collect()
}

/// The `count` records that a loop carries.
pub fn from_carried<'e>(words: &[Element<'e>], count: usize) -> Vec<Record<'e>> {
    let record = |words: &[Element<'e>]| Record(words.iter().map(|word| word.part()).collect());
    words.chunks(words.len() / count).map(record).collect()
}

/// Enters `new` into the ascending `least`, whose last record drops out. Each lane is on its own.
pub fn insert<'e>(least: &mut [Record<'e>], mut new: Record<'e>) {
    for kept in least {
        (*kept, new) = kept.order(&new);
    }
}

/// How records are packed.
#[derive(Clone)]
pub struct Layout {
    pub word: ElementType,
    fields: RecordFields,
}

impl Layout {
    /// The layout for `keys`, with positions below `length` if that is given.
    pub fn new(emitter: &Emitter, keys: &[Key], length: Option<i64>) -> Self {
        let fields = RecordFields::new(keys, length);
        // Only AVX-512 has a minimum of 64-bit integers, but every target has one of floats.
        let is_float = (33..=FLOAT_BITS).contains(&fields.bits()) && !emitter.features().avx512;
        Self { word: if is_float { F64 } else { fields.integer() }, fields }
    }

    pub fn words(&self) -> usize {
        self.fields.words()
    }

    pub fn integer(&self) -> ElementType {
        self.fields.integer()
    }

    /// The record of `ranks`, and of `position` if the layout has one.
    pub fn pack<'e>(&self, ranks: &[Lanes<'e>], position: Lanes<'e>) -> Record<'e> {
        let ty = self.integer();
        let mut ranks = ranks.iter();
        let word = |widths: &Vec<u32>| {
            let append = |word: Option<Lanes<'e>>, &bits: &u32| {
                let Some(word) = word else {
                    return Some(ranks.next().unwrap_or(&position).cast(ty));
                };
                let field = match ranks.next() {
                    Some(rank) => rank.cast(ty) - (-1 << (bits - 1)),
                    None => position.cast(ty),
                };
                Some((word << i64::from(bits)) | field)
            };
            let word = widths.iter().fold(None, append).expect("a word has a field");
            let word = word.splat(position.lanes());
            if self.word == F64 { (word + FLOAT_BIAS).bitcast(F64) } else { word }
        };
        Record(self.fields.widths.iter().map(word).collect())
    }

    /// A record that no other follows.
    pub fn last<'e>(&self, emitter: &'e Emitter, lanes: usize) -> Record<'e> {
        let word = match self.word {
            F64 => emitter.float(F64, f64::MAX),
            ty => emitter.greatest(ty),
        };
        Record(vec![word.splat(lanes); self.words()])
    }

    fn position_mask(&self) -> i64 {
        (1 << self.fields.position_bits.expect("the records have positions")) - 1
    }

    pub fn position<'e>(&self, record: &Record<'e>) -> Lanes<'e> {
        record.0[self.words() - 1].signed().cast(I64) & self.position_mask()
    }
}

/// Records in memory, with a column for each word.
#[derive(Clone)]
pub struct Table<'e> {
    word: ElementType,
    starts: Vec<Pointer<'e>>,
    last_column: Memory,
}

impl<'e> Table<'e> {
    pub fn new(evaluator: &mut Evaluator<'e>, layout: &Layout, length: i64) -> Self {
        let bytes = length as usize * layout.word.bytes() + COLUMN_GAP;
        let column = |_| Memory::Scratch(evaluator.reserve(bytes));
        let columns = (0..layout.words()).map(column).collect_vec();
        Self::of(evaluator, layout, &columns)
    }

    /// The one whose columns are already there.
    pub fn of(evaluator: &mut Evaluator<'e>, layout: &Layout, columns: &[Memory]) -> Self {
        let starts = columns.iter().map(|&column| evaluator.base(column)).collect();
        Self { word: layout.word, starts, last_column: columns[columns.len() - 1] }
    }

    fn addresses(&self, at: Lanes<'e>) -> impl Iterator<Item = Pointer<'e>> {
        self.starts.iter().map(move |start| start.offset(at, self.word))
    }

    /// The table without its first `count` records, for loads and stores.
    pub fn after(&self, count: Lanes<'e>) -> Self {
        Self { starts: self.addresses(count).collect(), ..self.clone() }
    }

    pub fn load(&self, at: Lanes<'e>, lanes: usize) -> Record<'e> {
        Record(self.addresses(at).map(|address| address.load(self.word, lanes)).collect())
    }

    pub fn store(&self, at: Lanes<'e>, record: &Record<'e>) {
        izip!(self.addresses(at), &record.0).for_each(|(address, &word)| address.store(word));
    }

    /// The node for the position in the record at `offset`.
    pub fn position(&self, graph: &mut Graph, layout: &Layout, offset: Index) -> Node {
        let word = graph.add(Expr::Load(Access::new(self.last_column, offset)), layout.integer());
        let (low, mask) =
            (graph.convert(word, I32), graph.constant(I32, layout.position_mask() as u128));
        graph.apply(Elementwise::And, &[low, mask], I32)
    }
}
