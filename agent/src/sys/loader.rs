//! The loaded modules and their symbols, as the dynamic loader tells them.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use libc::{Elf64_Phdr, dl_phdr_info};

#[derive(Clone)]
pub struct Loaded {
    /// Empty for the executable.
    pub name: CString,
    pub bias: usize,
    pub addresses: Range<usize>,
    headers: Vec<Elf64_Phdr>,
}

/// In the order of loading.
pub fn modules() -> Vec<Loaded> {
    let mut modules = Vec::new();
    each_module(&mut |module| {
        // SAFETY: the loader's name and program headers are valid during the callback.
        let (name, headers) = unsafe {
            (
                CStr::from_ptr(module.dlpi_name),
                std::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()),
            )
        };
        let mut loaded = Loaded {
            name: name.into(),
            bias: module.dlpi_addr as usize,
            addresses: 0..0,
            headers: headers.into(),
        };
        let whole = loaded
            .segments(libc::PT_LOAD)
            .map(|(range, _)| range)
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        loaded.addresses = whole.unwrap_or_default();
        modules.push(loaded);
        true
    });
    modules
}

/// How many modules have been loaded and unloaded so far.
pub fn changes() -> (u64, u64) {
    let mut changes = (0, 0);
    each_module(&mut |module| {
        changes = (module.dlpi_adds, module.dlpi_subs);
        false
    });
    changes
}

/// The number of modules that the program started with, all of which share one scope for good.
pub fn initial_count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let (loaded, unloaded) = changes();
        (loaded - unloaded) as usize
    })
}

fn each_module(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn next(module: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid module, and the pointer that it was given below.
        let goes_on = unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*module) };
        c_int::from(!goes_on)
    }
    // The C library does not reset this call's lock in a child.
    let _no_fork = super::forks::NoFork::begin();
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(next), (&raw mut visit).cast()) };
}

pub fn module_at(address: usize) -> Option<Loaded> {
    modules().into_iter().find(|module| module.addresses.contains(&address))
}

pub fn agent() -> &'static Loaded {
    static AGENT: OnceLock<Loaded> = OnceLock::new();
    let unlisted = || Loaded { name: CString::default(), bias: 0, addresses: 0..0, headers: Vec::new() };
    AGENT.get_or_init(|| module_at(agent as *const () as usize).unwrap_or_else(unlisted))
}

impl Loaded {
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, &Elf64_Phdr)> {
        self.headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.bias.wrapping_add(header.p_vaddr as usize);
            (start..start + header.p_memsz as usize, header)
        })
    }

    /// Where the module's literals are.
    pub fn read_only(&self) -> impl Iterator<Item = Range<usize>> {
        let is_read_only = |header: &Elf64_Phdr| header.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R;
        self.segments(libc::PT_LOAD).filter(move |(_, header)| is_read_only(header)).map(|(range, _)| range)
    }

    /// The module's bytes from `address` to the end of their segment, if nothing writes to them.
    /// The module must still be loaded, as it is while code of it is on the calling thread's stack.
    pub fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let end = self.read_only().find(|range| range.contains(&address))?.end;
        // SAFETY: the range lies in a mapped, read-only segment.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, end - address) })
    }

    pub fn unwind_index(&self) -> Option<usize> {
        self.segments(libc::PT_GNU_EH_FRAME).next().map(|(range, _)| range.start)
    }

    pub fn build_id(&self) -> Option<Vec<u8>> {
        use object::read::elf::NoteIterator;
        self.segments(libc::PT_NOTE).find_map(|(range, header)| {
            let endian = object::NativeEndian;
            let bytes = self.bytes_from(range.start)?.get(..range.len())?;
            let notes =
                NoteIterator::<object::elf::FileHeader64<_>>::new(endian, header.p_align, bytes).ok()?;
            let is_build_id = |note: &object::read::elf::Note<_>| {
                note.name() == object::elf::ELF_NOTE_GNU
                    && note.n_type(endian) == object::elf::NT_GNU_BUILD_ID
            };
            notes.map_while(Result::ok).find(is_build_id).map(|note| note.desc().to_vec())
        })
    }
}

/// Where to look for a symbol.
pub struct Scope(*mut c_void);

impl Scope {
    /// The global scope after the agent.
    pub const NEXT: Scope = Scope(libc::RTLD_NEXT);
    pub const GLOBAL: Scope = Scope(libc::RTLD_DEFAULT);

    /// A module and all that it depends on.
    pub fn of(module: &Loaded) -> Option<Scope> {
        if module.name.is_empty() {
            return None;
        }
        // SAFETY: with `RTLD_NOLOAD` no code runs.
        found(unsafe { libc::dlopen(module.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).map(Scope)
    }

    pub fn symbol(&self, name: &CStr) -> Option<usize> {
        // Before glibc 2.36, a plain look-up after the agent gives the oldest version of OpenMP's locks.
        let is_lock = name.to_bytes().starts_with(b"omp_") && name.to_string_lossy().contains("_lock");
        // SAFETY: the handle is open or one of the loader's constants.
        let current =
            is_lock.then(|| found(unsafe { libc::dlvsym(self.0, name.as_ptr(), c"OMP_3.0".as_ptr()) }));
        // SAFETY: as above.
        current
            .flatten()
            .or_else(|| found(unsafe { libc::dlsym(self.0, name.as_ptr()) }))
            .map(|address| address as usize)
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        if ![libc::RTLD_NEXT, libc::RTLD_DEFAULT].contains(&self.0) {
            // SAFETY: the handle is our own.
            unsafe { next_dlclose(self.0) };
        }
    }
}

/// The program must not find our failure in `dlerror`.
fn found(result: *mut c_void) -> Option<*mut c_void> {
    if result.is_null() {
        // SAFETY: the message is not used.
        unsafe { libc::dlerror() };
    }
    (!result.is_null()).then_some(result)
}

static UNLOADS: AtomicU32 = AtomicU32::new(0);

/// Changes whenever an address may have come to mean other code.
#[inline]
pub fn unloads() -> u32 {
    UNLOADS.load(Acquire)
}

unsafe fn next_dlclose(handle: *mut c_void) -> c_int {
    type Close = unsafe extern "C" fn(*mut c_void) -> c_int;
    // SAFETY: whatever is called `dlclose` has this type, and the caller vouches for the handle.
    Scope::NEXT
        .symbol(c"dlclose")
        .map_or(-1, |close| unsafe { std::mem::transmute::<usize, Close>(close)(handle) })
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    crate::process::guarded(crate::sampler::note_modules);
    let (_, before) = changes();
    // SAFETY: the program's own call, passed on.
    let result = unsafe { next_dlclose(handle) };
    if changes().1 != before {
        UNLOADS.fetch_add(1, Release);
        crate::process::announce();
    }
    result
}
