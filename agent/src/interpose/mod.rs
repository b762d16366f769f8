//! Stands in front of a library's functions without knowing their types: every argument is a machine word.
#![allow(unsafe_code)]

mod binding;
mod call;

pub use binding::{Callers, Family, Library};
pub use call::{Call, Outcome, call_function};

/// Exports one function for each `symbol => entry`. It calls `handler(call, entry, target)`, which is
/// inlined, so that each function keeps only the code for its entry.
///
/// Also defines `FAMILY`, whose `extras` are functions that the handler calls but does not wrap, and
/// `Symbol`, which names them all. Families must differ in `number`. A `stub` macro may stand for `plain_stub`.
macro_rules! interpose {
    (number: $number:literal, handler: $handler:ident, extras: $($rest:tt)*) => {
        use $crate::interpose::plain_stub;
        $crate::interpose::interpose! { number: $number, handler: $handler, stub: plain_stub, extras: $($rest)* }
    };
    (
        number: $number:literal, handler: $handler:ident, stub: $stub:ident, extras: [$($extra:ident),* $(,)?],
        $($($symbol:ident)|+ => $entry:expr,)*
    ) => {
        #[allow(non_camel_case_types, clippy::enum_variant_names, reason = "they are the library's own names")]
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Symbol { $($extra,)* $($($symbol,)+)* }

        impl From<Symbol> for usize {
            #[inline(always)]
            fn from(symbol: Symbol) -> usize {
                symbol as usize
            }
        }

        pub static FAMILY: $crate::interpose::Family = $crate::interpose::Family::new(
            $number,
            &[$(concat!(stringify!($extra), "\0"),)* $($(concat!(stringify!($symbol), "\0"),)+)*],
        );

        $($(
            const _: () = {
                extern "C-unwind" fn with_entry(call: &$crate::interpose::Call) -> $crate::interpose::Outcome {
                    $handler(call, const { $entry }, Symbol::$symbol)
                }

                #[allow(unsafe_code, non_snake_case)]
                #[unsafe(naked)]
                #[unsafe(no_mangle)]
                extern "C" fn $symbol() {
                    $stub!(with_entry, $symbol, $entry)
                }
            };
        )+)*
    };
}
pub(crate) use interpose;

macro_rules! plain_stub {
    ($handler:path, $symbol:ident, $entry:expr) => {
        $crate::sys::arch::entry_stub!($handler)
    };
}
pub(crate) use plain_stub;
