//! Thread-local variables in the initial-exec model, which `thread_local!` cannot ask for. It takes no call to
//! reach one, and a signal handler may use it.

/// Defines `fn name() -> &'static Type`, whose value starts as zeros on each thread and is never dropped.
/// By writing `unsafe`, the caller vouches that zeros are a value of the type. The type must not be `Sync`.
macro_rules! static_tls {
    ($(#[$doc:meta])* unsafe $visibility:vis fn $name:ident() -> $type:ty) => {
        #[allow(unsafe_code)]
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            std::arch::global_asm!(
                ".pushsection .tbss,\"awT\",%nobits",
                ".balign 8",
                concat!(".globl omptop_", stringify!($name)),
                concat!(".hidden omptop_", stringify!($name)),
                concat!(".type omptop_", stringify!($name), ", %tls_object"),
                concat!("omptop_", stringify!($name), ": .zero {bytes}"),
                ".popsection",
                bytes = const size_of::<$type>(),
            );
        }

        $(#[$doc])*
        #[allow(unsafe_code)]
        #[inline(always)]
        $visibility fn $name() -> &'static $type {
            const { assert!(align_of::<$type>() <= 8) };
            // SAFETY: the block above is this thread's own, and the reference cannot leave the thread.
            unsafe { &*$crate::sys::arch::tls_address!($name).cast::<$type>() }
        }
    };
}
pub(crate) use static_tls;
