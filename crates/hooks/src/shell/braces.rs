//! Brace expansion, as in `file.{c,h}` and `{1..3}`.

use super::MAX_PATHS;
use super::paths::MAX_PATH_BYTES;

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Bare,
    Quoted,
    /// The value of an expansion outside quotes, which is split at white space.
    Split,
}

pub type Piece = (String, Quoting);

/// `None` for braces that nest or hold quotes, and for too many words.
pub fn expand_braces(pieces: Vec<Piece>) -> Option<Vec<Vec<Piece>>> {
    let bare = || pieces.iter().filter(|piece| piece.1 == Quoting::Bare).map(|piece| &piece.0);
    if !bare().any(|text| text.contains(',') || text.contains(".."))
        || !bare().any(|text| text.contains('{'))
    {
        return Some(vec![pieces]);
    }
    (pieces.iter().map(|(text, _)| text.len() + 1).sum::<usize>() <= MAX_PATH_BYTES)
        .then_some(())?;
    let mut words = vec![Vec::new()];
    for (text, quoting) in &pieces {
        let texts =
            if *quoting == Quoting::Bare { alternatives(text)? } else { vec![text.clone()] };
        words =
            product(&words, &texts, |word, text| [word, &[(text.into(), *quoting)][..]].concat())?;
    }
    Some(words)
}

fn alternatives(mut text: &str) -> Option<Vec<String>> {
    let mut starts = vec![String::new()];
    while let Some((before, after)) = text.split_once('{') {
        let (inside, rest) = after.split_once('}').filter(|(inside, _)| !inside.contains('{'))?;
        let choices = if inside.contains(',') {
            inside.split(',').map(Into::into).collect()
        } else if let Some((first, last)) = inside.split_once("..") {
            let number = |text: &str| text.parse::<usize>().ok().filter(|n| n.to_string() == text);
            let (first, last) = (number(first)?, number(last)?);
            (last.checked_sub(first)? < MAX_PATHS).then_some(())?;
            (first..=last).map(|n| n.to_string()).collect()
        } else {
            vec![format!("{{{inside}}}")]
        };
        starts = product(&starts, &choices, |start, choice| format!("{start}{before}{choice}"))?;
        text = rest;
    }
    Some(starts.into_iter().map(|start| start + text).collect())
}

fn product<T>(starts: &[T], ends: &[String], join: impl Fn(&T, &str) -> T) -> Option<Vec<T>> {
    let pairs = starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end)));
    (starts.len() * ends.len() <= MAX_PATHS).then(|| pairs.map(|(a, b)| join(a, b)).collect())
}
