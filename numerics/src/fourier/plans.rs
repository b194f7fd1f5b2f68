//! The cache of plans, which all threads share.

use std::any::Any;
use std::sync::{Mutex, PoisonError};

use num_complex::Complex;

use super::Direction;
use crate::host::Result;
use crate::scratch::probe;

/// Beyond either limit, the plans that were used longest ago are dropped. The latest never is.
const MOST_PLANS: usize = 128;
const MOST_PLAN_BYTES: usize = 256 << 20;

struct Cached {
    /// Its type tells the precision and the kind of transform.
    plan: Box<dyn Any + Send>,
    key: (usize, Direction),
    bytes: usize,
}

/// A plan from the cache, or else from `make`, which takes no more than `bytes` of memory.
pub fn cached<P: Any + Clone + Send>(
    key: (usize, Direction),
    bytes: impl FnOnce() -> usize,
    make: impl FnOnce() -> P,
) -> Result<P> {
    static PLANS: Mutex<Vec<Cached>> = Mutex::new(Vec::new());
    // The lock is kept, so that two plans do not count on the same memory.
    find_or_make(&mut PLANS.lock().unwrap_or_else(PoisonError::into_inner), key, bytes, make)
}

/// The latest of `plans` is first.
fn find_or_make<P: Any + Clone + Send>(
    plans: &mut Vec<Cached>,
    key: (usize, Direction),
    bytes: impl FnOnce() -> usize,
    make: impl FnOnce() -> P,
) -> Result<P> {
    let mut matches = plans.iter().enumerate().filter(|(_, cached)| cached.key == key);
    if let Some((k, plan)) = matches.find_map(|(k, it)| Some((k, it.plan.downcast_ref::<P>()?))) {
        let plan = plan.clone();
        plans[..=k].rotate_right(1);
        return Ok(plan);
    }
    plans.truncate(MOST_PLANS - 1);
    let bytes = bytes();
    let mut total = bytes;
    plans.retain(|cached| {
        total = total.saturating_add(cached.bytes);
        total <= MOST_PLAN_BYTES
    });
    probe(bytes)?;
    let plan = make();
    plans.insert(0, Cached { plan: Box::new(plan.clone()), key, bytes });
    Ok(plan)
}

/// A bound on the memory that rustfft takes to make a plan. A large prime factor calls for a
/// convolution of up to four times its length, with several tables of that size.
pub fn plan_bytes<R>(length: usize) -> usize {
    let mut rough = length;
    for prime in [2, 3, 5, 7, 11] {
        while rough.is_multiple_of(prime) {
            rough /= prime;
        }
    }
    let points = length.saturating_mul(2).saturating_add(rough.saturating_mul(12));
    points.saturating_mul(size_of::<Complex<R>>())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::Error;

    #[test]
    fn the_cache_keeps_the_latest_plans_within_its_limits() {
        let (plan, mut plans) = (Arc::new(()), Vec::new());
        let mut ask = |length, bytes, made: &Arc<()>| {
            find_or_make(&mut plans, (length, Direction::Forward), || bytes, || made.clone())
        };
        let kept = || Arc::strong_count(&plan) - 1;
        (0..3 * MOST_PLANS).for_each(|length| drop(ask(length, 1, &plan).unwrap()));
        assert_eq!(kept(), MOST_PLANS);
        (0..10).for_each(|length| drop(ask(length, MOST_PLAN_BYTES / 4, &plan).unwrap()));
        assert_eq!(kept(), 4);
        assert!(Arc::ptr_eq(&ask(6, 1, &Arc::new(())).unwrap(), &plan));
        assert!(matches!(ask(1000, usize::MAX / 4, &plan), Err(Error::OutOfMemory(_))));
    }
}
