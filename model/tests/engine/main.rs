//! The real engine over a backend that the tests control.

mod files;
mod hooks;
mod quiet;
mod schedules;
mod simulation;
