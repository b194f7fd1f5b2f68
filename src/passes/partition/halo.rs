//! Fetches for each device a stretch of an array that reaches into the shards of others.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Layout;
use super::device::{Shard, placed, window};
use crate::ir::{Block, Value};
use crate::passes::rewrite::array::Array;
use crate::types::Axis;
use crate::types::ElementType::I64;

/// With sources at more distances than this, it is better to gather the whole dimension.
const MOST_DISTANCES: usize = 8;

/// Part `i` wants `length` places along `dim`, from `first + i * step` on.
#[derive(Clone)]
pub struct Stretch {
    pub dim: usize,
    pub first: i64,
    pub step: i64,
    pub length: i64,
    /// The places of the array that count. Any other holds `fill`, or without that anything.
    pub valid: Range<i64>,
    pub fill: Option<Array>,
}

/// What the parts send to those at one distance before them.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Piece {
    /// Within a shard.
    places: Range<i64>,
    /// Sources and targets.
    pairs: Vec<[i64; 2]>,
}

#[derive(Default)]
pub struct Halos {
    /// What has been fetched already, as for another point of a stencil.
    fetched: FxHashMap<(Block, Value, usize, Piece), Value>,
    /// For the result of a slice along one dimension: its operand, the dimension and the start.
    pub slices: FxHashMap<Value, (Value, Layout, usize, i64)>,
}

impl Stretch {
    fn of_part(&self, part: i64) -> Range<i64> {
        let start = self.first + part * self.step;
        start..start + self.length
    }

    /// The pieces by their distances, for so many `parts` of this `size`.
    fn pieces(&self, parts: i64, size: i64) -> BTreeMap<i64, Piece> {
        let mut pieces = BTreeMap::new();
        for target in 0..parts {
            let wanted = self.of_part(target);
            let (start, end) = (wanted.start.max(self.valid.start), wanted.end.min(self.valid.end));
            for source in (start / size..=(end - 1) / size).take_while(|_| start < end) {
                let places = (start - source * size).max(0)..(end - source * size).min(size);
                let piece = pieces
                    .entry(source - target)
                    .or_insert(Piece { places: places.clone(), pairs: Vec::new() });
                piece.places =
                    piece.places.start.min(places.start)..piece.places.end.max(places.end);
                piece.pairs.push([source, target]);
                if pieces.len() > MOST_DISTANCES {
                    return pieces;
                }
            }
        }
        pieces
    }
}

impl Halos {
    pub fn fetch(&mut self, shard: Shard, stretch: &Stretch) -> Array {
        self.fetch_as(shard, stretch, false)
    }

    /// With `is_ring`, every part sends, and the last has the first as its neighbour. So the two
    /// halves of a roll share their messages. The stretch must have no fill.
    pub fn fetch_as(&mut self, shard: Shard, stretch: &Stretch, is_ring: bool) -> Array {
        let &Stretch { dim, first, step, length, .. } = stretch;
        let (device, axes, size) = (shard.device, shard.axes(dim), shard.own(dim));
        let (parts, fill) = (Axis::count(axes), stretch.fill.unwrap_or(shard.array.scalar(0)));
        let pieces = stretch.pieces(parts, size);
        // `array` holds the places from `first + part * step` on.
        let masked = |array: Array, first: i64, step: i64| {
            let (length, valid) = (array.dims()[dim], &stretch.valid);
            let is_inside =
                first >= valid.start && first + (parts - 1) * step + length <= valid.end;
            let Some(fill) = stretch.fill.filter(|_| !is_inside) else { return array };
            let places = device.positions(axes, first, step, length);
            (places.at_least(valid.start.max(first)) & places.below(valid.end))
                .broadcast(&array.dims(), &[dim])
                .select(array, fill)
        };
        if pieces.len() > MOST_DISTANCES {
            let all = placed(
                device.gather(shard.array, dim, axes),
                fill,
                dim,
                -first,
                (parts - 1) * step + length,
            );
            return masked(window(all, dim, device.part(axes, I64) * step, length), first, step);
        }

        // Counted from its own shard, a stretch drifts by this much from part to part.
        let drift = step - size;
        let targets = pieces
            .values()
            .flat_map(|piece| &piece.pairs)
            .map(|[_, target]| first + target * drift);
        let (start, last) = targets.minmax().into_option().unwrap_or((first, first));
        let (mut runs, mut end) = (Vec::new(), start);
        for (&distance, piece) in &pieces {
            let ring = || {
                (0..parts).map(|target| [(target + distance).rem_euclid(parts), target]).collect()
            };
            let piece = &Piece {
                pairs: if is_ring { ring() } else { piece.pairs.clone() },
                ..piece.clone()
            };
            let (array, at) =
                (self.receive(shard, dim, distance, piece), distance * size + piece.places.start);
            let array = if drift == 0 { masked(array, at, size) } else { array };
            runs.push(placed(array, fill, dim, at - end, at - end + array.dims()[dim]).value);
            end = at + array.dims()[dim];
        }
        let row = match runs.is_empty() {
            true => shard.array.narrow(dim, 0, 0),
            false => device.cursor.wrap(device.cursor.concatenate(&runs, dim)),
        };
        let row = placed(row, fill, dim, 0, last - start + length);
        match drift {
            0 => row,
            _ => masked(
                window(row, dim, device.part(axes, I64) * drift + (first - start), length),
                first,
                step,
            ),
        }
    }

    fn receive(&mut self, shard: Shard, dim: usize, distance: i64, piece: &Piece) -> Array {
        let (device, Range { start, end }) = (shard.device, piece.places.clone());
        if distance == 0 {
            return shard.array.narrow(dim, start, end);
        }
        let key = (device.cursor.block(), shard.array.value, dim, piece.clone());
        let send = || {
            device
                .permute_along(shard.array.narrow(dim, start, end), shard.axes(dim), &piece.pairs)
                .value
        };
        device.cursor.wrap(*self.fetched.entry(key).or_insert_with(send))
    }
}
