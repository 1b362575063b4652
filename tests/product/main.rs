//! The product as its users meet it: real processes on real files, in scratch folders.

mod bad_input;
mod cases;
mod claims;
mod cli;
mod crashes;
mod docs;
mod encodings;
mod library;
mod lifecycles;
mod outside_writers;
mod publishing;
mod reading;
mod retention;
mod snapshots;
mod store_faults;
mod support;
mod swg;
mod transfers;
mod waiting;
mod wire_costs;
mod writing;
