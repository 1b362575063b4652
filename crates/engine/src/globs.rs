//! Patterns for paths, from the root. `*` stays within one name, and `dir/` is `dir/**`.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(given: Vec<String>) -> Result<Self, Self::Error> {
        let mut patterns = Vec::new();
        for pattern in given {
            let rooted = pattern.trim_start_matches("./").trim_start_matches('/');
            let pattern = format!("{rooted}{}", if rooted.ends_with('/') { "**" } else { "" });
            if !patterns.contains(&pattern) {
                patterns.push(pattern);
            }
        }
        Ok(Self { set: compile(&patterns, false)?, patterns })
    }
}

fn compile(patterns: &[String], ignores_case: bool) -> Result<GlobSet, globset::Error> {
    let glob = |pattern: &String| {
        GlobBuilder::new(pattern).literal_separator(true).case_insensitive(ignores_case).build()
    };
    GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)
}

impl Globs {
    pub fn ignoring_case(self) -> Self {
        Self { set: compile(&self.patterns, true).unwrap_or(self.set), ..self }
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether `path`, or a folder above it, matches.
    pub fn cover(&self, path: &str) -> bool {
        Path::new(path).ancestors().any(|it| !it.as_os_str().is_empty() && self.set.is_match(it))
    }

    /// For each pattern, the path at or below which all its matches lie, and whether it goes on
    /// with a wildcard.
    pub fn stems(&self) -> impl Iterator<Item = (&str, bool)> {
        self.patterns.iter().map(|pattern| match pattern.find(['*', '?', '[', '{', '\\']) {
            Some(at) => (pattern[..at].rsplit_once('/').map_or(".", |(stem, _)| stem), true),
            None => (pattern.as_str(), false),
        })
    }
}
