//! A file in the staging folder: new bytes that never went in, or what they displaced.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ShortHash, Time, Version};

const FENCED: &str = "-disarmed";

/// These fields are its name, which so says all that is needed to judge it after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StagedFile {
    pub at: Time,
    pub key_id: u64,
    pub base_version: Version,
    pub base_size: u64,
    pub base: ShortHash,
    pub new: ShortHash,
    pub nonce: u32,
    pub is_fenced: bool,
}

/// The last content of a displaced file that is already in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recovered {
    pub version: Version,
    #[serde(rename = "mark")]
    pub hash: ShortHash,
}

impl StagedFile {
    /// The name that its records go by. A stalled process can fence it at any time.
    pub fn unfenced(self) -> Self {
        Self { is_fenced: false, ..self }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let mut numbers = name.split('-').map(|number| u64::from_str_radix(number, 16).ok());
        let mut next = || numbers.next().flatten();
        let file = Self {
            at: Time(next()?),
            key_id: next()?,
            base_version: Version(next()?),
            base_size: next()?,
            base: ShortHash(next()?),
            new: ShortHash(next()?),
            nonce: next()?.try_into().ok()?,
            is_fenced: name.ends_with(FENCED),
        };
        Some(file)
    }
}

impl fmt::Display for StagedFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { at, key_id, base_version, base_size, base, new, nonce, is_fenced } = self;
        write!(out, "{:012x}-{key_id:x}-{:08x}-{base_size:x}", at.0, base_version.0)?;
        write!(out, "-{:x}-{:x}-{nonce:x}{}", base.0, new.0, if *is_fenced { FENCED } else { "" })
    }
}
