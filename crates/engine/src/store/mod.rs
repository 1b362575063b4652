//! How records are laid out in a store's rows. This is the stored format.

mod copies;
mod events;
mod job_index;
mod meta;
mod rows;
mod tables;

pub use {copies::*, events::*, job_index::*, meta::*, rows::*, tables::*};
