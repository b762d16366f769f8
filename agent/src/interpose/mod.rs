//! Stands in front of a library's functions without knowing their types: every argument is a machine word.
//!
//! The agent exports none of their names. When a library is loaded, its own symbol table is pointed at the agent's
//! hooks. So a name exists only where it did before, and each caller reaches the copy that the loader chose for it.
#![allow(unsafe_code)]

mod call;
mod hooks;
mod install;

pub use call::{Call, Outcome, Wrapped, call_function};
pub use hooks::Library;
pub use install::{hooked_function, redirect_symbol, wrap};

use crate::modules::Module;

/// The functions of one kind of library.
pub struct Family {
    pub is_library: fn(&Module) -> bool,
    /// Functions that are treated alike, and the stub that catches their calls.
    pub functions: &'static [(&'static [&'static str], extern "C" fn())],
    /// What the handler calls or looks for, but does not wrap.
    pub extras: &'static [&'static str],
}

impl Family {
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.functions.iter().flat_map(|(names, _)| *names).copied()
    }
}

/// Declares an enum of symbols to look up in each library, and their `NAMES` for `Family::extras`.
macro_rules! extras {
    ($enum:ident: $($name:ident),* $(,)?) => {
        #[allow(non_camel_case_types, clippy::enum_variant_names, reason = "they are the library's own names")]
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $enum { $($name),* }

        impl $enum {
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];
        }

        impl From<$enum> for usize {
            #[inline(always)]
            fn from(symbol: $enum) -> usize {
                symbol as usize
            }
        }
    };
}
pub(crate) use extras;

/// Makes `Family::functions` from lines of `name | name / number of arguments => role`. Each line gets a stub that
/// calls `handler(Wrapped, role)`, which is inlined, so that it keeps only the code for its role.
///
/// By writing `unsafe`, the caller vouches that no function has more arguments than its line says, and that they and
/// its result are integers or pointers. A `stub` macro may stand for `plain_stub`.
macro_rules! functions {
    (unsafe, handler: $handler:path, $($($name:ident)|+ / $count:literal => $role:expr,)*) => {{
        use $crate::interpose::plain_stub;
        $crate::interpose::functions! { unsafe, handler: $handler, stub: plain_stub; $($($name)|+ / $count => $role,)* }
    }};
    (unsafe, handler: $handler:path, stub: $stub:ident; $($($name:ident)|+ / $count:literal => $role:expr,)*) => {
        &[$((&[$(stringify!($name)),+], {
            #[allow(unsafe_code)]
            extern "C-unwind" fn handle_role(call: &mut $crate::interpose::Call) -> $crate::interpose::Outcome {
                // SAFETY: only a trampoline leads to the stub, and the table gives the number of arguments.
                $handler(unsafe { $crate::interpose::Wrapped::new(call, $count) }, const { $role })
            }

            #[allow(unsafe_code)]
            #[unsafe(naked)]
            extern "C" fn stub() {
                $stub!(handle_role, $role)
            }
            stub
        }),)*]
    };
}
pub(crate) use functions;

macro_rules! plain_stub {
    ($handler:path, $role:expr) => {
        $crate::sys::arch::entry_stub!($handler)
    };
}
pub(crate) use plain_stub;
