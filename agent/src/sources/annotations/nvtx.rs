//! NVTX 3's pushed ranges, through the injection interface in its `nvtxTypes.h`.
//!
//! Started ranges are left out: they may end on another thread, so they have no place in a thread's tree.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int};
use std::hash::BuildHasher;
use std::ptr::NonNull;
use std::sync::Mutex;

use libc::wchar_t;

use super::RegionSource;
use super::c_name::CName;
use crate::process;
use crate::recorder::Name;
use crate::settings::{self, Mode};

/// `NVTX_NO_PUSH_POP_TRACKING`, which a program also gets with no tool.
const NO_LEVEL: c_int = -2;
const DEFAULT_DOMAIN: usize = 0;
const MAX_REGISTERED_BYTES: usize = 16 << 20;

/// `NvtxExportTableCallbacks`
#[repr(C)]
struct Callbacks {
    bytes: usize,
    module_table: extern "C" fn(u32, &mut *const *mut usize, &mut u32) -> c_int,
}

/// `nvtxEventAttributes_t`
#[repr(C)]
struct Attributes {
    version: u16,
    bytes: u16,
    category_colour_and_payload: [u32; 7],
    message_type: i32,
    message: usize,
}

#[unsafe(no_mangle)]
extern "C" fn InitializeInjectionNvtx2(
    export_table: extern "C" fn(u32) -> Option<&'static Callbacks>,
) -> c_int {
    const CALLBACKS: u32 = 1;
    const CORE: u32 = 1;
    const CORE2: u32 = 5;
    let is_on = process::guarded(|| settings::get().mode != Mode::Off) == Some(true);
    let Some(callbacks) = export_table(CALLBACKS).filter(|_| is_on) else { return 0 };
    for (module, id, function) in [
        (CORE, 8, push_ex as *const ()),
        (CORE, 9, push_a as _),
        (CORE, 10, push_w as _),
        (CORE, 11, pop as _),
        (CORE2, 4, domain_push_ex as _),
        (CORE2, 5, domain_pop as _),
        (CORE2, 10, register_a as _),
        (CORE2, 11, register_w as _),
        (CORE2, 12, create_domain_a as _),
        (CORE2, 13, create_domain_w as _),
    ] {
        let (mut table, mut length) = (std::ptr::null(), 0);
        if (callbacks.module_table)(module, &mut table, &mut length) != 0 && id < length {
            // SAFETY: the table has that many pointers to the places of the program's function pointers.
            unsafe { table.add(id as usize).read().write(function as usize) };
        }
    }
    1
}

/// Text of 32-bit characters that ends in a zero, and stays as it is during the call that passed it.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct WideName(NonNull<wchar_t>);

impl WideName {
    fn text(self) -> String {
        // SAFETY: as the type says.
        let units =
            unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), libc::wcslen(self.0.as_ptr())) };
        let decode = |&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER);
        process::guarded(|| units.iter().map(decode).collect()).unwrap_or_default()
    }
}

extern "C" fn push_a(name: Option<CName>) -> c_int {
    RegionSource::NvtxDomain(DEFAULT_DOMAIN).push(name.unwrap_or(CName::UNNAMED));
    NO_LEVEL
}

extern "C" fn push_w(name: Option<WideName>) -> c_int {
    push_wide(RegionSource::NvtxDomain(DEFAULT_DOMAIN), name);
    NO_LEVEL
}

fn push_wide(stack: RegionSource, name: Option<WideName>) {
    stack.push(name.map(WideName::text).as_ref().map_or(CName::UNNAMED.bytes(), String::as_bytes));
}

extern "C" fn push_ex(attributes: Option<&Attributes>) -> c_int {
    domain_push_ex(DEFAULT_DOMAIN, attributes)
}

extern "C" fn domain_push_ex(domain: usize, attributes: Option<&Attributes>) -> c_int {
    const ASCII: i32 = 1;
    const UNICODE: i32 = 2;
    const REGISTERED: i32 = 3;
    let stack = RegionSource::NvtxDomain(domain);
    match attributes.map(|attributes| (attributes.message_type, attributes.message)) {
        // SAFETY: the message is such text, or a handle that `register` gave.
        Some((ASCII | REGISTERED, text)) => stack.push(unsafe { CName::at(text) }.unwrap_or(CName::UNNAMED)),
        Some((UNICODE, text)) => push_wide(stack, NonNull::new(text as *mut wchar_t).map(WideName)),
        _ => stack.push(CName::UNNAMED),
    }
    NO_LEVEL
}

extern "C" fn pop() -> c_int {
    domain_pop(DEFAULT_DOMAIN)
}

extern "C" fn domain_pop(domain: usize) -> c_int {
    RegionSource::NvtxDomain(domain).pop();
    NO_LEVEL
}

extern "C" fn register_a(_domain: usize, name: Option<CName>) -> usize {
    name.and_then(|name| register(name.bytes())).unwrap_or(0)
}

extern "C" fn register_w(_domain: usize, name: Option<WideName>) -> usize {
    name.and_then(|name| register(name.text().as_bytes())).unwrap_or(0)
}

/// The address of a lasting copy of the text.
fn register(text: &[u8]) -> Option<usize> {
    static REGISTERED: Mutex<(BTreeSet<&CStr>, usize)> = Mutex::new((BTreeSet::new(), 0));
    process::guarded(|| {
        let text = CString::new(text).ok()?;
        let keep = |text: CString| &*Box::leak(text.into_boxed_c_str());
        // Waiting could last for ever in a forked child.
        let Ok(mut registered) = REGISTERED.try_lock() else { return Some(keep(text).as_ptr() as usize) };
        let (texts, bytes) = &mut *registered;
        let kept = texts.get(&*text).copied().or_else(|| {
            *bytes += text.count_bytes() + size_of::<&CStr>();
            let kept = (*bytes <= MAX_REGISTERED_BYTES).then(|| keep(text))?;
            texts.insert(kept);
            Some(kept)
        });
        kept.map(|kept| kept.as_ptr() as usize)
    })?
}

extern "C" fn create_domain_a(name: Option<CName>) -> usize {
    name.map_or(DEFAULT_DOMAIN, |name| domain(name.bytes()))
}

extern "C" fn create_domain_w(name: Option<WideName>) -> usize {
    name.map_or(DEFAULT_DOMAIN, |name| domain(name.text().as_bytes()))
}

/// Libraries that give one name share a domain. Nothing reads through its handle.
fn domain(name: &[u8]) -> usize {
    foldhash::quality::FixedState::default().hash_one(name) as usize | 1
}
