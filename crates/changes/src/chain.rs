//! The states that one file has been in, newest first, read as far back as they are needed.

use engine::api::Reason;
use engine::history::{Keyframes, Revision, is_executable};
use engine::traits::{Disk, Place};
use engine::{Attempt, Txn};
use merge::authorship::Means;
use protocol::{Agent, Bytes, Content, Key, Span, Time, Version};

use crate::RunningCall;

/// What is older counts as nobody's in particular.
pub const MOST_LINKS: usize = 16_384;
const REVISIONS_PER_READ: usize = 32;
/// An editor or a host empties a file, or removes it, just before it writes it.
const HALF_WRITTEN: Span = Span::seconds(2);

/// Who brought a state about.
#[derive(Clone, Debug, PartialEq)]
pub struct Maker {
    pub agent: Agent,
    pub means: Means,
    pub rivals: Vec<Agent>,
    pub is_uncertain: bool,
    /// A rival is as likely.
    pub is_contested: bool,
}

impl Maker {
    pub fn new(agent: Agent, means: Means) -> Self {
        Self { agent, means, rivals: Vec::new(), is_uncertain: false, is_contested: false }
    }

    pub fn outside() -> Self {
        Self::new(Agent::OUTSIDE, Means::Outside)
    }

    fn of(revision: &Revision) -> Self {
        let (agent, credit) =
            (revision.author.clone(), revision.credit.clone().unwrap_or_default());
        let is_gits =
            credit.command.as_ref().is_some_and(|it| it.starts_with("git ") && it != "git rm");
        let means = match &revision.credit {
            _ if revision.is_undo => Means::Undo,
            _ if agent == Agent::OUTSIDE => Means::Outside,
            Some(_) if credit.is_put_back || (is_gits && !credit.is_spelled) => Means::Transport,
            Some(_) => Means::Command,
            None => Means::Write,
        };
        let is_uncertain = credit.is_open_ended || !credit.rivals.is_empty();
        let is_contested = !credit.rivals.is_empty() && !credit.names_file;
        Self { agent, means, rivals: credit.rivals, is_uncertain, is_contested }
    }

    /// Whether it may have moved work that was there before, rather than made it.
    pub fn may_carry(&self) -> bool {
        !matches!(self.means, Means::Write | Means::Command)
    }
}

#[derive(Clone)]
enum Body {
    Recorded(Box<Revision>),
    /// `None` if it is too large to be read.
    Given(Option<Bytes>),
}

#[derive(Clone)]
pub struct Link {
    pub key: Key,
    /// 0 unless it is recorded.
    pub version: Version,
    pub content: Content,
    pub mode: Option<u32>,
    pub at: Time,
    pub maker: Maker,
    /// It has the bytes of the link before.
    pub is_chmod: bool,
    body: Body,
}

impl Link {
    pub fn given(key: &Key, bytes: Bytes, mode: Option<u32>, at: Time, maker: Maker) -> Self {
        let content = Content::of(protocol::as_bytes(&bytes));
        let body = Body::Given(Some(bytes));
        Self {
            key: key.clone(),
            version: Version(0),
            content,
            mode,
            at,
            maker,
            is_chmod: false,
            body,
        }
    }

    pub fn on_disk(disk: &dyn Disk, key: &Key, now: Time) -> Attempt<Self> {
        let link = |bytes, mode| Self::given(key, bytes, mode, now, Maker::outside());
        match disk.read(Place::File(&key.path)) {
            Ok(found) => Ok(link(protocol::Found::bytes_of(&found), found.map(|it| it.mode))),
            Err(refusal) if refusal.reason == Reason::TooLarge => Ok(Self {
                content: disk.digest(&key.path)?,
                body: Body::Given(None),
                ..link(None, None)
            }),
            // To git, a file that has given way to a folder is deleted.
            Err(_) if disk.stat(&key.path).is_none_or(|it| it.is_folder) => Ok(link(None, None)),
            // A link, or a file that cannot be read.
            Err(_) => {
                let content = Content::of(Some(key.path.as_bytes()));
                Ok(Self { content, body: Body::Given(None), ..link(None, None) })
            }
        }
    }

    pub fn is_executable(&self) -> Option<bool> {
        self.mode.map(is_executable)
    }

    /// `None` if only their hash is known.
    pub fn bytes(
        &self,
        txn: Option<&Txn<'_>>,
        keyframes: &mut Keyframes,
    ) -> Attempt<Option<Bytes>> {
        match (&self.body, txn) {
            (Body::Given(bytes), _) => Ok(bytes.clone()),
            (Body::Recorded(revision), Some(txn)) => {
                txn.history().bytes_in(&self.key, (self.version, revision), keyframes)
            }
            (Body::Recorded(_), None) => Ok(None),
        }
    }
}

pub struct Chain<'t, 'a> {
    /// `None` where there is no history.
    pub txn: Option<&'t Txn<'a>>,
    pub links: Vec<Link>,
    /// Where the history goes on.
    next: Option<(Key, Version)>,
    /// Whether the history may follow the file to a path that it had before.
    is_vacated: &'t dyn Fn(&str) -> bool,
    running: &'t [RunningCall],
}

impl<'t, 'a> Chain<'t, 'a> {
    pub fn recorded(
        txn: Option<&'t Txn<'a>>,
        key: &Key,
        is_vacated: &'t dyn Fn(&str) -> bool,
        running: &'t [RunningCall],
    ) -> Attempt<Self> {
        let next = Some((key.clone(), Version(u64::MAX - 1)));
        let mut chain = Self { txn, links: Vec::new(), next, is_vacated, running };
        chain.link(0)?;
        Ok(chain)
    }

