//! One file's uncommitted work, by the link of its chain that did each part.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use backend::git::Conversion;
use engine::history::Keyframes;
use engine::{Attempt, Txn};
use merge::authorship::{Authorship, Blob, Means, Share, Step, Work, has_lines};
use protocol::{Agent, Bytes, Content, as_bytes};

use crate::base::{Base, Bases};
use crate::chain::{Chain, Link, MOST_LINKS, Maker};

/// How far beyond the base's own version the history is read, for work that has gone and come back.
const LOOK_BACK: usize = 64;
/// The links that are read at first if no version is the base. It grows until all is explained.
const FIRST_WINDOW: usize = 32;

/// How much of the history a caller needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Who has which uncommitted lines.
    Authors,
    /// Also each of their steps, and those that made the file as git has it.
    Steps,
    All,
}

pub struct FileWork {
    pub base: Base,
    /// The link that each step led to, oldest first. The first is nobody's in particular.
    pub steps: Vec<Link>,
    pub work: Work,
    /// Each version counts as one line: its hash.
    pub is_opaque: bool,
    pub shares: BTreeMap<usize, Share>,
    /// Each step with one that it builds on.
    pub dependencies: BTreeSet<(usize, usize)>,
    /// The step that gave the file its name, if the base has another.
    pub rename: Option<usize>,
}

/// A file's text after some choice of steps.
pub struct Outcome {
    pub content: Content,
    /// `None` if only their hash is known.
    pub bytes: Option<Bytes>,
    pub is_executable: bool,
}

/// How a chain is compared with its base.
struct Plan<'p> {
    base: &'p Base,
    oldest: usize,
    /// The link that is the base.
    anchor: Option<usize>,
    joins_steps: bool,
    ignores_modes: bool,
}

fn line_for(content: Content) -> Vec<u8> {
    format!("{:x}\n", content.short_hash().0).into()
}

