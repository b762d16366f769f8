//! Reads a section of a file page by page, as `gimli` asks for it.
//!
//! A mapping would do the same, but kills its reader with SIGBUS once the file is cut short. Here that is an
//! error like any other.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use gimli::{Error, NativeEndian, Reader as _, ReaderOffsetId, Result};

const PAGE_BYTES: usize = 4096;
/// The limit for each section, however large it is. It is small because every rank's launcher has a cache of its own.
const CACHED_PAGES: usize = 128;

enum SectionData {
    Whole(Vec<u8>),
    Paged { file: Rc<File>, offset: u64, length: usize, cache: RefCell<Vec<Page>> },
}

#[derive(Clone, Default)]
struct Page {
    /// Its position in the section, or none until it has been read.
    start: Option<usize>,
    bytes: Vec<u8>,
}

impl SectionData {
    /// Shows `look` the bytes from `position` to the end of its page.
    #[inline]
    fn with_bytes<T>(&self, position: usize, look: impl FnOnce(&[u8]) -> T) -> Result<T> {
        match self {
            SectionData::Whole(bytes) => Ok(look(&bytes[position..])),
            SectionData::Paged { file, offset, length, cache } => {
                let start = position - position % PAGE_BYTES;
                let page = &mut cache.borrow_mut()[position / PAGE_BYTES % CACHED_PAGES];
                if page.start != Some(start) {
                    page.start = None;
                    page.bytes.resize(PAGE_BYTES.min(length - start), 0);
                    file.read_exact_at(&mut page.bytes, offset + start as u64).map_err(|_| Error::Io)?;
                    page.start = Some(start);
                }
                Ok(look(&page.bytes[position - start..]))
            }
        }
    }
}

/// A range of a section. Clones share its cache.
#[derive(Clone)]
pub struct Reader {
    section: Rc<SectionData>,
    start: usize,
    end: usize,
}

impl Reader {
    pub fn paged(file: Rc<File>, offset: u64, length: usize) -> Reader {
        let cache = vec![Page::default(); CACHED_PAGES].into();
        Reader { section: Rc::new(SectionData::Paged { file, offset, length, cache }), start: 0, end: length }
    }

    /// Where the first `length` bytes end.
    #[inline]
    fn after(&self, length: usize) -> Result<usize> {
        if length <= self.len() {
            Ok(self.start + length)
        } else {
            Err(Error::UnexpectedEof(self.offset_id()))
        }
    }
}

impl From<Vec<u8>> for Reader {
    fn from(bytes: Vec<u8>) -> Reader {
        Reader { start: 0, end: bytes.len(), section: Rc::new(SectionData::Whole(bytes)) }
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (self.start..self.end).fmt(formatter)
    }
}

impl gimli::Reader for Reader {
    type Endian = NativeEndian;
    type Offset = usize;

    fn endian(&self) -> NativeEndian {
        NativeEndian
    }

    #[inline]
    fn len(&self) -> usize {
        self.end - self.start
    }

    fn empty(&mut self) {
        self.end = self.start;
    }

    fn truncate(&mut self, length: usize) -> Result<()> {
        self.end = self.after(length)?;
        Ok(())
    }

    fn offset_from(&self, base: &Reader) -> usize {
        self.start - base.start
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start as u64)
    }

    /// `gimli` uses this only to word its errors, which omptop does not show.
    fn lookup_offset_id(&self, _: ReaderOffsetId) -> Option<usize> {
        None
    }

    fn find(&self, byte: u8) -> Result<usize> {
        let mut position = self.start;
        while position < self.end {
            let search = |bytes: &[u8]| {
                (bytes.iter().take(self.end - position).position(|&found| found == byte), bytes.len())
            };
            match self.section.with_bytes(position, search)? {
                (Some(within), _) => return Ok(position + within - self.start),
                (None, searched) => position += searched,
            }
        }
        Err(Error::UnexpectedEof(self.offset_id()))
    }

    #[inline]
    fn skip(&mut self, length: usize) -> Result<()> {
        self.start = self.after(length)?;
        Ok(())
    }

    fn split(&mut self, length: usize) -> Result<Reader> {
        let front = Reader { end: self.after(length)?, ..self.clone() };
        self.start = front.end;
        Ok(front)
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        let mut bytes = vec![0; self.len()];
        self.clone().read_slice(&mut bytes)?;
        Ok(bytes.into())
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        String::from_utf8(self.to_slice()?.into_owned()).map(Cow::from).map_err(|_| Error::BadUtf8)
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        Ok(String::from_utf8_lossy(&self.to_slice()?).into_owned().into())
    }

    #[inline]
    fn read_slice(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        self.after(buffer.len())?;
        while !buffer.is_empty() {
            let copied = self.section.with_bytes(self.start, |bytes| {
                let length = buffer.len().min(bytes.len());
                buffer[..length].copy_from_slice(&bytes[..length]);
                length
            })?;
            self.start += copied;
            buffer = &mut buffer[copied..];
        }
        Ok(())
    }

    #[inline]
    fn read_u8(&mut self) -> Result<u8> {
        let next = self.after(1)?;
        let byte = self.section.with_bytes(self.start, |bytes| bytes[0])?;
        self.start = next;
        Ok(byte)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn section_of(bytes: &[u8]) -> (Rc<File>, Reader) {
        let file = Rc::new(tempfile::tempfile().unwrap());
        file.write_all_at(bytes, 7).unwrap();
        (file.clone(), Reader::paged(file, 7, bytes.len()))
    }

    #[test]
    fn strings_and_numbers_may_cross_pages() {
        let text = vec![b'x'; 2 * PAGE_BYTES - 3];
        let (_, mut reader) = section_of(&[&text[..], &[0], &0x0102_0304_u32.to_ne_bytes()].concat());
        assert_eq!(reader.read_null_terminated_slice().unwrap().to_slice().unwrap(), text);
        assert_eq!(reader.read_u32(), Ok(0x0102_0304));
        assert!(reader.read_u8().is_err());
    }

    #[test]
    fn a_page_that_left_the_cache_is_read_again() {
        let bytes = Vec::from_iter((0..(CACHED_PAGES + 2) * PAGE_BYTES - 5).map(|at| (at % 251) as u8));
        let (_, reader) = section_of(&bytes);
        for _ in 0..2 {
            assert!(reader.to_slice().unwrap() == bytes);
        }
    }

    #[test]
    fn a_file_that_is_cut_short_gives_errors() {
        let (file, reader) = section_of(&[1; 3 * PAGE_BYTES]);
        assert_eq!(reader.clone().read_u8(), Ok(1));
        file.set_len(0).unwrap();
        assert_eq!(reader.clone().read_u8(), Ok(1));
        assert_eq!(reader.find(0), Err(Error::Io));
    }
}
