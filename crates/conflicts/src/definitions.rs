//! After a write: does it use what a peer has changed, or change what a peer has begun to use?

use std::collections::BTreeMap;
use std::path::PathBuf;

use backend::git::Repository;
use backend::local::roots;
use engine::api::Result;
use engine::history::VERSIONS_LOOKED_UP;
use engine::quoting::clipped;
use engine::store::Tag;
use engine::traits::Order;
use engine::{Attempt, Txn};
use protocol::{Action, Agent, Event, Key, Scope, Version, as_bytes};
use syntax::{Break, Language, Source};

use crate::{ABANDONED_AFTER, Lookout};

const KIND: &str = "definition_changed";
/// The newest events, in which peers' changes are looked for.
const EVENTS_READ: usize = 2000;
const FORM_CHARS: usize = 160;
/// Of one file that an agent has read.
const MOST_BREAKS_NAMED: usize = 2;
pub const NEWEST: Version = Version(u64::MAX - 1);

/// What peers have lately done to one file.
#[derive(Clone)]
struct PeerChange {
    key: Key,
    language: Language,
    by: Agent,
    before: Version,
    after: Version,
}

/// With LF line ends. An absent file is empty.
fn text(txn: &Txn<'_>, key: &Key, version: Version) -> Attempt<Option<String>> {
    let history = txn.history();
    let version = if version == NEWEST {
        history.revisions(key, NEWEST, 1)?.pop().map_or(Version(0), |(it, _)| it)
    } else {
        version
    };
    let bytes = if version == Version(0) { Some(None) } else { history.bytes_of(key, version)? };
    Ok(bytes.and_then(|it| merge::plain(as_bytes(&it).unwrap_or_default())))
}

/// Newest first.
fn peer_changes(txn: &Txn<'_>) -> Attempt<Vec<PeerChange>> {
    let (mut all, mut places) = (Vec::<PeerChange>::new(), BTreeMap::new());
    let (from, to) = (Tag::Event.row(), Tag::Event.row().end());
    for (_, row) in txn.rows().scan(&from, &to, Order::Descending, EVENTS_READ)? {
        let Event { at, action, agent, key, version, .. } = txn.rows().decode(&row)?;
        let is_peers = !agent.is_reserved()
            && agent != *txn.me()
            && action != Action::Checkout
            && key.scope != Scope::Document;
        let Some((language, after)) = Language::of(&key.path).zip(version).filter(|_| is_peers)
        else {
            continue;
        };
        if txn.now().since(at) < ABANDONED_AFTER {
            let (place, before) =
                (*places.entry(key.clone()).or_insert(all.len()), Version(after.0 - 1));
            all.extend((place == all.len()).then_some(PeerChange {
                key,
                language,
                by: agent,
                before,
                after,
            }));
            all[place].before = before;
        }
    }
    Ok(all)
}

