//! The pieces that a saved profile is made of: values, lists and sections.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

const CUT_SHORT: &str = "a value is cut short or impossible";

pub(super) struct Encoder<'a>(pub &'a mut Vec<u8>);

impl Encoder<'_> {
    pub fn put(&mut self, values: impl Serialize) -> Result<()> {
        *self.0 = postcard::to_extend(&values, std::mem::take(self.0))?;
        Ok(())
    }

    pub fn list<T>(&mut self, items: &[T], item: impl Fn(&mut Self, &T) -> Result<()>) -> Result<()> {
        self.put(items.len())?;
        items.iter().try_for_each(|each| item(self, each))
    }

    pub fn choice<T: PartialEq>(&mut self, choices: &[T], chosen: T) -> Result<()> {
        self.put(choices.iter().position(|choice| *choice == chosen).context("the format has no such value")?)
    }

    /// The name, the content's length in eight bytes, and the content.
    pub fn section(&mut self, name: &str, content: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.put((name, [0u8; 8]))?;
        let start = self.0.len();
        content(self)?;
        let length = (self.0.len() - start) as u64;
        self.0[start - 8..start].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }
}

pub(super) struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    #[inline]
    pub fn take<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let value;
        (value, self.0) = postcard::take_from_bytes(self.0).ok().context(CUT_SHORT)?;
        Ok(value)
    }

    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let length: usize = self.take()?;
        ensure!(length <= self.0.len(), "a list is longer than the file");
        let mut items = Vec::with_capacity(length.min(1 << 16));
        for _ in 0..length {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn section(&mut self) -> Result<(&'a str, Decoder<'a>)> {
        let (name, length) = self.take()?;
        let content = self.0.split_off(..usize::try_from(u64::from_le_bytes(length))?).context(CUT_SHORT)?;
        Ok((name, Decoder(content)))
    }

    pub fn end(&self) -> Result<()> {
        ensure!(self.0.is_empty(), "something follows its last value");
        Ok(())
    }
}

pub(super) fn choice<T: Copy>(choices: &[T], position: usize) -> Result<T> {
    let unknown = "it has a kind or state that this omptop does not know; a newer omptop may";
    choices.get(position).copied().context(unknown)
}
