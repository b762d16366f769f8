//! Has the C library call a function when a thread ends.

use std::ffi::c_void;
use std::sync::OnceLock;

pub struct ThreadExit {
    function: extern "C" fn(*mut c_void),
    key: OnceLock<Option<libc::pthread_key_t>>,
}

impl ThreadExit {
    pub const fn new(function: extern "C" fn(*mut c_void)) -> ThreadExit {
        ThreadExit { function, key: OnceLock::new() }
    }

    pub fn watch_this_thread(&self) {
        let key = self.key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the pointer is to a local, and the agent is never unloaded.
            (unsafe { libc::pthread_key_create(&raw mut key, Some(self.function)) } == 0).then_some(key)
        });
        if let Some(key) = *key {
            // SAFETY: the key exists. Any value but null makes the destructor run.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
        }
    }
}