    /// Ends it with what is there now, unless the history does.
    pub fn end_with(&mut self, mut now: Link) -> Attempt<()> {
        // A checkout's copy of a shared file can lag.
        if now.key.is_shared() && now.content.exists() {
            let known = self.find(REVISIONS_PER_READ, |link| link.content == now.content)?;
            self.links.drain(..known.unwrap_or(0));
        }
        let newest = &mut self.links[0];
        now.is_chmod = newest.content == now.content;
        if now.is_chmod
            && now
                .is_executable()
                .zip(newest.is_executable())
                .is_none_or(|(one, other)| one == other)
        {
            (newest.body, newest.mode) = (now.body, now.mode.or(newest.mode));
            return Ok(());
        }
        if now.maker.means == Means::Outside {
            now.maker = self.suspect(&now, true).unwrap_or(now.maker);
        }
        self.links.insert(0, now);
        Ok(())
    }

    /// The running call that an outside edit will most likely be credited to.
    fn suspect(&self, link: &Link, is_unrecorded: bool) -> Option<Maker> {
        let running =
            self.running.iter().filter(|it| it.began <= link.at && (it.may_write)(&link.key));
        let (me, agents) = (self.txn?.me(), running.clone().map(|it| it.agent.clone()));
        let own = running.clone().rfind(|it| it.runs_us && it.agent == *me);
        let agent = own.or(running.clone().next_back().filter(|_| is_unrecorded))?.agent.clone();
        let mut rivals: Vec<Agent> = agents.filter(|it| *it != agent).collect();
        // The call may never have been approved.
        rivals.extend(own.is_none().then_some(Agent::OUTSIDE));
        let is_uncertain = !rivals.is_empty();
        Some(Maker {
            agent,
            means: Means::Command,
            rivals,
            is_uncertain,
            is_contested: is_uncertain,
        })
    }

    pub fn link(&mut self, index: usize) -> Attempt<Option<&Link>> {
        // One more, since a link is judged by the one before it.
        while self.links.len() <= index + 1 && self.links.len() < MOST_LINKS && self.next.is_some()
        {
            self.read_on()?;
        }
        Ok(self.links.get(index))
    }

    /// Among the `most` newest.
    pub fn find(&mut self, most: usize, is_it: impl Fn(&Link) -> bool) -> Attempt<Option<usize>> {
        for index in 0..most {
            match self.link(index)? {
                Some(link) if is_it(link) => return Ok(Some(index)),
                Some(_) => {}
                None => break,
            }
        }
        Ok(None)
    }

    fn read_on(&mut self) -> Attempt<()> {
        let Some((key, newest)) = self.next.take() else { return Ok(()) };
        let read = self.txn.map(|txn| txn.history().revisions(&key, newest, REVISIONS_PER_READ));
        let revisions = read.transpose()?.unwrap_or_default();
        // A file that an agent made was absent before. One that it found may be of any age.
        let mut was_absent = self.links.is_empty();
        for (version, revision) in revisions {
            let source = revision.renamed_from.clone().filter(|(path, _)| {
                self.links.first().is_some_and(|it| it.key.path == *path) || (self.is_vacated)(path)
            });
            was_absent = version == Version(1) && revision.author != Agent::OUTSIDE;
            self.add(&key, version, revision);
            if let Some((path, version)) = source {
                self.next = Some((Key { path, ..key }, version));
                return Ok(());
            }
            self.next = (version > Version(1)).then(|| (key.clone(), Version(version.0 - 1)));
        }
        if was_absent {
            self.links.push(Link::given(&key, None, None, Time::default(), Maker::outside()));
        }
        Ok(())
    }

    fn add(&mut self, key: &Key, version: Version, mut revision: Revision) {
        let (chmods, maker) = (std::mem::take(&mut revision.chmods), Maker::of(&revision));
        let Revision { content, mode, at, size, withheld, .. } = revision;
        let is_half_written = maker.agent == Agent::OUTSIDE
            && (size == 0 && !withheld && version > Version(1))
            && self.links.last().is_some_and(|later| {
                later.at.since(at) < HALF_WRITTEN && later.maker.means == Means::Write
            });
        if is_half_written {
            return;
        }
        let body = Body::Recorded(revision.into());
        let mut link =
            Link { key: key.clone(), version, content, mode, at, maker, is_chmod: false, body };
        if link.maker.agent == Agent::OUTSIDE && version > Version(1) {
            link.maker = self.suspect(&link, false).unwrap_or(link.maker);
        }
        let last_mode = chmods.last().map(|it| it.mode).or(mode);
        // No hook saw who changed the mode between two versions.
        if let Some(later) =
            self.links.last().filter(|it| !it.is_chmod && it.maker.means != Means::Transport)
            && later
                .is_executable()
                .zip(last_mode.map(is_executable))
                .is_some_and(|(one, other)| one != other)
        {
            let (mode, at) = (later.mode, later.at);
            self.links.push(Link {
                mode,
                at,
                maker: Maker::outside(),
                is_chmod: true,
                ..link.clone()
            });
        }
        for chmod in chmods.into_iter().rev() {
            let maker =
                Maker::new(chmod.author, if chmod.is_undo { Means::Undo } else { Means::Command });
            self.links.push(Link {
                mode: Some(chmod.mode),
                at: chmod.at,
                maker,
                is_chmod: true,
                ..link.clone()
            });
        }
        self.links.push(link);
    }
}
