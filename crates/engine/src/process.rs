//! Randomness, variables and mutexes, as every layer needs them.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Never 0. It is seeded by the operating system, so processes that start together differ.
pub fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()).max(1)
}

/// Hosts pass unset variables on as empty ones.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// What our mutexes guard is whole at every step, so a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
