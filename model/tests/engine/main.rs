//! The real engine over seams that the tests control.

mod files;
mod quiet;
mod schedules;
mod simulation;
