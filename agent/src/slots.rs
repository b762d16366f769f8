//! A table that threads share without a lock, and that takes memory only where it is used.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const CHUNK: usize = 128;

pub struct Slots<T, const CHUNKS: usize>([OnceLock<Box<[T]>>; CHUNKS]);

impl<T: Default, const CHUNKS: usize> Slots<T, CHUNKS> {
    pub const fn new() -> Self {
        Slots([const { OnceLock::new() }; CHUNKS])
    }

    /// None past the table's end.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.0
            .get(index / CHUNK)?
            .get_or_init(|| (0..CHUNK).map(|_| T::default()).collect())
            .get(index % CHUNK)
    }
}

/// Values that are found again by a small number, which is never zero.
pub struct Registry<T, const CHUNKS: usize> {
    slots: Slots<OnceLock<T>, CHUNKS>,
    last: AtomicUsize,
}

impl<T, const CHUNKS: usize> Registry<T, CHUNKS> {
    pub const CAPACITY: usize = CHUNK * CHUNKS;

    pub const fn new() -> Self {
        Registry { slots: Slots::new(), last: AtomicUsize::new(0) }
    }

    pub fn add(&self, value: T) -> Option<u32> {
        let number = self.last.fetch_add(1, Relaxed) + 1;
        self.slots.get(number)?.set(value).ok().map(|()| number as u32)
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<&T> {
        self.slots.get(number as usize)?.get()
    }
}
