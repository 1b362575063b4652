//! How records are laid out in a store's rows. This is the stored format.

pub mod copies;
pub mod events;
pub mod job_index;
pub mod meta;
pub mod rows;
pub mod tables;
