//! Finds the function that a caller would have reached without the agent.
//!
//! If the program started with the library, that is one function for all callers. Otherwise it depends on
//! the caller's module, since plugins and Python wheels bring copies of their own.

use std::cell::Cell;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::{OnceLock, PoisonError, RwLock};

use crate::sys;
use crate::sys::loader::{self, Loaded, Scope};

const FAMILIES: usize = 5;

/// The functions of one table, wherever they are defined.
pub struct Family {
    number: usize,
    /// Each ends in a null byte.
    names: &'static [&'static str],
    global: OnceLock<Library>,
    bindings: RwLock<Bindings>,
}

/// One copy of a family's functions. All are looked up at once: a library's constructor may open a
/// parallel region, and its workers would wait for ever for the loader's lock.
#[derive(PartialEq, Eq)]
pub struct Library {
    /// With the start of the module that defines each. Zeros for one that is missing.
    functions: Box<[(usize, usize)]>,
    /// Whether one module defines all of them that are there.
    pub is_one_module: bool,
}

#[derive(Default)]
struct Bindings {
    unloads: u32,
    by_caller: Vec<(Range<usize>, Option<&'static Library>)>,
    libraries: Vec<&'static Library>,
}

/// A thread's latest binding in each family. Zeros are a value of it.
pub struct Callers([Cell<Latest>; FAMILIES]);

#[derive(Clone, Copy)]
struct Latest {
    start: usize,
    bytes: usize,
    unloads: u32,
    library: Option<&'static Library>,
}

impl Library {
    /// Zero if the library lacks it.
    #[inline(always)]
    pub fn function(&self, symbol: impl Into<usize>) -> usize {
        self.functions.get(symbol.into()).map_or(0, |&(function, _)| function)
    }

    /// Whether one module defines both.
    #[inline(always)]
    pub fn has_together(&self, one: impl Into<usize>, other: impl Into<usize>) -> bool {
        let module = |symbol: usize| self.functions.get(symbol).map_or(0, |&(_, module)| module);
        let (one, other) = (module(one.into()), module(other.into()));
        one == other && one != 0
    }
}

impl Family {
    pub const fn new(number: usize, names: &'static [&'static str]) -> Family {
        assert!(number < FAMILIES);
        let bindings = Bindings { unloads: 0, by_caller: Vec::new(), libraries: Vec::new() };
        Family { number, names, global: OnceLock::new(), bindings: RwLock::new(bindings) }
    }

    /// The library that the program started with, if that has `symbol`.
    #[inline(always)]
    pub fn global(&self, symbol: impl Into<usize>) -> Option<&Library> {
        self.global.get().filter(|library| library.function(symbol) != 0)
    }

    /// The library in which code at `caller` would have found `symbol`.
    #[inline(always)]
    pub fn library(&'static self, symbol: impl Into<usize> + Copy, caller: usize) -> &'static Library {
        self.library_if_any(symbol, caller).unwrap_or_else(|| self.refuse(symbol.into()))
    }

    /// For functions that a program may probe for, and so may call only because the agent has them.
    #[inline(always)]
    pub fn library_if_any(
        &'static self,
        symbol: impl Into<usize> + Copy,
        caller: usize,
    ) -> Option<&'static Library> {
        self.global(symbol).or_else(|| self.local(symbol.into(), caller))
    }

    /// The loader would have refused the program in the same way.
    #[cold]
    #[inline(never)]
    fn refuse(&self, symbol: usize) -> ! {
        let name = self.name(symbol).to_string_lossy();
        sys::say(&format!("the program called {name}, which none of its libraries defines"));
        std::process::exit(127)
    }

