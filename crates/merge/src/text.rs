//! A decoded file, and the way back from LF text to that file's style.

use std::borrow::Cow;

use crate::encoding::{self, Encoding};
use crate::{Draft, hunks, window};

pub const LF: &str = "\n";
pub const CRLF: &str = "\r\n";

pub struct Text<'a> {
    pub encoding: Encoding,
    /// With the file's own line ends.
    pub saved: Cow<'a, str>,
    /// `saved` with LF for CRLF, if it has any.
    normalised: Option<String>,
}

impl<'a> Text<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (encoding, saved) = encoding::decode(bytes)?;
        let normalised = has_crlf(&saved).then(|| saved.replace(CRLF, LF));
        Some(Self { encoding, saved, normalised })
    }

    /// The text with LF line ends.
    pub fn plain(&self) -> &str {
        self.normalised.as_deref().unwrap_or(&self.saved)
    }

    /// The commoner line end; a tie goes to the first line's.
    pub fn usual_end(&self) -> &'static str {
        let crlf = self.crlf_count();
        if crlf == 0 {
            return LF;
        }
        match (2 * crlf).cmp(&self.saved.matches('\n').count()) {
            std::cmp::Ordering::Greater => CRLF,
            std::cmp::Ordering::Less => LF,
            std::cmp::Ordering::Equal => self.ends().next().unwrap_or(LF),
        }
    }

    pub fn has_style_of(&self, other: &Text) -> bool {
        self.encoding == other.encoding && self.usual_end() == other.usual_end()
    }

    /// Saves LF text the way this file is saved.
    pub fn restyle(&self, plain: &str) -> Draft {
        self.encode(&self.with_own_ends(plain))
    }

    /// Saves text in this file's encoding, with the line ends it has.
    pub fn encode(&self, text: &str) -> Draft {
        match self.encoding.encode(text) {
            Ok(bytes) => Draft { bytes, flaw: None },
            Err(flaw) => Draft { bytes: text.as_bytes().to_vec(), flaw: Some(flaw) },
        }
    }

    fn crlf_count(&self) -> usize {
        self.saved.len() - self.plain().len()
    }

    fn ends(&self) -> impl Iterator<Item = &'static str> {
        let end = |(at, _)| if self.saved[..at].ends_with('\r') { CRLF } else { LF };
        self.saved.match_indices('\n').map(end)
    }

    fn with_own_ends<'t>(&self, plain: &'t str) -> Cow<'t, str> {
        match self.crlf_count() {
            0 => plain.into(),
            all if all == self.saved.matches('\n').count() => plain.replace('\n', CRLF).into(),
            _ => self.with_mixed_ends(plain).into(),
        }
    }

    /// Lines that stay, or are changed in place, keep their ends; the rest take the usual one.
    fn with_mixed_ends(&self, plain: &str) -> String {
        let count = |text: &str| text.matches('\n').count();
        let (base, usual) = (self.plain(), self.usual_end());
        let compared = window::around_changes([base, plain]);
        let part = compared.as_ref().map_or_else(|| window::reach(base, plain), |it| it.0.clone());
        let [old, new] = compared.map(|(_, texts)| texts.map(lines)).unwrap_or_default();
        let changes = hunks::between(&old, &new).hunks;
        let mut origins = hunks::origins(&changes, new.len());
        for hunk in changes.iter().filter(|hunk| hunk.old.len() == hunk.new.len()) {
            hunk.new.clone().zip(hunk.old.clone()).for_each(|(to, from)| origins[to] = Some(from));
        }
        let above = count(&base[..part.start]);
        let old_ends = Vec::from_iter(self.ends().skip(above).take(old.len()));
        let within = (0..count(window::in_place_of(&part, base, plain)))
            .map(|at| origins.get(at).and_then(|from| old_ends.get((*from)?)).unwrap_or(&usual));
        let below = self.ends().skip(count(&base[..part.end]));
        let mut ends = self.ends().take(above).chain(within.copied()).chain(below);
        let restyled = plain.split_inclusive('\n').flat_map(|line| match line.strip_suffix('\n') {
            Some(line) => [line, ends.next().unwrap_or(usual)],
            None => [line, ""],
        });
        restyled.collect()
    }
}

/// Looks for the single byte first, because that search is the much faster one.
fn has_crlf(text: &str) -> bool {
    text.contains('\r') && text.contains(CRLF)
}

pub fn to_lf(text: &str) -> Cow<'_, str> {
    if has_crlf(text) { text.replace(CRLF, LF).into() } else { text.into() }
}

/// The lines of LF text, without their ends.
pub fn lines(plain: &str) -> Vec<&str> {
    plain.split_terminator('\n').collect()
}

/// Whether more text would begin on a line of its own.
pub fn ends_whole(text: &str) -> bool {
    text.is_empty() || text.ends_with('\n')
}

/// The text of a file with LF line ends. `None`: not text.
pub fn plain(bytes: &[u8]) -> Option<String> {
    Text::read(bytes).map(|text| text.plain().to_owned())
}

/// Whether a formatter could have turned one text into the other. So could a person, and mean it.
pub fn is_same_but_for_layout(old: &str, new: &str) -> bool {
    without_layout(old).eq(without_layout(new))
}

pub fn without_layout(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace() && !",;'\"".contains(*c))
}
