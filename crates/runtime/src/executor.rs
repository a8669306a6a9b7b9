//! Running async work in little memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// Runs a program's work on one thread, which is plenty for waiting on servers and keeps memory low.
pub fn block_on<T, E: From<std::io::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    // glibc would give each blocking thread a heap of its own, and never return all of it.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::mallopt(glibc::M_ARENA_MAX, 1);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// Hands freed memory back. A render takes megabytes for a moment, and glibc would keep them.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::malloc_trim(0);
}

/// As [`release_memory`], once for all the calls of a moment, because it walks the whole heap.
pub(crate) fn release_memory_soon() {
    static IS_DUE: AtomicBool = AtomicBool::new(false);
    if !IS_DUE.swap(true, Relaxed) {
        tokio::spawn(async {
            tokio::time::sleep(Duration::from_millis(250)).await;
            IS_DUE.store(false, Relaxed);
            release_memory();
        });
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod glibc {
    use std::ffi::c_int;

    pub const M_ARENA_MAX: c_int = -8;

    // Both take the allocator's own locks and touch no live allocation.
    unsafe extern "C" {
        pub safe fn malloc_trim(pad: usize) -> c_int;
        pub safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
}