    #[inline(never)]
    fn local(&'static self, symbol: usize, caller: usize) -> Option<&'static Library> {
        let latest = sys::local().callers.0[self.number].get();
        let is_valid =
            |library: &&Library| latest.unloads == loader::unloads() && library.function(symbol) != 0;
        match latest.library.filter(is_valid) {
            Some(library) if caller.wrapping_sub(latest.start) < latest.bytes => Some(library),
            previous => sys::unnoticed(|| self.search(symbol, caller, previous)),
        }
    }

    #[cold]
    #[inline(never)]
    fn search(
        &'static self,
        symbol: usize,
        caller: usize,
        previous: Option<&'static Library>,
    ) -> Option<&'static Library> {
        if self.global.get().is_none() {
            let modules = loader::modules();
            let _ = self
                .global
                .set(self.look_up(&modules[..loader::initial_count().min(modules.len())], &Scope::NEXT));
        }
        if let Some(library) = self.global(symbol) {
            return Some(library);
        }
        let unloads = loader::unloads();
        let has_it = |library: &&Library| library.function(symbol) != 0;
        let known = |bindings: &Bindings| {
            let found = bindings.by_caller.iter().find(|(range, _)| range.contains(&caller)).cloned();
            // Generated code, such as that of Python's ctypes, lies in no module.
            let (range, own) = found
                .or_else(|| loader::module_at(caller).is_none().then_some((caller..caller + 1, None)))?;
            // After a tail call, the return address can lie in a module that has no library of its own.
            let library = own
                .filter(has_it)
                .or(previous)
                .or_else(|| bindings.by_caller.iter().find_map(|(_, any)| any.filter(has_it)));
            Some((range, library?)).filter(|_| bindings.unloads == unloads)
        };
        let remembered = known(&self.bindings.read().unwrap_or_else(PoisonError::into_inner));
        let (range, library) = remembered.or_else(|| self.bind_all(symbol, known))?;
        let latest = Latest { start: range.start, bytes: range.len(), unloads, library: Some(library) };
        sys::local().callers.0[self.number].set(latest);
        Some(library)
    }

    /// Binds every loaded module, so that workers need not ask the loader. `symbol` decides who has the library.
    fn bind_all<R>(&self, symbol: usize, then: impl FnOnce(&Bindings) -> R) -> R {
        let (unloads, modules) = (loader::unloads(), loader::modules());
        let position = |address: usize| modules.iter().position(|module| module.addresses.contains(&address));
        let find = |scope: &Scope| {
            scope.symbol(self.name(symbol)).filter(|found| !loader::agent().addresses.contains(found))
        };
        let shared = find(&Scope::NEXT);
        let mut found: Vec<(usize, Library)> = Vec::new();
        let mut bind = |(index, module): (usize, &Loaded)| {
            let own = Scope::of(module).and_then(|scope| Some((find(&scope)?, scope)));
            // The global scope comes first, but only what was in it when the module was loaded.
            let (function, scope) = match (shared, own) {
                (Some(shared), own) if own.is_none() || position(shared) < Some(index) => {
                    (shared, Scope::NEXT)
                }
                (_, own) => own?,
            };
            if !found.iter().any(|&(other, _)| other == function) {
                found.push((function, self.look_up(&modules, &scope)));
            }
            Some(function)
        };
        let functions: Vec<Option<usize>> = modules.iter().enumerate().map(&mut bind).collect();

        let mut bindings = self.bindings.write().unwrap_or_else(PoisonError::into_inner);
        let mut keep = |library: Library| {
            let kept = bindings.libraries.iter().copied().find(|&kept| *kept == library);
            kept.unwrap_or_else(|| {
                let new: &Library = Box::leak(Box::new(library));
                bindings.libraries.push(new);
                new
            })
        };
        let libraries: Vec<(usize, &Library)> =
            found.into_iter().map(|(function, library)| (function, keep(library))).collect();
        let library_of = |function: Option<usize>| {
            libraries.iter().find(|&&(other, _)| Some(other) == function).map(|&(_, library)| library)
        };
        bindings.by_caller = modules
            .iter()
            .zip(functions)
            .map(|(module, function)| (module.addresses.clone(), library_of(function)))
            .collect();
        bindings.unloads = unloads;
        then(&bindings)
    }

    /// Leaves out what is not defined in `modules`.
    fn look_up(&self, modules: &[Loaded], scope: &Scope) -> Library {
        let function = |symbol| {
            let address =
                scope.symbol(self.name(symbol)).filter(|found| !loader::agent().addresses.contains(found))?;
            Some((
                address,
                modules.iter().find(|module| module.addresses.contains(&address))?.addresses.start,
            ))
        };
        let functions: Box<[(usize, usize)]> =
            (0..self.names.len()).map(|symbol| function(symbol).unwrap_or_default()).collect();
        let mut definers = functions.iter().map(|&(_, module)| module).filter(|&module| module != 0);
        let is_one_module = definers.next().is_some_and(|first| definers.all(|module| module == first));
        Library { functions, is_one_module }
    }

    /// The names of the functions that `library` lacks.
    pub fn missing_from(&self, library: &Library) -> impl Iterator<Item = &'static CStr> {
        (0..self.names.len()).filter(|&symbol| library.function(symbol) == 0).map(|symbol| self.name(symbol))
    }

    fn name(&self, symbol: usize) -> &'static CStr {
        CStr::from_bytes_with_nul(self.names[symbol].as_bytes()).unwrap_or_default()
    }
}
