//! The evidence on one write: what its agent knows of the file, and whose work it would drop.

use std::collections::HashSet;

use engine::ops::reverts;
use engine::{Attempt, Txn, limits};
use merge::{Dropped, Edit, Problem, Rewrite};
use protocol::{Act, Agent, Awareness, Content, Evidence, Key, Knowledge, Party, ShortHash, Shown};
use protocol::{Stake, Version, as_bytes};

use super::ToolCall;
use super::committed::{InGit, is_of_conflict};
use super::file::{self, File};
use super::lineage::{Lineage, Maker, Parties, Reach, last_as_committed};
use super::targets::{Target, act_of};
use crate::effects::Write;

/// Of each change at stake.
const LINES_KEPT: usize = 3;

/// A write beside the file that it meets.
pub struct Case {
    pub key: Key,
    pub version: Version,
    pub evidence: Evidence,
    /// For each stake, whose it is and some of its lines.
    pub owners: Vec<(Maker, Vec<String>)>,
    /// What the write will leave, if that is known.
    pub leaves: Option<ShortHash>,
    pub knowledge: Knowledge,
    /// How much of a whole new text the agent will know.
    pub knows: Option<Shown>,
    /// The file is not as it is recorded, so its version exists only on this snapshot.
    pub is_unrecorded: bool,
    /// If not, nothing can be at stake, and the file was not even read.
    pub is_examined: bool,
    /// It is binary, or past the size limit.
    pub is_unreadable: bool,
    /// It has bytes that are not UTF-8.
    pub has_foreign_bytes: bool,
    /// A host's tool may change its line ends or its encoding.
    pub has_own_style: bool,
}

impl Case {
    /// The others whose uncommitted work is in the file.
    pub fn foreign_authors(&self) -> Vec<Agent> {
        let foreign = self.owners.iter().map(|(maker, _)| maker);
        let foreign = foreign
            .filter(|it| matches!(it.party, Party::PeerAtWork | Party::Other) && !it.is_baseline);
        let mut authors: Vec<Agent> = foreign.map(|maker| maker.agent.clone()).collect();
        authors.sort();
        authors.dedup();
        authors
    }

    fn drop_stakes(&mut self, is_dropped: impl Fn(&Stake) -> bool) {
        let mut stakes = self.evidence.stakes.iter();
        self.owners.retain(|_| !stakes.next().is_some_and(&is_dropped));
        self.evidence.stakes.retain(|stake| !is_dropped(stake));
    }

    fn add(&mut self, mut stake: Stake, maker: &Maker, dropped: Option<&Dropped<'_>>) {
        stake.is_uncertain &= self.evidence.act == Act::Discard || maker.is_contested();
        self.evidence.stakes.push(stake);
        let lines = dropped.iter().flat_map(|it| &it.gone).filter(|it| merge::says_something(it));
        self.owners
            .push((maker.clone(), lines.take(LINES_KEPT).map(|it| it.to_string()).collect()));
    }
}

/// Gathers the evidence on the targets of one call.
pub struct Examiner<'a> {
    pub call: &'a ToolCall<'a>,
    pub parties: &'a Parties,
}

/// What an edit makes of `text`. Hosts refuse an ambiguous one, unless it is to replace all.
pub fn edited(text: &str, edits: &[(String, String)]) -> Option<String> {
    let apply = |text: String, (old, new): &(String, String)| {
        (!old.is_empty() && text.contains(old)).then(|| text.replace(old, new))
    };
    edits.iter().try_fold(text.to_owned(), apply).filter(|_| !edits.is_empty())
}

/// The oldest version that bears on what an agent with a whole view may drop.
pub fn oldest_of_note(txn: &mut Txn<'_>, key: &Key, whole: Version) -> Version {
    let news = txn.views_mut().of(key).news.iter().map(|(from, _)| *from);
    news.filter(|from| *from != Version(0)).fold(whole, Version::min)
}

