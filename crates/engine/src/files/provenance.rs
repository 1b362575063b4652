//! Whether git or a person changed a copy of a shared file, and what the person began with.

use std::collections::HashSet;

use protocol::{Bytes, Content, Key, Provenance, Retry, Time, as_bytes};

use crate::api::{Reason, Refusal};
use crate::traits::{GitFault, GitState, Origin, Place, Traces};
use crate::{Attempt, Stop, Txn};

/// It may stop the attempt, so that git can be asked. The next attempt has the answer.
/// For a copy that is new here, it also says what the commit that is checked out has.
pub fn provenance(
    txn: &Txn<'_>,
    key: &Key,
    place: Place<'_>,
    found: Option<&[u8]>,
) -> Attempt<(Provenance, Bytes)> {
    let indexed = match txn.disk().git_state() {
        GitState::NoRepository => return Ok((Provenance::Edit, None)),
        GitState::AtWork => return Err(Stop::Retry(Retry::OutsideWriter)),
        GitState::Idle(indexed) => indexed,
    };
    let answer = match txn.call().git.reply(
        txn.disk(),
        (key, txn.state().is_new_here(key)),
        place,
        found,
    )? {
        Ok(answer) => answer,
        Err(fault) => return Ok((without_git(txn, key, place, found, indexed, fault)?, None)),
    };
    let provenance = match answer.origin.clone() {
        Origin::Edit => Provenance::Edit,
        Origin::Git => Provenance::Git,
        Origin::Conflict => Provenance::Conflict,
        Origin::Traced(traces) => trace(txn, key, found.unwrap_or_default(), traces)?,
    };
    Ok((provenance, answer.committed.clone().map(Into::into)))
}

/// Only what cannot be git's work counts as an edit. `indexed` is when git last wrote its index.
fn without_git(
    txn: &Txn<'_>,
    key: &Key,
    place: Place<'_>,
    found: Option<&[u8]>,
    indexed: Option<Time>,
    GitFault { cause, is_passing }: GitFault,
) -> Attempt<Provenance> {
    // Nobody sees a displaced file, so nothing is gained by leaving it for a later call.
    if matches!(place, Place::Staged(_)) {
        return Ok(Provenance::Unknown(cause));
    }
    let since = copy_since(txn, key)?;
    // `git clean` and `git restore --source` leave the index alone.
    if indexed.is_none_or(|at| at < since)
        && found.is_some()
        && txn.history().last_version_with(key, Content::of(found))?.is_none()
    {
        return Ok(Provenance::Edit);
    }
    if is_passing {
        let detail = format!(
            "{} changed here, and only git can say whether that was an edit, but {cause}. \
             The file is left as it is. Try again.",
            key.path
        );
        return Err(Refusal::new(Reason::Busy, detail).at(&key.path).into());
    }
    Ok(if found.is_some() { Provenance::Unknown(cause) } else { Provenance::Git })
}

fn trace(txn: &Txn<'_>, key: &Key, found: &[u8], traces: Traces) -> Attempt<Provenance> {
    let (copy, since) = (txn.state().copy(key), copy_since(txn, key)?);
    let (content, current) = (Content::of(Some(found)), txn.state().artifact(key).content);
    // As `git restore --source` and `git stash pop` leave it.
    if traces.is_stored
        && content != current
        && txn.history().last_version_with(key, content)?.is_some()
    {
        return Ok(Provenance::Git);
    }
    // A rebase writes the file again, and `git gc` takes the object's time away.
    let written = traces.written.filter(|_| traces.committed.is_none_or(|at| at <= since));
    let switched = traces.switched.filter(|(_, text)| text != found);
    let Some((_, text)) = [written, switched].into_iter().flatten().find(|(at, _)| *at >= since)
    else {
        return Ok(Provenance::Edit);
    };
    if text == found {
        return Ok(Provenance::Git);
    }
    // An editor may still have had the copy open.
    let known = txn.history().bytes_of(key, copy.version)?.flatten();
    let is_of_copy = Content::of(Some(&text)) == copy.content
        || as_bytes(&known).is_some_and(|it| distance(it, found) <= distance(&text, found));
    Ok(if is_of_copy { Provenance::Edit } else { Provenance::EditOf(text) })
}

/// How many lines only one of them has.
fn distance(one: &[u8], other: &[u8]) -> usize {
    let [one, other] =
        [one, other].map(|text| text.split(|byte| *byte == b'\n').collect::<HashSet<_>>());
    one.symmetric_difference(&other).count()
}

fn copy_since(txn: &Txn<'_>, key: &Key) -> Attempt<Time> {
    Ok(txn.saved_copy(key)?.map(|saved| saved.since).unwrap_or_default())
}
