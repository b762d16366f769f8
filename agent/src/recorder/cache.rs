//! A thread's own table from a 64-bit key to a small value.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// Past this a cache starts again, so that endless new names or paths take bounded memory.
const MAX_ENTRIES: usize = 57_000;

pub struct Cache<V>(HashMap<u64, V, BuildHasherDefault<Spread>>);

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Cache(HashMap::default())
    }
}

impl<V> Cache<V> {
    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<&V> {
        self.0.get(&key)
    }

    /// For a value that can be worked out again.
    pub fn insert(&mut self, key: u64, value: V) {
        if self.0.len() >= MAX_ENTRIES {
            self.clear();
        }
        self.keep(key, value);
    }

    /// For a value that must stay.
    pub fn keep(&mut self, key: u64, value: V) {
        self.0.insert(key, value);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[derive(Default)]
struct Spread(u64);

impl Hasher for Spread {
    fn write(&mut self, _: &[u8]) {
        unreachable!("keys are words");
    }

    #[inline(always)]
    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
    }
}
