//! The bytes that each persistent request sends when it is started, which any thread may do.
//!
//! A request lies in its bucket of the first table that had room. Each table is twice the size of the one
//! before and is made when needed, so nothing ever moves and a look-up takes no lock.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

const BUCKET: usize = 4;
const FIRST_BITS: usize = 6;
const VACANT: usize = 0;

/// A request passes between threads only through the program's own synchronisation, which orders these too.
#[derive(Default)]
struct Slot {
    request: AtomicUsize,
    bytes: AtomicU64,
}

static TABLES: [OnceLock<Box<[Slot]>>; 24] = [const { OnceLock::new() }; 24];

fn bucket(table: &[Slot], request: usize) -> &[Slot] {
    let buckets = table.len() / BUCKET;
    let index = request.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - buckets.ilog2());
    &table[index * BUCKET..][..BUCKET]
}

fn find(request: usize) -> Option<&'static Slot> {
    let mut slots = TABLES.iter().map_while(OnceLock::get).flat_map(|table| bucket(table, request));
    slots.find(|slot| slot.request.load(Relaxed) == request).filter(|_| request != VACANT)
}

pub fn bytes(request: usize) -> Option<u64> {
    Some(find(request)?.bytes.load(Relaxed))
}

pub fn forget(request: usize) {
    find(request).inspect(|slot| slot.request.store(VACANT, Relaxed));
}

pub fn remember(request: usize, bytes: Option<u64>) {
    forget(request);
    let Some(bytes) = bytes else { return };
    let new_table = |level| (0..BUCKET << (FIRST_BITS + level)).map(|_| Slot::default()).collect();
    let tables = TABLES.iter().enumerate();
    let tables = tables.map(|(level, table)| table.get_or_init(|| new_table(level)));
    let mut slots = tables.flat_map(|table| bucket(table, request));
    let claimed = slots.find(|slot| slot.request.compare_exchange(VACANT, request, Relaxed, Relaxed).is_ok());
    claimed.inspect(|slot| slot.bytes.store(bytes, Relaxed));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_requests_of_both_families_keep_their_bytes_in_little_memory() {
        let handles = |first: usize, step: usize| (0..50_000).map(move |index| first + index * step);
        let all = || handles(0xac00_0000, 1).chain(handles(0x5555_5555_0000, 768));
        for round in 0..3 {
            all().for_each(|request| remember(request, Some((request + round) as u64)));
            all().step_by(3).for_each(forget);
            for (index, request) in all().enumerate() {
                assert_eq!(bytes(request), (index % 3 != 0).then_some((request + round) as u64));
            }
        }
        let slots: usize = TABLES.iter().map_while(OnceLock::get).map(|table| table.len()).sum();
        assert!(slots < 12 * all().count(), "{slots} slots");
    }
}
