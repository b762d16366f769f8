//! Has the C library call a function when a thread ends.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::OnceLock;

use libc::pthread_key_t;

type CreateKey = unsafe extern "C" fn(*mut pthread_key_t, extern "C" fn(*mut c_void)) -> c_int;
type SetValue = unsafe extern "C" fn(pthread_key_t, *const c_void) -> c_int;

/// Before glibc 2.34 they are in libpthread, which a program may load late or never. Until then it has one thread.
static FUNCTIONS: OnceLock<(CreateKey, SetValue)> = OnceLock::new();

pub struct ThreadExit {
    function: extern "C" fn(*mut c_void),
    key: OnceLock<Option<pthread_key_t>>,
}

impl ThreadExit {
    pub const fn new(function: extern "C" fn(*mut c_void)) -> ThreadExit {
        ThreadExit { function, key: OnceLock::new() }
    }

    /// `address_of` looks for a name in one library.
    ///
    /// # Safety
    /// That library is never unloaded.
    pub unsafe fn find_functions(address_of: impl Fn(&str) -> Option<usize>) {
        if let Some((create, set)) = address_of("pthread_key_create").zip(address_of("pthread_setspecific")) {
            // SAFETY: POSIX gives the functions these types.
            FUNCTIONS.get_or_init(|| unsafe {
                (transmute::<usize, CreateKey>(create), transmute::<usize, SetValue>(set))
            });
        }
    }

    pub fn watch_this_thread(&self) {
        let Some((create_key, set_value)) = FUNCTIONS.get() else { return };
        let key = self.key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the pointer is to a local, and the agent is never unloaded.
            (unsafe { create_key(&raw mut key, self.function) } == 0).then_some(key)
        });
        if let Some(key) = *key {
            // SAFETY: the key exists. Any value but null makes the destructor run.
            unsafe { set_value(key, std::ptr::dangling()) };
        }
    }
}
