//! Runs the threads of a block.
//!
//! One warp runs all the way to the next barrier before another moves, and one lane all the way to
//! the next exchange. So a read that no barrier orders meets poison or stale data whenever its
//! writer comes later, and who comes later changes from barrier to barrier.

use std::ptr;

use super::POISON;
use super::counter::Counter;
use super::kernel::{Kernel, unravel, volume};
use super::services::{Services, serve};
use crate::artifact::emulation::{Block, OFFER_BYTES, Parameter, Start, Stop, Thread};
use crate::types::{ALIGNMENT, AlignedBytes, Error, Result, internal};

/// Runs blocks of one launch, one after the other.
pub struct Processor<'l> {
    kernel: &'l Kernel,
    parameters: &'l [Parameter],
    threads: Vec<Thread>,
    /// For each thread.
    services: Vec<Services>,
    pub counter: Option<Counter>,
    shared: AlignedBytes,
    /// The frames and the offers, into which the threads point.
    _storage: [AlignedBytes; 2],
}

/// Why a thread has stopped, and at which point of the kernel.
type Rendezvous = (Stop, u64);

const IDLE: Thread = Thread {
    index: [0; 3],
    lane: 0,
    block: ptr::null(),
    offers: ptr::null_mut(),
    exchanges: 0,
    frame: ptr::null_mut(),
    frame_bytes: 0,
    stop: Stop::Ended,
    detail: 0,
    address: 0,
    services: ptr::null_mut(),
};

/// What each thread of a kernel needs to keep while it waits.
///
/// # Safety
///
/// `start` must be a loaded kernel's.
pub unsafe fn frame_bytes(start: Start) -> usize {
    let mut thread = IDLE;
    // SAFETY: given no frame, a kernel touches nothing but the thread.
    unsafe { start(&raw mut thread) };
    thread.frame_bytes.next_multiple_of(ALIGNMENT)
}

impl<'l> Processor<'l> {
    pub fn new(kernel: &'l Kernel, parameters: &'l [Parameter]) -> Result<Self> {
        let (size, warp) = (kernel.description.block, kernel.description.warp);
        let (count, warp_offers) = (volume(size) as usize, 2 * warp * OFFER_BYTES);
        let mut frames = AlignedBytes::zeroed(count * kernel.frame_bytes)?;
        let mut offers = AlignedBytes::zeroed(count.div_ceil(warp) * warp_offers)?;
        poison(&mut offers);
        let (first_frame, first_offers) = (frames.as_mut_ptr(), offers.as_mut_ptr());
        let thread = |number: usize| Thread {
            index: unravel(number as u64, size),
            lane: (number % warp) as u64,
            offers: first_offers.wrapping_add(number / warp * warp_offers),
            frame: first_frame.wrapping_add(number * kernel.frame_bytes),
            ..IDLE
        };
        let threads = (0..count).map(thread).collect();
        let shared = AlignedBytes::zeroed(kernel.description.shared_bytes)?;
        let mut services: Vec<Services> = (0..count).map(|_| Services::default()).collect();
        let addresses = shared.as_ptr_range();
        services.iter_mut().for_each(|it| it.shared = addresses.start as u64..addresses.end as u64);
        Ok(Self {
            kernel,
            parameters,
            threads,
            services,
            counter: None,
            shared,
            _storage: [frames, offers],
        })
    }

