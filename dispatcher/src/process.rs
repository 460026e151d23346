//! What we set up once in the application's process.

use std::sync::Once;

use clutch_config::Config;
use once_cell::sync::Lazy;

use crate::core::service;
use crate::observe::{leaks, log, trace};

pub fn config() -> &'static Config {
    static CONFIG: Lazy<Config> = Lazy::new(Config::load);
    &CONFIG
}

/// Starts logging and tracing as configured. Starts no thread.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let config = config();
        log::start(config);
        trace::start(config);
        leaks::start(config);
        // SAFETY: the handlers are plain functions, and the library is never unmapped.
        unsafe {
            libc::pthread_atfork(None, None, Some(in_forked_child));
            libc::atexit(at_exit);
        }
    });
}

/// The child has none of the parent's threads, and any lock may be held for ever.
extern "C" fn in_forked_child() {
    service::forget();
    trace::abandon();
    leaks::abandon();
}

extern "C" fn at_exit() {
    leaks::report();
    trace::finish();
}
