//! A section's bytes, read or mapped, in the form that `gimli` can share.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::rc::Rc;

use memmap2::{Mmap, MmapOptions};

#[derive(Clone, Debug)]
pub enum Bytes {
    Read(Rc<Vec<u8>>),
    Mapped(Rc<Mmap>),
}

impl Bytes {
    /// All launchers of a node then share one copy, of only the pages that they need.
    pub fn map(file: &File, offset: u64, length: u64) -> io::Result<Bytes> {
        // SAFETY: linkers replace a file, which leaves the mapping as it is. For one that is overwritten
        // in place, `Binary` checks before and after each look-up.
        let mapping = unsafe { MmapOptions::new().offset(offset).len(length as usize).map(file) }?;
        Ok(Bytes::Mapped(mapping.into()))
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Bytes {
        Bytes::Read(bytes.into())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Read(bytes) => bytes,
            Bytes::Mapped(mapping) => mapping,
        }
    }
}

// SAFETY: the bytes never move, and all clones keep them alive.
unsafe impl gimli::StableDeref for Bytes {}
// SAFETY: as above.
unsafe impl gimli::CloneStableDeref for Bytes {}
