//! Turns a callback's arguments into `name=value` words.

use std::ffi::{CStr, c_char};

use super::ids::Ids;
use super::names::{self, Names};
use super::table::Event;
use crate::interpose::Call;
use crate::sources::ompt::abi::{Chunk, Dependence, dispatch};

/// These keep a line within what a pipe takes in one piece.
const MAX_ITEMS: usize = 16;
const MAX_TEXT_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Hidden,
    Endpoint,
    /// `int`
    Int,
    /// `unsigned`
    Unsigned,
    /// `int64_t`
    Signed,
    /// `uint64_t`
    Count,
    Address,
    One(Names),
    Flags(Names),
    Text,
    /// Its length is the next argument.
    CountedText,
    Region,
    Task,
    Target,
    /// What a dispatch hands out. Its kind is the argument before.
    Instance,
    /// Its length is the next argument.
    DependenceList,
    /// The length of the four arrays that follow.
    MapList,
}

pub fn append(line: &mut String, call: &Call, event: &Event, ids: &Ids) {
    let scope = event.argument(call, Type::Endpoint).map(|_| ("id", id(ids.scope)));
    let arguments = event.parameters.iter().enumerate();
    let arguments = arguments.filter_map(|(index, &(name, of))| Some((name, value(call, index, of, ids)?)));
    for (name, value) in scope.into_iter().chain(arguments) {
        line.extend([" ", name, "=", &value]);
    }
}

fn value(call: &Call, index: usize, of: Type, ids: &Ids) -> Option<String> {
    let word = call.argument(index);
    Some(match of {
        Type::Hidden | Type::Endpoint => return None,
        Type::Int => (word as i32).to_string(),
        Type::Unsigned => (word as u32).to_string(),
        Type::Signed => (word as i64).to_string(),
        Type::Count => word.to_string(),
        Type::Address => format!("{word:#x}"),
        Type::One(names) => names::one(names, word as u32),
        Type::Flags(names) => names::flags(names, word as u32),
        Type::Text | Type::CountedText | Type::Task if word == 0 => "none".to_owned(),
        // SAFETY: OMPT passes text that ends in a null byte.
        Type::Text => quoted(unsafe { CStr::from_ptr(word as *const c_char) }.to_bytes()),
        Type::CountedText => {
            // SAFETY: OMPT passes so many bytes.
            quoted(unsafe { std::slice::from_raw_parts(word as *const u8, call.argument(index + 1)) })
        }
        Type::Region => id(ids.region),
        Type::Task => id(ids.task(word)),
        Type::Target => ids.target.map_or_else(|| "none".to_owned(), |target| target.to_string()),
        Type::Instance => match call.argument(index - 1) as u32 {
            dispatch::ITERATION => word.to_string(),
            dispatch::LOOP_CHUNK..=dispatch::DISTRIBUTE_CHUNK => {
                // SAFETY: for these kinds the instance points to a chunk.
                unsafe { call.pointee(index, 0) }
                    .map(|Chunk { start, iterations }| format!("{start}+{iterations}"))?
            }
            _ => format!("{word:#x}"),
        },
        Type::DependenceList => list(call.argument(index + 1) as u32, |item| {
            // SAFETY: OMPT passes so many items.
            let Dependence { variable, kind } = unsafe { call.pointee(index, item) }?;
            Some(format!("{}:{variable:#x}", names::one(names::DEPENDENCE, kind)))
        }),
        Type::MapList => list(word as u32, |item| {
            // SAFETY: each of the arrays has so many items.
            let [host, device, bytes] =
                [1, 2, 3].map(|array| unsafe { call.pointee::<usize>(index + array, item) });
            // SAFETY: as above.
            let flags = names::flags(names::MAP, unsafe { call.pointee(index + 4, item) }?);
            Some(format!("{flags}:{:#x}:{:#x}:{}", host?, device?, bytes?))
        }),
    })
}

fn id(id: Option<u64>) -> String {
    id.map_or_else(|| "?".to_owned(), |id| id.to_string())
}

fn quoted(text: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(MAX_TEXT_BYTES)]))
}

fn list(length: u32, item: impl Fn(usize) -> Option<String>) -> String {
    let length = length as usize;
    let rest = (length > MAX_ITEMS).then(|| format!("+{}", length - MAX_ITEMS));
    format!("[{}]", Vec::from_iter((0..length.min(MAX_ITEMS)).filter_map(item).chain(rest)).join(","))
}