impl FileWork {
    /// `ignores_modes` where git does.
    pub fn of(
        chain: &mut Chain<'_, '_>,
        (bases, mut base): (&Bases<'_>, Base),
        depth: Depth,
        ignores_modes: bool,
    ) -> Attempt<Self> {
        let mut window = if depth == Depth::All { MOST_LINKS } else { FIRST_WINDOW };
        let anchor_in = |chain: &mut Chain<'_, '_>, base: &Base, most| {
            chain.find(most, |link| {
                let is_alike = link.is_executable().is_none_or(|it| it == base.is_executable);
                link.content == base.content
                    && (link.key.path == base.path || base.object.is_none())
                    && (is_alike || ignores_modes)
            })
        };
        let mut anchor = anchor_in(chain, &base, window)?;
        if anchor.is_none()
            && let Some(converted) = bases.on_disk(&base, chain)?
        {
            base = converted;
            anchor = anchor_in(chain, &base, window)?;
        }
        while anchor.is_none() {
            let oldest = (window - 1).min(chain.links.len() - 1);
            let is_whole = window >= MOST_LINKS || chain.link(window)?.is_none();
            // Reading the records costs little beside comparing the texts.
            anchor = anchor_in(chain, &base, if is_whole { 0 } else { 4 * window })?;
            if anchor.is_none() {
                let plan = Plan { base: &base, oldest, anchor, joins_steps: false, ignores_modes };
                let mut file = Self::build(chain, &plan)?;
                if file.work.is_explained() {
                    return Ok(file);
                } else if is_whole {
                    // What no step explains may only be what a filter has made of someone's lines.
                    if bases.conversion(&base.path)? == Conversion::Filter {
                        let rivals = file.authors().into_iter().filter(|it| *it != Agent::OUTSIDE);
                        let maker = &mut file.steps[0].maker;
                        (maker.rivals, maker.is_uncertain, maker.is_contested) =
                            (rivals.collect(), true, true);
                    }
                    return Ok(file);
                }
            }
            window *= 4;
        }
        let at = anchor.unwrap_or_default();
        // An undo may have gone back to any version.
        let has_undo = chain.links[..at].iter().any(|it| it.maker.means == Means::Undo);
        let joins_steps = depth == Depth::Authors && !has_undo;
        let plain = Plan { base: &base, oldest: at, anchor, joins_steps, ignores_modes };
        let carries = |links: &[Link]| links.iter().any(|it| it.maker.may_carry());
        let may_be_back =
            (carries(&chain.links[..at]) && carries(&chain.links[at..=at])) || has_undo;
        let further = if depth == Depth::All { MOST_LINKS } else { at + LOOK_BACK };
        if (depth != Depth::Authors || may_be_back) && chain.link(at + 1)?.is_some() {
            chain.link(further)?;
            let file =
                Self::build(chain, &Plan { oldest: further.min(chain.links.len() - 1), ..plain })?;
            // What was committed and then committed away is not back, but made anew.
            let is_back = |step: &usize| file.steps[*step].at < chain.links[at].at;
            let (base_link, before) = (&chain.links[at], &chain.links[at + 1]);
            let was_committed = || {
                let back =
                    file.work.lines().filter(|(_, step, is_in_base)| !is_in_base && is_back(step));
                let back = back.map(|(line, ..)| line).filter(|_| !file.is_opaque);
                let back: Vec<&str> = back.filter(|line| merge::says_something(line)).collect();
                let has_it = |text: &Vec<u8>| match merge::plain(text).filter(|_| !back.is_empty())
                {
                    Some(text) => back.iter().all(|line| text.lines().any(|it| it == *line)),
                    None => {
                        before.content != base_link.content
                            && Content::of(Some(text)) == before.content
                    }
                };
                let texts = bases.git.and_then(|git| git.committed_texts(&base.path).ok());
                texts.iter().flatten().any(has_it)
            };
            let has_turned_opaque = file.is_opaque && depth == Depth::All;
            if !(has_turned_opaque || file.shares.keys().any(is_back) && was_committed()) {
                let plain = file.is_opaque.then(|| Self::build(chain, &plain)).transpose()?;
                return Ok(plain.filter(|it| !it.is_opaque).unwrap_or(file));
            }
        }
        Self::build(chain, &plain)
    }

    /// With the link `start` for its base, whatever git has.
    pub fn since(chain: &mut Chain<'_, '_>, start: usize) -> Attempt<Self> {
        let link = &chain.links[start];
        let base =
            Base { path: link.key.path.to_string(), content: link.content, ..Base::default() };
        let anchor = Some(start);
        Self::build(
            chain,
            &Plan { base: &base, oldest: start, anchor, joins_steps: false, ignores_modes: false },
        )
    }

    fn build(chain: &Chain<'_, '_>, plan: &Plan<'_>) -> Attempt<Self> {
        let links = &chain.links;
        let is_joined = |index: &usize| {
            let (link, Some(later)) = (&links[*index], index.checked_sub(1).map(|it| &links[it]))
            else {
                return false;
            };
            let is_plain =
                |it: &Link| !it.maker.may_carry() && it.content.exists() && it.key == link.key;
            plan.joins_steps
                && Some(*index) < plan.anchor
                && link.maker == later.maker
                && [&links[index + 1], link, later].into_iter().all(is_plain)
        };
        let indices: Vec<usize> = (0..=plan.oldest).rev().filter(|it| !is_joined(it)).collect();
        let mut steps: Vec<Link> = indices.iter().map(|index| links[*index].clone()).collect();
        steps[0].maker = Maker::outside();
        let anchor = indices.iter().position(|index| Some(*index) == plan.anchor);
        let (work, is_opaque) = match weave(chain.txn, &steps, (plan, anchor), false)? {
            Some(work) => (work, false),
            None => {
                (weave(chain.txn, &steps, (plan, anchor), true)?.expect("hashes are lines"), true)
            }
        };
        let (mut shares, path) = (work.shares(), &steps[steps.len() - 1].key.path);
        if is_opaque && shares.len() > 1 {
            // The history lacks git's text of a file that is too large.
            shares.retain(|step, share| *step != 0 || share.added > 0);
        }
        let arrives =
            |step: &usize| steps[step - 1].key.path != *path && steps[*step].key.path == *path;
        // An undo only puts an earlier rename back.
        let rename =
            (1..steps.len()).filter(arrives).max_by_key(|it| steps[*it].maker.means != Means::Undo);
        let rename = rename.filter(|_| plan.base.content.exists() && plan.base.path != *path);
        rename.inspect(|step| _ = shares.entry(*step).or_default());
        let dependencies = work.dependencies();
        Ok(Self { base: plan.base.clone(), steps, work, is_opaque, shares, dependencies, rename })
    }

    pub fn newest(&self) -> &Link {
        &self.steps[self.steps.len() - 1]
    }

    pub fn path(&self) -> &str {
        &self.newest().key.path
    }

    pub fn author(&self, step: usize) -> &Agent {
        &self.steps[step].maker.agent
    }

    pub fn authors(&self) -> BTreeSet<Agent> {
        self.shares.keys().map(|step| self.author(*step).clone()).collect()
    }

    /// The paths that it has had.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|link| link.key.path.as_str()).chain([self.base.path.as_str()])
    }

