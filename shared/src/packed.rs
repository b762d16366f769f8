//! One thread's counters in about a third of their size, since most values are zero or small. The speed of
//! a large refresh is that of memory, and the recent window keeps several snapshots.

use prefetch_index::prefetch_index;

use crate::snapshot::Counters;

const VALUES: usize = 7;
/// A record is handled as if it had this many words, which spares a bounds check for each, so they must follow.
const LONGEST: usize = 2 + 2 * VALUES;
/// Hundreds of threads are unpacked in turns, which is more than the processor follows by itself.
const WORDS_AHEAD: usize = 96;
const AMOUNT_KNOWN: u32 = 1 << 31;

/// Each node has its index, a word with its values' lengths, and then none, one or two words of each value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packed(Box<[u32]>);

/// Nodes and their counters, in the order of the nodes.
#[derive(Clone, Copy, Default)]
pub struct Unpacker<'a>(&'a [u32]);

impl Packed {
    /// `scratch` only saves allocations.
    pub(crate) fn new(counters: &[(u32, Counters)], scratch: &mut Vec<u32>) -> Packed {
        scratch.resize(scratch.len().max((counters.len() + 1) * LONGEST), 0);
        let mut end = 0;
        for &(node, Counters { visits, phase_ns: [work, wait, fork, join], amount, whole_amount }) in counters
        {
            let record = &mut scratch[end..end + LONGEST];
            let (mut at, mut lengths) = (2, if amount.is_some() { AMOUNT_KNOWN } else { 0 });
            let values = [visits, work, wait, fork, join, amount.unwrap_or(0), whole_amount];
            for (index, value) in values.into_iter().enumerate() {
                if value > 0 {
                    let length = 1 + u32::from(value >> 32 > 0);
                    record[at..at + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
                    lengths |= length << (2 * index);
                    at += length as usize;
                }
            }
            (record[0], record[1]) = (node, lengths);
            end += at;
        }
        scratch[end..end + LONGEST].fill(0);
        Packed(scratch[..end + LONGEST - 1].into())
    }

    pub fn iter(&self) -> Unpacker<'_> {
        Unpacker(&self.0)
    }
}

impl<'a> IntoIterator for &'a Packed {
    type Item = (u32, Counters);
    type IntoIter = Unpacker<'a>;

    fn into_iter(self) -> Unpacker<'a> {
        self.iter()
    }
}

impl Unpacker<'_> {
    /// The next, if its node is `last` or an earlier one.
    #[inline(always)]
    pub fn next_up_to(&mut self, last: u32) -> Option<(u32, Counters)> {
        let record = self.0.first_chunk::<LONGEST>().filter(|record| record[0] <= last)?;
        prefetch_index(self.0, WORDS_AHEAD);
        let (mut at, mut lengths) = (2, record[1] as usize);
        let mut next = || {
            let (value, length) = match lengths & 3 {
                0 => (0, 0),
                1 => (record[at].into(), 1),
                _ => (u64::from(record[at]) | u64::from(record[at + 1]) << 32, 2),
            };
            (at, lengths) = (at + length, lengths >> 2);
            value
        };
        let (visits, phase_ns) = (next(), [next(), next(), next(), next()]);
        let (amount, whole_amount) = ((record[1] & AMOUNT_KNOWN != 0).then_some(next()), next());
        self.0 = &self.0[at..];
        Some((record[0], Counters { visits, phase_ns, amount, whole_amount }))
    }
}

impl Iterator for Unpacker<'_> {
    type Item = (u32, Counters);

    fn next(&mut self) -> Option<Self::Item> {
        self.next_up_to(u32::MAX)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_value_comes_back(cells in prop::collection::vec(any::<[(u64, u8); VALUES]>(), 0..9)) {
            let counters = Vec::from_iter((0..).zip(cells).map(|(node, values)| {
                let [visits, amount, whole_amount, phase_ns @ ..] =
                    values.map(|(value, shift)| value.unbounded_shr(u32::from(shift) % 96));
                (node, Counters { visits, phase_ns, amount: (visits % 2 == 0).then_some(amount), whole_amount })
            }));
            prop_assert_eq!(Vec::from_iter(&Packed::new(&counters, &mut vec![7; 40])), counters);
        }
    }
}