impl Lookout<'_> {
    fn texts<const N: usize>(
        &self,
        key: &Key,
        versions: [Version; N],
    ) -> Result<Option<[String; N]>> {
        let texts = self.engine.look(|txn| {
            versions.iter().map(|it| text(txn, key, *it)).collect::<Attempt<Option<Vec<_>>>>()
        })?;
        Ok(texts.and_then(|it| it.try_into().ok()))
    }

    pub(crate) fn compare_definitions(&self, files: &[(Key, Version)]) -> Result<()> {
        let files: Vec<_> = files
            .iter()
            .filter_map(|(key, before)| Some((key, *before, Language::of(&key.path)?)))
            .collect();
        let peers = if files.is_empty() {
            Vec::new()
        } else {
            self.engine.look(|txn| peer_changes(txn))?
        };
        for (key, before, language) in files {
            let peers: Vec<&PeerChange> =
                peers.iter().filter(|it| it.language.is_akin_to(language)).collect();
            if !peers.is_empty()
                && !self.is_over()
                && let Some([old, new]) = self.texts(key, [before, NEWEST])?
                && let Some((old, new)) =
                    Source::parse(language, &old).zip(Source::parse(language, &new))
            {
                self.find_uses_of_breaks(key, [&old, &new], &peers)?;
                self.find_broken_uses(key, &self.unless_moved(key, old.breaks(&new))?, &peers)?;
            }
        }
        Ok(())
    }

    fn find_uses_of_breaks(
        &self,
        key: &Key,
        [old, new]: [&Source<'_>; 2],
        peers: &[&PeerChange],
    ) -> Result<()> {
        let scope = new.scope(&key.path);
        let added = scope.uses_added_to(old);
        let related =
            peers.iter().filter(|it| !added.is_empty() && scope.may_refer_to(&it.key.path));
        for &peer in related.take_while(|_| !self.is_over()) {
            let (known, start) = self.known_of(peer)?;
            let known = known.as_deref().and_then(|it| Source::parse(peer.language, it));
            let known = known.map(|it| it.definitions()).unwrap_or_default();
            let mut breaks = self.breaks_by(peer)?;
            if let Some(before) = start.filter(|it| peer.before < *it && *it < peer.after) {
                breaks.extend(self.breaks_by(&PeerChange { before, ..peer.clone() })?);
            }
            for it in breaks {
                let knows = it.new.iter().any(|new| known.iter().any(|it| it.form == new.form));
                let is_used = added
                    .iter()
                    .any(|used| it.hits(used, knows) && scope.means(used, &it.old, &peer.key.path));
                if is_used
                    && let Some(who) = self.who(&self.blamed(peer, &it)?)?
                    && self.is_news(&self.me(), (key, &it.old.name), in_words(&it))
                {
                    let words = format!(
                        "Your change to {} uses {}, but in {} {who} has {}.",
                        key.path,
                        it.old.name,
                        peer.key.path,
                        in_words(&it)
                    );
                    self.tell(KIND, key, &words);
                }
            }
        }
        Ok(())
    }

    /// The caller's last view of its own copy of that file, and which of the peer's versions it
    /// goes by: the one that it saw, or else the one that its worktree has.
    fn known_of(&self, peer: &PeerChange) -> Result<(Option<String>, Option<Version>)> {
        self.engine.look(|txn| {
            let own = txn.key_of(&peer.key.path);
            let seen = txn.views_mut().of(&own).last.map(|it| it.version);
            let known = seen.map(|it| text(txn, &own, it)).transpose()?.flatten();
            if own == peer.key {
                return Ok((known, seen));
            }
            let content = txn.disk().digest(&own.path).ok();
            let revisions = txn.history().revisions(&peer.key, peer.after, VERSIONS_LOOKED_UP)?;
            Ok((known, revisions.iter().find(|it| Some(it.1.content) == content).map(|it| it.0)))
        })
    }

    /// Several peers may have written the file. This is the one who did away with the old form.
    fn blamed(&self, peer: &PeerChange, it: &Break) -> Result<PeerChange> {
        let revisions = self
            .engine
            .look(|txn| txn.history().revisions(&peer.key, peer.after, VERSIONS_LOOKED_UP))?;
        let mut blamed = peer.clone();
        for (version, revision) in revisions.into_iter().take_while(|_| !self.is_over()) {
            let [text] = self.texts(&peer.key, [version])?.unwrap_or_default();
            let defined = Source::parse(peer.language, &text).map(|it| it.definitions());
            if version <= peer.before || defined.iter().flatten().any(|own| own.form == it.old.form)
            {
                break;
            }
            blamed.by = if revision.author.is_reserved() { blamed.by } else { revision.author };
        }
        Ok(blamed)
    }

    /// Those that nobody has mended since.
    fn breaks_by(&self, peer: &PeerChange) -> Result<Vec<Break>> {
        let Some([before, after, now]) =
            self.texts(&peer.key, [peer.before, peer.after, NEWEST])?
        else {
            return Ok(Vec::new());
        };
        let old = Source::parse(peer.language, &before);
        let breaks_in =
            |text: &str| Some(old.as_ref()?.breaks(&Source::parse(peer.language, text)?));
        let mut breaks = breaks_in(&after).unwrap_or_default();
        if let Some(left) = (!breaks.is_empty() && now != after).then(|| breaks_in(&now)).flatten()
        {
            breaks.retain(|it| left.iter().any(|left| left.old.form == it.old.form));
        }
        self.unless_moved(&peer.key, breaks)
    }

    /// In Go, what has gone to another file of its folder is as it was.
    fn unless_moved(&self, key: &Key, mut breaks: Vec<Break>) -> Result<Vec<Break>> {
        let may_have_moved = key.path.ends_with(".go") && !breaks.is_empty();
        let root = may_have_moved.then(|| self.root_of(key)).transpose()?.flatten();
        let folder = root.and_then(|it| std::fs::read_dir(it.join(&*key.path).parent()?).ok());
        let files = folder.into_iter().flatten().flatten().map(|it| it.path());
        let files = files.filter(|it| it.extension().is_some_and(|it| it == "go"));
        for file in files.take_while(|_| !self.is_over()) {
            let text = crate::lines::read(&file).and_then(|it| merge::plain(&it));
            let text = text.filter(|text| breaks.iter().any(|it| text.contains(&it.old.name)));
            let source = text.as_deref().and_then(|it| Source::parse(Language::Go, it));
            let defined = source.map(|it| it.definitions()).unwrap_or_default();
            breaks.retain(|it| !defined.iter().any(|other| other.form == it.old.form));
        }
        Ok(breaks)
    }

    /// Of the worktree that has this file, unless that is gone.
    fn root_of(&self, key: &Key) -> Result<Option<PathBuf>> {
        let Some(own) = self.engine.backend().tree.root() else { return Ok(None) };
        if self.engine.look(|txn| Ok(txn.is_here(key)))? {
            return Ok(Some(own.into()));
        }
        let has_it = |it: &PathBuf| roots::checkout_at(it).map(Scope::Checkout) == Some(key.scope);
        Ok(roots::siblings(own).into_iter().find(has_it))
    }

    fn find_broken_uses(&self, key: &Key, breaks: &[Break], peers: &[&PeerChange]) -> Result<()> {
        for peer in peers.iter().take_while(|_| !breaks.is_empty() && !self.is_over()) {
            let texts = self.texts(&peer.key, [peer.before, NEWEST])?;
            let Some([old, new]) =
                texts.filter(|[_, new]| breaks.iter().any(|it| new.contains(&it.old.name)))
            else {
                continue;
            };
            let Some((old, new)) =
                Source::parse(peer.language, &old).zip(Source::parse(peer.language, &new))
            else {
                continue;
            };
            let scope = new.scope(&peer.key.path);
            let added = scope.uses_added_to(&old);
            for it in breaks {
                let is_used = added
                    .iter()
                    .any(|used| it.hits(used, false) && scope.means(used, &it.old, &key.path));
                if is_used
                    && let Some(who) = self.who(peer)?
                    && self.is_news(&self.me(), (&peer.key, &it.old.name), in_words(it))
                {
                    let words = format!(
                        "In {} you have {}, but {who} has begun to use {} in {}.",
                        key.path,
                        in_words(it),
                        it.old.name,
                        peer.key.path
                    );
                    self.tell(KIND, key, &words);
                }
            }
        }
        Ok(())
    }

    /// With the branch, if that is another. `None` if the peer's worktree is gone.
    fn who(&self, peer: &PeerChange) -> Result<Option<String>> {
        if self.engine.look(|txn| Ok(txn.is_here(&peer.key)))? {
            return Ok(Some(peer.by.to_string()));
        }
        let root = self.root_of(&peer.key)?;
        Ok(root.map(|root| match Repository::around(&root).and_then(|it| it.branch()) {
            Some(branch) => format!("{}, on branch {branch},", peer.by),
            None => format!("{}, in {},", peer.by, root.display()),
        }))
    }

    /// For a file of this checkout that the caller has read, and that `by` has changed since.
    pub fn after_peers_write(&self, key: &Key, by: &Agent, [read, after]: [Version; 2]) {
        let Some(language) =
            Language::of(&key.path).filter(|_| !self.is_over() && !by.is_reserved())
        else {
            return;
        };
        let peer = PeerChange { key: key.clone(), language, by: by.clone(), before: read, after };
        let breaks = self.breaks_by(&peer).unwrap_or_default();
        let is_news = |it: &&Break| {
            self.is_news(&self.me(), ("read", key, &it.old.owner, &it.old.name), in_words(it))
        };
        let news: Vec<String> = breaks.iter().filter(is_news).map(in_words).collect();
        if !news.is_empty() {
            let (named, more) = news.split_at(news.len().min(MOST_BREAKS_NAMED));
            let more =
                if more.is_empty() { String::new() } else { format!(", and {} more", more.len()) };
            self.tell(
                KIND,
                key,
                &format!("Since you read {}, {by} has {}{more}.", key.path, named.join("; ")),
            );
        }
    }
}

fn in_words(Break { old, new }: &Break) -> String {
    let form = |it: &syntax::Definition| format!("`{}`", clipped(&it.form, FORM_CHARS));
    match new {
        None => format!("removed {}", form(old)),
        Some(new) if new.name != old.name => format!("renamed {} to {}", form(old), form(new)),
        Some(new) => format!("changed {} to {}", form(old), form(new)),
    }
}
