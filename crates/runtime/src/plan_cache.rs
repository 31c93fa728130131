//! The segments that a model keeps, so that a shape that comes again is not planned again.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::frame::Frame;
use crate::segment::Segment;

/// The most segments that start at one step, and the most bytes in all but the two latest. Weights do not count.
const MOST_SEGMENTS: usize = 64;
const MOST_BYTES: usize = 32 << 20;
/// The most of those segments whose shapes came only once. Where shapes never repeat, more would only take memory.
const MOST_UNPROVEN: usize = 16;

/// A function, and a step in it.
type Start = (usize, usize);

/// Its lock is never held while a segment is made, so planning one shape stalls no other.
#[derive(Default)]
pub(crate) struct PlanCache {
    segments: Mutex<HashMap<Start, Vec<Arc<Segment>>>>,
    /// Advances whenever a session changes segments, which keeps steady runs from writing to shared memory.
    clock: AtomicU64,
}

impl PlanCache {
    fn lock(&self) -> MutexGuard<'_, HashMap<Start, Vec<Arc<Segment>>>> {
        self.segments.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The segment from step `start` that fits the values now in `frame`.
    pub fn find(&self, frame: &Frame, start: usize) -> Option<Arc<Segment>> {
        self.clock.fetch_add(1, Relaxed);
        let found = self.lock().get(&(frame.function, start))?.iter().find(|segment| segment.suits(frame)).cloned()?;
        found.is_reused.store(true, Relaxed);
        Some(found)
    }

    #[inline]
    pub fn mark_used(&self, segment: &Segment) {
        let now = self.clock.load(Relaxed);
        if segment.last_used.load(Relaxed) != now {
            segment.last_used.store(now, Relaxed);
        }
    }

    /// Adds a segment that was made for `frame`, unless another thread was quicker, and evicts the least recently used.
    pub fn insert(&self, frame: &Frame, segment: Segment) -> Arc<Segment> {
        let mut segments = self.lock();
        let kept = segments.entry((frame.function, segment.steps.start)).or_default();
        if let Some(other) = kept.iter().find(|other| other.suits(frame)) {
            return Arc::clone(other);
        }
        let segment = Arc::new(segment);
        kept.sort_by_cached_key(|other| std::cmp::Reverse(other.last_used.load(Relaxed)));
        kept.insert(0, Arc::clone(&segment));
        let (mut unproven, mut bytes) = (0, 0);
        let is_spare = |other: &mut Arc<Segment>| {
            let is_unproven = !other.is_reused.load(Relaxed);
            unproven += usize::from(is_unproven);
            is_unproven && unproven > MOST_UNPROVEN
        };
        let mut evicted: Vec<_> = kept.extract_if(.., is_spare).collect();
        let fitting = kept.iter().skip(2).take(MOST_SEGMENTS - 2).take_while(|other| {
            bytes += other.bytes;
            bytes <= MOST_BYTES
        });
        evicted.extend(kept.split_off(kept.len().min(2 + fitting.count())));
        // Freeing a plan takes a while.
        drop(segments);
        drop(evicted);
        segment
    }

    pub fn clear(&self) {
        let evicted = std::mem::take(&mut *self.lock());
        drop(evicted);
    }
}