    /// Gives the hash that stands for an opaque file its bytes again.
    pub fn outcome(&self, txn: Option<&Txn<'_>>, blob: Option<Blob<'_>>) -> Attempt<Outcome> {
        let Some(Blob { bytes, is_executable }) = blob else {
            return Ok(Outcome {
                content: Content::ABSENT,
                bytes: Some(None),
                is_executable: false,
            });
        };
        if !self.is_opaque {
            let content = Content::of(Some(&bytes));
            return Ok(Outcome {
                content,
                bytes: Some(Some(bytes.into_owned().into())),
                is_executable,
            });
        }
        let has = |content| {
            bytes.split_inclusive(|it| *it == b'\n').any(|line| line == line_for(content))
        };
        let (content, bytes) = match self.steps.iter().rfind(|link| has(link.content)) {
            Some(link) if link.content != self.base.content || self.base.object.is_none() => {
                (link.content, link.bytes(txn, &mut Keyframes::default())?)
            }
            _ => (self.base.content, self.base.bytes.clone().map(Some)),
        };
        Ok(Outcome { content, bytes, is_executable })
    }
}

/// `None` if a text has no lines, unless each is to stand as `is_opaque`.
fn weave(
    txn: Option<&Txn<'_>>,
    steps: &[Link],
    (plan, anchor): (&Plan<'_>, Option<usize>),
    is_opaque: bool,
) -> Attempt<Option<Work>> {
    let (base, keyframes) = (plan.base, &mut Keyframes::default());
    fn blob(content: Content, bytes: Option<&[u8]>, is_executable: bool) -> Option<Blob<'_>> {
        let bytes = bytes.map_or_else(|| Cow::from(line_for(content)), Cow::from);
        content.exists().then_some(Blob { bytes, is_executable })
    }
    let is_text =
        |content: Content, bytes: Option<&[u8]>| !content.exists() || bytes.is_some_and(has_lines);
    let (mut authors, mut all) = (Vec::new(), None::<Authorship>);
    let mut is_executable = base.is_executable;
    for link in steps {
        let bytes = if is_opaque { None } else { link.bytes(txn, keyframes)?.flatten() };
        if !is_opaque && !is_text(link.content, as_bytes(&bytes)) {
            return Ok(None);
        }
        is_executable =
            link.is_executable().filter(|_| !plan.ignores_modes).unwrap_or(is_executable);
        let author =
            authors.iter().position(|it| *it == &link.maker.agent).unwrap_or(authors.len());
        (author == authors.len()).then(|| authors.push(&link.maker.agent));
        let means = link.maker.means;
        let (step, blob) =
            (Step { author, means }, blob(link.content, as_bytes(&bytes), is_executable));
        match &mut all {
            None => all = Some(Authorship::new(step, blob.as_ref())),
            Some(all) => {
                if all.push(step, blob.as_ref()).is_none() {
                    return Ok(None);
                }
            }
        }
    }
    let bytes = as_bytes(&base.bytes).filter(|_| !is_opaque);
    Ok(all.and_then(|all| match anchor {
        Some(step) => Some(all.since_step(step)),
        None if is_opaque || is_text(base.content, bytes) => {
            Some(all.since_text(blob(base.content, bytes, base.is_executable).as_ref()))
        }
        None => None,
    }))
}
