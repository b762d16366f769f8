//! What an event source knows of the place where a scope begins.

use omptop_shared::Kind;

use crate::unwind::Origin;

#[derive(Clone, Copy)]
pub struct Site {
    pub kind: Kind,
    /// A loop's schedule, an MPI call's name or a transfer's direction.
    pub label: &'static str,
    /// The device that the label goes on to name.
    pub device: Option<i32>,
    pub return_address: usize,
    /// The function made from the construct's body, or zero.
    pub outlined: usize,
    /// The address of the compiler's text for the place, or zero.
    pub source: usize,
}

/// Where a call path starts.
#[derive(Clone, Copy)]
pub enum Caller {
    /// An entry stub saved the caller's registers.
    Known(Origin),
    /// The caller's frame is the one with this return address, beyond the runtime's frames.
    BeyondRuntime(usize),
}

impl Site {
    #[inline(always)]
    pub const fn new(kind: Kind, return_address: usize) -> Site {
        Site { kind, label: "", device: None, return_address, outlined: 0, source: 0 }
    }

    #[inline(always)]
    pub const fn labelled(self, label: &'static str) -> Site {
        Site { label, ..self }
    }

    #[inline(always)]
    pub const fn outlining(self, outlined: usize) -> Site {
        Site { outlined, ..self }
    }

    /// Stands for the site in a thread's tables. Two sites share one with a chance of about 2⁻⁶⁴.
    #[inline(always)]
    pub(super) fn key(&self) -> u64 {
        let label = if self.label.is_empty() { 0 } else { self.label.as_ptr() as usize };
        let device = self.device.map_or(0, |device| u64::from(device.cast_unsigned()) + 1);
        (self.return_address as u64)
            .wrapping_add((self.outlined as u64).wrapping_mul(0xd6e8_feb8_6659_fd93))
            .wrapping_add((self.source as u64).wrapping_mul(0xa076_1d64_78bd_642f))
            .wrapping_add((label as u64).wrapping_mul(0xe703_7ed1_a0b4_28db))
            .wrapping_add((device << 8 | self.kind as u64).wrapping_mul(0x8ebc_6af0_9c88_c6e3))
    }

    pub(super) fn name(&self) -> String {
        self.device.map_or_else(|| self.label.to_owned(), |device| format!("{} {device}", self.label))
    }
}

/// Extends a key by one more word.
#[inline(always)]
pub(super) fn mix(key: u64, word: u64) -> u64 {
    (key.rotate_left(26) ^ word).wrapping_mul(0xf135_7aea_2e62_a9c5)
}
