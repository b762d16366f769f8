//! A thread's own table from a 64-bit key to a small value.
//!
//! Every event looks in one. With its first probe inlined, a hit is a multiplication, a load and a comparison,
//! about a third of the instructions of the standard library's map.

/// Past this a cache starts again, so that endless new names or paths take bounded memory.
const MAX_ENTRIES: usize = 48_000;
const FIRST_SLOTS: usize = 16;

pub struct Cache<V> {
    /// None, or a power of two of which at most three quarters are taken.
    slots: Box<[Option<(u64, V)>]>,
    /// Leaves of a hash as many upper bits as index the slots.
    shift: u32,
    entries: usize,
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Cache { slots: Box::default(), shift: 0, entries: 0 }
    }
}

impl<V> Cache<V> {
    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        key.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_shr(self.shift) as usize
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<&V> {
        let mut index = self.home(key);
        loop {
            let (found, value) = self.slots.get(index)?.as_ref()?;
            if *found == key {
                return Some(value);
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
    }

    /// For a value that can be worked out again.
    pub fn insert(&mut self, key: u64, value: V) {
        if self.entries >= MAX_ENTRIES {
            self.clear();
        }
        self.keep(key, value);
    }

    /// For a value that must stay.
    pub fn keep(&mut self, key: u64, value: V) {
        if 4 * (self.entries + 1) > 3 * self.slots.len() {
            let count = FIRST_SLOTS.max(2 * self.slots.len());
            let larger =
                Cache { slots: (0..count).map(|_| None).collect(), shift: 64 - count.ilog2(), entries: 0 };
            std::mem::replace(self, larger)
                .slots
                .into_iter()
                .flatten()
                .for_each(|(key, value)| self.keep(key, value));
        }
        let mut index = self.home(key);
        while self.slots[index].as_ref().is_some_and(|(found, _)| *found != key) {
            index = (index + 1) & (self.slots.len() - 1);
        }
        self.entries += usize::from(self.slots[index].replace((key, value)).is_none());
    }

    pub fn clear(&mut self) {
        *self = Cache::default();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_the_standard_map() {
        let (mut cache, mut map) = (Cache::default(), HashMap::new());
        for step in 0..20_000_u64 {
            let key = (step * step % 7919) << (step % 5 * 12);
            assert_eq!(cache.get(key), map.get(&key));
            cache.keep(key, step);
            map.insert(key, step);
        }
        assert_eq!(cache.entries, map.len());
    }
}