    /// Runs the block at `index`, in an order that depends on `seed`.
    ///
    /// # Safety
    ///
    /// The parameters must be the kernel's, and their allocations live.
    pub unsafe fn run(&mut self, index: [u64; 3], seed: u64) -> Result<()> {
        poison(&mut self.shared);
        let (shared, parameters) = (self.shared.as_mut_ptr(), self.parameters.as_ptr());
        let block = Block { index, shared, parameters, request: serve };
        self.services.iter_mut().for_each(Services::forget_copies);
        let (width, count) = (self.kernel.description.warp, self.threads.len());
        let (mut order, warps) = (Order(seed), count.div_ceil(width));
        let mut starts = Some(&block);
        loop {
            let (mut met, (first, step)) = (None, order.next(warps));
            for warp in (0..warps).map(|turn| (first + turn * step) % warps) {
                let numbers = warp * width..count.min((warp + 1) * width);
                let (lanes, services) =
                    (&mut self.threads[numbers.clone()], &mut self.services[numbers]);
                lanes
                    .iter_mut()
                    .zip(&mut *services)
                    .for_each(|(lane, it)| lane.services = ptr::from_mut(it).cast());
                // SAFETY: as the caller promises; the block outlives its threads' runs.
                let reached = unsafe { advance(self.kernel, lanes, starts, &mut order) };
                let reached = reached.map_err(|it| it.context(format_args!("block {index:?}")))?;
                match &mut self.counter {
                    Some(counter) => counter.take(services),
                    None => services.iter_mut().for_each(|it| it.accesses.clear()),
                }
                let others = *met.get_or_insert(reached);
                if reached != others {
                    return Err(
                        divergence(&lanes[0], others).context(format_args!("block {index:?}"))
                    );
                }
            }
            if met.is_none_or(|(stop, _)| stop == Stop::Ended) {
                return Ok(());
            }
            self.counter.iter_mut().for_each(|counter| counter.counts.barriers += 1);
            starts = None;
        }
    }
}

/// Runs a warp to its next barrier or its end: from the start in the block `starts`, if given.
///
/// # Safety
///
/// Otherwise the threads must be waiting at a barrier. All that they point to must be live.
unsafe fn advance(
    kernel: &Kernel,
    lanes: &mut [Thread],
    mut starts: Option<&Block>,
    order: &mut Order,
) -> Result<Rendezvous> {
    let (threads, count) = (lanes.as_mut_ptr(), lanes.len());
    let (first, step) = order.next(count);
    loop {
        let (mut lane, mut met) = (first, (Stop::Ended, 0));
        // This is the emulator's inner loop, and has no iterator so as to be quick unoptimised.
        loop {
            // SAFETY: the lane exists, and its thread is fresh or suspended.
            let thread = unsafe {
                let thread = threads.add(lane);
                match starts {
                    Some(block) => {
                        (*thread).block = block;
                        (kernel.start)(thread)
                    }
                    None => (kernel.resume)((*thread).frame),
                }
                &*thread
            };
            match thread.stop {
                Stop::BadGlobalAccess | Stop::BadSharedAccess => return Err(bad_access(thread)),
                stop if lane == first => met = (stop, thread.detail),
                stop if stop as u64 == met.0 as u64 && thread.detail == met.1 => {}
                _ => return Err(divergence(thread, met)),
            }
            lane = (lane + step) % count;
            if lane == first {
                break;
            }
        }
        if met.0 != Stop::Exchange {
            return Ok(met);
        }
        starts = None;
    }
}

/// A source of orders in which to go round a ring.
struct Order(u64);

impl Order {
    /// Where to start among `count`, and a step that goes forwards or backwards.
    fn next(&mut self, count: usize) -> (usize, usize) {
        self.0 = self.0.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let step = if self.0 >> 63 == 0 { 1 } else { count - 1 };
        ((self.0 >> 32) as usize % count, step)
    }
}

fn poison(bytes: &mut [u8]) {
    // SAFETY: these are the slice's own bytes.
    unsafe { bytes.as_mut_ptr().write_bytes(POISON, bytes.len()) };
}

fn bad_access(&Thread { index, stop, detail: alignment, address, .. }: &Thread) -> Error {
    let memory = if stop == Stop::BadSharedAccess { "shared" } else { "device" };
    match address.is_multiple_of(alignment) {
        true => internal!("thread {index:?} reaches out of bounds in {memory} memory"),
        false => internal!(
            "thread {index:?} makes an access to {memory} memory that is not aligned to {alignment} bytes"
        ),
    }
}

fn divergence(thread: &Thread, others: Rendezvous) -> Error {
    let describe = |(stop, point): Rendezvous| match stop {
        Stop::Barrier => format!("the barrier at sync point {point}"),
        Stop::Exchange => format!("the warp instruction at sync point {point}"),
        _ => "the end".into(),
    };
    let (own, others) = (describe((thread.stop, thread.detail)), describe(others));
    internal!("threads diverge: thread {:?} is at {own}, and others are at {others}", thread.index)
}
