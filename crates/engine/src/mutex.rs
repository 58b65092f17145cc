//! Locking the ordinary mutexes, which are off the path of a message.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks even after a panic, which the program has been told of as an error. So what a mutex guards must be whole
/// between any two statements.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