impl Examiner<'_> {
    /// Whether [`Examiner::case`] needs git's text of the target.
    pub fn needs_git(txn: &mut Txn<'_>, target: &Target) -> bool {
        let has_whole_view =
            txn.views_mut().of(&target.key).last.is_some_and(|view| view.shown == Shown::Whole);
        !target.is_clean
            && txn.disk().stat(&target.key.path).is_some_and(|_| !target.is_rebuildable)
            && match target.write {
                Write::Edits(_) => false,
                Write::Text(_) | Write::CopyOf(_) | Write::Output => !has_whole_view,
                Write::Delete | Write::Discard(_) | Write::MoveTo(_) => true,
            }
            || matches!(target.write, Write::Discard(_))
    }

    /// `None` if it is no regular file.
    pub fn case(
        &self,
        txn: &mut Txn<'_>,
        target: &Target,
        in_git: InGit<'_>,
    ) -> Attempt<Option<Case>> {
        let (key, act) = (&target.key, act_of(&target.write));
        txn.load_path(key)?;
        let view = txn.views_mut().of(key).last;
        view.iter().try_for_each(|view| txn.load_fences(view.reader, key))?;
        let last = txn.history().revision(key, file::version(txn, key))?;
        // What an agent wrote out in a build's folder is not the build's.
        let is_handmade = last.as_ref().is_some_and(|it| {
            it.credit.is_none()
                && it.author != Agent::OUTSIDE
                && self.parties.of(&it.author) != Party::Caller
        });
        let is_rebuildable =
            target.is_rebuildable && !is_handmade && !(act == Act::Rewrite && view.is_some());
        let mut case = Case {
            key: key.clone(),
            version: file::version(txn, key),
            evidence: Evidence {
                act,
                view,
                stakes: Vec::new(),
                changes_nothing: false,
                is_rebuildable,
                is_saved: true,
                is_own_output: false,
                is_alone: self.parties.is_alone(),
                is_consented: self.call.is_consented,
                is_old_draft: false,
                merges: false,
            },
            owners: Vec::new(),
            leaves: None,
            knowledge: Knowledge::default(),
            knows: None,
            is_unrecorded: false,
            is_examined: false,
            is_unreadable: false,
            has_foreign_bytes: false,
            has_own_style: false,
        };
        let is_whole_text = matches!(target.write, Write::Text(_) | Write::CopyOf(_));
        let is_spare = view.is_none() && (is_rebuildable || (target.is_clean && !is_whole_text));
        if self.call.is_shell && is_spare && !key.is_shared() {
            return Ok(Some(case));
        }
        let Some(file) = File::read(txn, key)? else { return Ok(None) };
        (case.is_examined, case.is_unrecorded) = (true, !txn.protocol().agrees(key, file.content));
        case.is_unreadable =
            file.content.exists() && as_bytes(&file.bytes).and_then(merge::decode).is_none();
        let bytes = as_bytes(&file.bytes).unwrap_or_default();
        case.has_own_style = merge::has_own_style(bytes);
        case.has_foreign_bytes = case.has_own_style && str::from_utf8(bytes).is_err();
        if case.is_unrecorded {
            file.adopt(txn, key)?;
        }
        (case.version, case.knowledge) = (file::version(txn, key), file::knowledge(txn, key)?);
        let draft = self.draft(txn, &mut case, &target.write, &file)?;
        case.evidence.changes_nothing =
            act != Act::Edit && case.leaves == Some(file.content.short_hash());
        let has_whole_view = view.is_some_and(|view| view.shown == Shown::Whole);
        match &target.write {
            _ if case.evidence.changes_nothing || is_rebuildable => {}
            // Git's text gives way to the shared one.
            Write::Discard(_) if key.is_shared() => {}
            Write::Edits(edits) => self.add_clashes(txn, &mut case, edits)?,
            Write::Text(_) | Write::CopyOf(_) | Write::Output if has_whole_view => {
                self.add_dropped(txn, &mut case, &file, draft.as_ref())?;
                if target.is_rebuildable {
                    case.drop_stakes(|stake| stake.party == Party::Caller);
                }
            }
            _ if draft.and_then(|it| it.text()).zip(file.text()).is_some_and(|(new, old)| {
                file.content.exists() && keeps_every_line(&old, &new)
            }) => {}
            write => {
                let in_git = if target.is_clean { Committed::All } else { Committed::Text(in_git) };
                self.add_all_work(txn, &mut case, &file, in_git)?;
                if matches!(write, Write::MoveTo(_)) {
                    // Nothing is lost by a move. Its owners go with it.
                    case.drop_stakes(|stake| stake.is_committed);
                    case.evidence.stakes.clear();
                }
            }
        }
        Ok(Some(case))
    }

    /// The whole new content, if it is known.
    fn draft(
        &self,
        txn: &mut Txn<'_>,
        case: &mut Case,
        write: &Write,
        file: &File,
    ) -> Attempt<Option<File>> {
        let draft = match write {
            Write::Text(text) => {
                case.knows = Some(Shown::Whole);
                Some(File::of(text.as_bytes()))
            }
            Write::CopyOf(source) => {
                let Ok(source) = txn.engine().key(source) else { return Ok(None) };
                let file = File::read(txn, &source)?.filter(|it| it.content.exists());
                let seen = txn.views_mut().of(&source);
                let is_current =
                    |it: &_| file.as_ref().is_some_and(|file| file.content.short_hash() == *it);
                let known =
                    seen.last.filter(|view| is_current(&view.hash) && seen.had_whole.is_none());
                case.knows = known.map(|view| view.shown);
                file
            }
            Write::Delete | Write::MoveTo(_) => {
                (case.leaves, case.knows) =
                    (Some(Content::ABSENT.short_hash()), Some(Shown::Whole));
                return Ok(None);
            }
            Write::Edits(edits) => {
                let text = as_bytes(&file.bytes).and_then(|bytes| str::from_utf8(bytes).ok());
                case.leaves = text
                    .and_then(|text| edited(text, edits))
                    .map(|it| Content::of(Some(it.as_bytes())).short_hash());
                return Ok(None);
            }
            Write::Output | Write::Discard(_) => None,
        };
        case.leaves = draft.as_ref().map(|draft| draft.content.short_hash());
        Ok(draft)
    }

    /// The host applies an edit to what the file holds now, so it clashes only with the lines that it changes.
    fn add_clashes(
        &self,
        txn: &mut Txn<'_>,
        case: &mut Case,
        edits: &[(String, String)],
    ) -> Attempt<()> {
        let Some(view) = case.knowledge.last.filter(|view| view.version != case.version) else {
            return Ok(());
        };
        let lineage = Lineage::since(txn, &case.key, self.parties, view.version, case.knowledge)?;
        let is_unseen = |maker: &Maker| maker.awareness == Awareness::Unseen;
        if edits.is_empty() {
            // What such an edit drops is put back afterwards, unless only a hash is kept.
            let makers = lineage.makers().filter(|it| !lineage.is_saved() && is_unseen(it));
            makers.for_each(|maker| case.add(maker.stake(None), maker, None));
            return Ok(());
        }
        let (last, unseen) = (lineage.last_step(), lineage.steps(is_unseen));
        let Some((weave, current)) =
            lineage.weave(None, "").zip(lineage.text(last)).filter(|_| unseen != 0)
        else {
            return Ok(());
        };
        let Some(after) = edited(current, edits) else {
            // The host is going to fail, and cannot say why.
            let base = weave.without(unseen, last);
            let clashes = edits.iter().take(limits::ITEMS_PER_CALL).any(|(old, new)| {
                let edit = [Edit::Replace { old: old.clone(), new: new.clone() }];
                let texts = (Some(base.as_bytes()), Some(current.as_bytes()));
                matches!(
                    merge::compose(&case.key.path, texts.0, texts.1, Rewrite::Edits(&edit)),
                    Err(Problem::Conflict(_))
                )
            });
            let makers = lineage.makers().filter(|maker| clashes && is_unseen(maker));
            makers.for_each(|maker| case.add(maker.stake(None), maker, None));
            return Ok(());
        };
        let Some(weave) = lineage.weave(Some(&after), "") else { return Ok(()) };
        for (maker, dropped) in lineage.dropped_by(&weave, last + 1) {
            // An agent that quotes a whole line has seen it somewhere.
            let is_quoted = |line: &&str| edits.iter().any(|(old, _)| old.contains(line.trim()));
            if is_unseen(maker) && !dropped.gone.iter().all(is_quoted) {
                case.add(maker.stake(Some(&dropped)), maker, Some(&dropped));
            }
        }
        Ok(())
    }

    /// The changes since the agent last had the whole text that its new one does not keep.
    fn add_dropped(
        &self,
        txn: &mut Txn<'_>,
        case: &mut Case,
        file: &File,
        draft: Option<&File>,
    ) -> Attempt<()> {
        let key = &case.key.clone();
        let since = oldest_of_note(txn, key, case.knowledge.whole().unwrap_or_default());
        if since >= case.version {
            return Ok(());
        }
        let lineage = Lineage::since(txn, key, self.parties, since, case.knowledge)?;
        case.evidence.is_saved = lineage.is_saved();
        if !case.evidence.is_saved {
            let all = Lineage::since(txn, key, self.parties, Version(0), case.knowledge)?;
            case.evidence.is_own_output = all.is_made_by_caller(all.runs.len());
        }
        let (text, step) = (draft.and_then(File::text), lineage.last_step() + 1);
        let weave = text.as_deref().filter(|_| file.content.exists());
        let weave = weave.and_then(|text| lineage.weave(Some(text), ""));
        let is_resent = draft.is_some()
            && txn.views_mut().of(key).denied.as_ref().is_some_and(|it| it.leaves == case.leaves);
        let Some((weave, text)) = weave.zip(text.as_deref()) else {
            // A file that is gone may be made anew by an agent that knows it is.
            let is_at_stake =
                |it: &&Maker| file.content.exists() || it.awareness == Awareness::Unseen;
            lineage.makers().filter(is_at_stake).for_each(|it| case.add(it.stake(None), it, None));
            case.evidence.is_old_draft = is_resent && case.evidence.act == Act::Rewrite;
            return Ok(());
        };
        let own = lineage.steps(|maker| maker.party == Party::Caller);
        let mut dropped = lineage.dropped_by(&weave, step);
        // An agent that has been shown that a command took its lines away may put them back.
        dropped.retain(|(maker, it)| {
            let is_shown = matches!(maker.awareness, Awareness::Read | Awareness::Mentioned);
            let is_own_again = it.gone.is_empty()
                && it.revived_from & (own | 1) != 0
                && txn.views_mut().of(key).lost_own_work;
            !(is_shown && is_own_again && !maker.is_supplied())
        });
        dropped.iter().for_each(|(maker, it)| case.add(maker.stake(Some(it)), maker, Some(it)));
        let kept =
            dropped.iter().filter(|(maker, it)| txn.protocol().must_keep(&maker.stake(Some(it))));
        let kept: Vec<&Dropped<'_>> = kept.map(|(_, it)| it).collect();
        let current = lineage.text(step - 1).unwrap_or_default();
        case.evidence.merges = !kept.is_empty()
            && merge_back(key, &weave.base_for(step, &kept), current, text.as_bytes()).is_some();
        if dropped.iter().any(|(maker, _)| maker.awareness == Awareness::Read) {
            let (all, texts) =
                (txn.views_mut().of(key).news.clone(), (current.as_bytes(), text.as_bytes()));
            for news in all.into_iter().filter(|(from, _)| *from != Version(0)) {
                let undone = reverts::undone(txn, key, news, texts, is_resent)?;
                case.evidence.is_old_draft |= undone.is_some();
            }
        }
        Ok(())
    }

    /// All the work in the file that git does not have, and what the agent has not seen of the rest.
    fn add_all_work(
        &self,
        txn: &mut Txn<'_>,
        case: &mut Case,
        file: &File,
        in_git: Committed<'_>,
    ) -> Attempt<()> {
        let text = if let Committed::Text(it) = in_git { it.text } else { None };
        let apart = Vec::from_iter(last_as_committed(txn, &case.key, text)?);
        let reach = Reach { since: Version(0), apart: &apart, knowledge: case.knowledge };
        let lineage = Lineage::of(txn, &case.key, self.parties, &reach)?;
        let (step, act) = (lineage.last_step() + 1, case.evidence.act);
        case.evidence.is_own_output = lineage.is_made_by_caller(step);
        if let Committed::Text(in_git) = in_git {
            case.evidence.is_saved = lineage.is_saved() || Content::of(text) == file.content;
            let (committed, unowned) = (merge::plain(text.unwrap_or_default()), in_git.unowned());
            let current = lineage.text(step - 1).unwrap_or_default();
            let weave = committed.as_deref().and_then(|text| lineage.weave(Some(text), &unowned));
            match weave.zip(committed.as_deref()) {
                Some((weave, committed)) if file.content.exists() || act == Act::Discard => {
                    let unowned: HashSet<&str> = unowned.lines().collect();
                    for (maker, dropped) in lineage.uncommitted(&weave, committed) {
                        let mut stake = maker.stake(Some(&dropped));
                        stake.is_committed |= is_of_conflict(&dropped, current, &unowned);
                        case.add(stake, maker, Some(&dropped));
                    }
                }
                Some(_) => {}
                None => {
                    for maker in lineage.makers_before(step, Content::of(text)) {
                        case.add(maker.stake(None), maker, None);
                    }
                }
            }
        }
        let has_text = file.content.exists() && (file.size() > 0 || file.bytes.is_none());
        let is_missed =
            |maker: &Maker| case.knowledge.last.is_some_and(|view| maker.version > view.version);
        let unread = lineage
            .makers_before(step, Content::ABSENT)
            .filter(|_| act == Act::Rewrite && has_text);
        let unseen = lineage.makers().filter(|it| is_missed(it)).chain(unread);
        for maker in unseen.filter(|it| it.awareness == Awareness::Unseen).collect::<Vec<_>>() {
            // What git lacks of it is a stake already.
            let is_committed = case.evidence.is_saved;
            case.add(Stake { is_committed, ..maker.stake(None) }, maker, None);
        }
        Ok(())
    }
}

/// What git has of a file.
enum Committed<'a> {
    All,
    Text(InGit<'a>),
}

fn keeps_every_line(old: &str, new: &str) -> bool {
    let mut new = new.lines();
    old.lines().all(|line| new.any(|it| it == line))
}

/// `file` with the changes from `base` to `with_work`, in the style of `file`. `None` on a clash.
pub fn merge_back(key: &Key, base: &str, with_work: &str, file: &[u8]) -> Option<Vec<u8>> {
    let merged =
        merge::compose(&key.path, Some(base.as_bytes()), Some(file), Rewrite::Text(with_work))
            .ok()?;
    let (old, new) = (merge::plain(file)?, merge::plain(&merged.bytes)?);
    let is_sound = merged.flaw.is_none() && merge::keeps_common_lines([&old, with_work], &new);
    (is_sound && merged.bytes.len() <= limits::FILE_BYTES).then_some(merged.bytes)
}
