//! Caliper's annotations. The agent stands in front of its shared library, and passes every call on.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Stack;
use super::c_name::CName;
use crate::interpose::{Call, Library, Outcome, call_function, interpose};
use crate::recorder;
use crate::sys::loader;

/// `CALI_ATTR_NESTED`: the attribute's values are regions of the program, and not just labels.
const NESTED: usize = 256;

#[derive(Clone, Copy)]
enum Entry {
    Begin,
    End,
    Construct,
    Destroy,
    BeginValue(Attribute),
    EndValue(Attribute),
}

/// How the first argument gives an attribute.
#[derive(Clone, Copy)]
enum Attribute {
    Id,
    Name,
}

#[inline(always)]
fn handle(call: &Call, entry: Entry, symbol: Symbol) -> Outcome {
    let library = FAMILY.global(symbol).or_else(|| loaded_later(symbol, call.return_address()));
    // SAFETY: each entry below asks only for an argument that is text in Caliper's headers.
    let name = |index| unsafe { CName::at(call.argument(index)) }.unwrap_or(CName::UNNAMED);
    let ask = |question: Symbol, about| {
        let function = library.map(|library| library.function(question)).filter(|&function| function != 0)?;
        Some(call_function(function, [about]))
    };
    let id = |attribute| match attribute {
        Attribute::Id => Some(call.argument(0)),
        Attribute::Name => ask(Symbol::cali_find_attribute, call.argument(0)),
    };
    match entry {
        Entry::Begin => _ = recorder::with(move |recorder| recorder.begin_region(name(0), None)),
        Entry::End => _ = recorder::with(move |recorder| recorder.end_region(name(0))),
        Entry::Construct => Stack::Object(call.argument(0)).push(name(1)),
        Entry::Destroy => Stack::Object(call.argument(0)).pop(),
        Entry::BeginValue(attribute) => {
            let is_nested = |&id: &usize| {
                ask(Symbol::cali_attribute_properties, id).is_some_and(|bits| bits & NESTED != 0)
            };
            id(attribute).filter(is_nested).inspect(|&id| Stack::CaliperAttribute(id).push(name(1)));
        }
        Entry::EndValue(attribute) => _ = id(attribute).inspect(|&id| Stack::CaliperAttribute(id).pop()),
    }
    library.map_or(Outcome::returning(0), |library| Outcome::jump(library.function(symbol)))
}

/// None for a program that has no Caliper, and found these functions by a weak reference or `dlsym`.
#[inline(never)]
fn loaded_later(symbol: Symbol, caller: usize) -> Option<&'static Library> {
    /// For each function: how many modules had been loaded when a search last failed, or zero.
    static FAILED_AT: [AtomicU64; 32] = [const { AtomicU64::new(0) }; 32];
    let (failed_at, loads) = (&FAILED_AT[symbol as usize], || loader::changes().0);
    let before = match failed_at.load(Relaxed) {
        0 => None,
        failed if failed == loads() => return None,
        _ => Some(loads()),
    };
    let library = FAMILY.library_if_any(symbol, caller);
    if library.is_none() {
        // A count from before the search misses no library that arrived meanwhile.
        failed_at.store(before.unwrap_or(u64::MAX), Relaxed);
    } else if before.is_some() {
        failed_at.store(0, Relaxed);
    }
    library
}

interpose! {
    number: 3, handler: handle, extras: [cali_find_attribute, cali_attribute_properties],

    cali_begin_region | cali_begin_phase | cali_begin_comm_region => Entry::Begin,
    cali_end_region | cali_end_phase | cali_end_comm_region => Entry::End,

    // C's loop macros, and all macros of older versions.
    cali_begin_string => Entry::BeginValue(Attribute::Id),
    cali_begin_string_byname => Entry::BeginValue(Attribute::Name),
    cali_end | cali_safe_end_string => Entry::EndValue(Attribute::Id),
    cali_end_byname => Entry::EndValue(Attribute::Name),

    // cali::Function, cali::ScopeAnnotation and cali::Loop, as whole objects and as bases.
    _ZN4cali8FunctionC1EPKc | _ZN4cali8FunctionC2EPKc => Entry::Construct,
    _ZN4cali8FunctionD1Ev | _ZN4cali8FunctionD2Ev => Entry::Destroy,
    _ZN4cali15ScopeAnnotationC1EPKc | _ZN4cali15ScopeAnnotationC2EPKc => Entry::Construct,
    _ZN4cali15ScopeAnnotationD1Ev | _ZN4cali15ScopeAnnotationD2Ev => Entry::Destroy,
    _ZN4cali4LoopC1EPKc | _ZN4cali4LoopC2EPKc => Entry::Construct,
    _ZN4cali4LoopD1Ev | _ZN4cali4LoopD2Ev | _ZN4cali4Loop3endEv => Entry::Destroy,
}
