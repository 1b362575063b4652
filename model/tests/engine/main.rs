//! The real engine over seams that the tests control.

mod files;
mod hooks;
mod quiet;
mod schedules;
mod simulation;
