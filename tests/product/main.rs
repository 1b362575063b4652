//! The product as its users meet it: real processes on real files, in scratch folders.

mod bad_input;
mod cases;
mod changes;
mod checkouts;
mod claims;
mod cli;
mod clients;
#[cfg(target_os = "linux")]
mod clock_jumps;
mod conflicts;
mod crashes;
mod docs;
mod encodings;
#[cfg(target_os = "linux")]
mod file_systems;
mod formats;
mod hooks;
mod init;
mod keeping;
mod library;
mod lifecycles;
#[cfg(target_os = "linux")]
mod limits;
mod linearizability;
mod outside_writers;
#[cfg(target_os = "linux")]
mod overlapping_syncs;
mod postgres;
mod publishing;
mod reading;
mod retention;
mod serve;
mod snapshots;
mod store_faults;
mod store_tools;
mod support;
mod swg;
mod team;
mod terminal;
mod transfers;
mod ui;
mod under_load;
mod values;
mod waiting;
mod wire_costs;
mod writing;
