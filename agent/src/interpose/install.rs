//! Points a newly loaded library's symbols at hooks, and with them the references that are already bound.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::Family;
use super::hooks::{self, Library};
use crate::modules::{self, Module, Owner, Symbol};
use crate::sys;

/// By hook: the module that it serves, and the function. A hook is free again once the module is unloaded.
static USERS: Mutex<Vec<(Weak<Module>, Symbol)>> = Mutex::new(Vec::new());

/// The hook's address, by the function's address and name. Two names of one function may have different roles.
type Redirections = BTreeMap<(usize, &'static [u8]), usize>;

/// Wraps the families' functions in `new`, and returns the modules that it could not change.
///
/// # Safety
/// The loader has just relocated these modules, and holds its lock.
pub unsafe fn wrap(new: &[Arc<Module>], families: &[&Family]) -> Vec<Arc<Module>> {
    let (mut redirections, mut failed) = (Redirections::new(), Vec::new());
    let others = || new.iter().filter(|module| module.owner != Owner::Agent);
    // An executable calls its own functions directly, so only some calls of a runtime inside it would be seen.
    for module in others().filter(|module| !module.is_executable()) {
        for family in families.iter().filter(|family| (family.is_library)(module)) {
            let symbols = hook_up(module, family, &mut redirections);
            // SAFETY: each value makes the loader hand out a hook that stands for the same function.
            if !symbols.is_some_and(|symbols| unsafe { module.patch(&symbols) }) {
                failed.push(Arc::clone(module));
            }
        }
    }
    // A module that is loaded later, and a reference that is bound lazily, get the hooks from the loader.
    for module in others().filter(|_| !redirections.is_empty()) {
        let rebound = module.references().filter_map(|(word, function, symbol)| {
            redirections.range((function, &[][..])..).next().filter(|((next, _), _)| *next == function)?;
            Some((word, *redirections.get(&(function, module.symbol_name(symbol)))?))
        });
        // SAFETY: each word held a function's address, and gets that of its hook.
        if !unsafe { module.patch(&Vec::from_iter(rebound)) } {
            failed.push(Arc::clone(module));
        }
    }
    failed
}

/// Sets a hook for each function, and gives the new values of the module's symbols. None if the hooks run out.
fn hook_up(
    module: &Arc<Module>,
    family: &Family,
    redirections: &mut Redirections,
) -> Option<Vec<(usize, usize)>> {
    let library = Box::leak(Box::new(Library::new(module.addresses.start, &extras(module, family))));
    let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
    let free = Vec::from_iter((0..users.len()).filter(|&index| users[index].0.strong_count() == 0));
    let mut free = free.into_iter().chain(users.len()..hooks::CAPACITY);
    let (mut symbols, mut added) = (Vec::new(), Redirections::new());
    for &(names, stub) in family.functions {
        // Names for one function keep one address.
        let mut hooked = BTreeMap::new();
        for name in names {
            for symbol in module.definitions(name).filter(|symbol| symbol.is_function) {
                let hook = match hooked.get(&symbol.address) {
                    Some(&hook) => hook,
                    None => {
                        let index = free.next()?;
                        let length = users.len().max(index + 1);
                        users.resize(length, (Weak::new(), symbol));
                        users[index] = (Arc::downgrade(module), symbol);
                        hooks::set(index, stub, symbol.address, library)
                    }
                };
                hooked.insert(symbol.address, hook);
                added.insert((symbol.address, name.as_bytes()), hook);
                symbols.push((symbol.value_at, hook.wrapping_sub(module.bias)));
            }
        }
    }
    redirections.extend(added);
    Some(symbols)
}

/// Each is looked for in the module, and then in the libraries that it is linked to, which cannot be unloaded before it.
fn extras(module: &Module, family: &Family) -> Vec<usize> {
    let all = modules::all();
    let needed = Vec::from_iter(all.iter().filter(|other| module.needs(other)).map(Arc::as_ref));
    let find = |name| {
        std::iter::once(module).chain(needed.iter().copied()).find_map(|at| at.definitions(name).next())
    };
    family.extras.iter().map(|name| find(name).map_or(0, |symbol| symbol.address)).collect()
}

/// Has modules that are loaded later find `replacement` under a name that `module` defines.
///
/// # Safety
/// `replacement` can stand for that function.
pub unsafe fn redirect_symbol(module: &Module, name: &str, replacement: usize) {
    let symbols =
        module.definitions(name).map(|symbol| (symbol.value_at, replacement.wrapping_sub(module.bias)));
    // SAFETY: the caller vouches for it.
    unsafe { module.patch(&Vec::from_iter(symbols)) };
}

/// The function that `address` stands for, if that is a hook's.
pub fn hooked_function(address: usize) -> Option<Symbol> {
    let index = hooks::index_at(address)?;
    sys::uninterrupted(|| {
        let users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
        users.get(index).filter(|(module, _)| module.strong_count() > 0).map(|&(_, symbol)| symbol)
    })
}
