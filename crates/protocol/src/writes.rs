//! Commit-CAS: which writes are admitted, and how they are recorded.
//!
//! A write goes through [`Transition::admit`], then [`Transition::judge`] once its bytes are composed, then
//! [`Transition::record`].

use smol_str::SmolStr;

use crate::{Action, Agent, Artifact, Content, Denial, Generation, Guard, Key, Shown, Transition};
use crate::{Version, View};

/// What a write claims to be based on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    View(View),
    /// A bare version number, from a front end that has no tokens.
    Numbered(Version, Generation),
    /// Nothing was read, so nothing may be replaced.
    None,
    /// The path is exempt from the comparison. Claims still hold.
    Any,
}

/// How much of a file a write replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Whole,
    /// Only parts that the caller names.
    Edits,
    /// Nothing: appends and new keys.
    Additive,
}

#[derive(Clone, Debug)]
pub struct Proposal {
    pub key: Key,
    pub basis: Basis,
    pub shape: Shape,
    pub merge: bool,
    pub overwrite: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// The write applies to the current content.
    Direct,
    /// It applies to this older view, and must be merged with all that came since.
    Merge(View),
}

/// What the engine found in the bytes, which the protocol does not parse.
#[derive(Clone, Copy, Debug, Default)]
pub struct Findings {
    pub clashes: bool,
    pub reverts_peer: bool,
    pub flawed: bool,
}

impl Transition {
    pub fn admit(&mut self, proposal: &Proposal) -> Result<Admission, Denial> {
        let Proposal { key, basis, shape, merge, overwrite } = proposal;
        self.check_standing(key, basis, Guard::ClaimExcludesWrite)?;
        if let Basis::View(view) = basis {
            let blind = *shape == Shape::Whole && view.shown != Shown::Whole && !overwrite;
            if blind && self.guards(Guard::PartialViewRefuses) {
                return Err(Denial::PartialView);
            }
            if *merge && !self.is_current(key, view) {
                return Ok(Admission::Merge(*view));
            }
        }
        self.check_base(key, basis, *shape).map(|()| Admission::Direct)
    }

    /// Commit-CAS: a write replaces only the content that it is based on.
    pub fn check_base(&self, key: &Key, basis: &Basis, shape: Shape) -> Result<(), Denial> {
        let replaces = shape != Shape::Additive && self.state.artifact(key).content.exists();
        if *basis == Basis::None && replaces && self.guards(Guard::CreateOnlyIfAbsent) {
            return Err(Denial::Unread);
        }
        self.compare(key, basis, Guard::CompareBase)
    }

    pub fn judge(&self, proposal: &Proposal, findings: Findings) -> Result<(), Denial> {
        if findings.clashes && self.guards(Guard::ClashRefuses) {
            Err(Denial::Clash)
        } else if proposal.overwrite {
            Ok(())
        } else if findings.reverts_peer {
            Err(Denial::RevertsPeer)
        } else if findings.flawed {
            Err(Denial::InvalidContent)
        } else {
            Ok(())
        }
    }

    /// Checks one view that a write depends on. Another's claim on it is no obstacle.
    pub fn depend(&mut self, key: &Key, view: &View) -> Result<(), Denial> {
        self.expire_claims(|scope, _| scope.covers(key));
        self.check_fences(key, view.reader, view.generation)?;
        self.compare(key, &Basis::View(*view), Guard::DependenciesCompared)
    }

    /// Checks one view before an effect outside the workspace.
    pub fn gate(&mut self, key: &Key, basis: &Basis) -> Result<(), Denial> {
        self.check_standing(key, basis, Guard::GateRespectsClaims)?;
        self.compare(key, basis, Guard::GateCompares)
    }

    /// Records an admitted write. The bytes that are already there make no version.
    pub fn record(
        &mut self,
        key: &Key,
        content: Content,
        action: Action,
        note: Option<SmolStr>,
    ) -> Version {
        if self.state.artifact(key).content != content {
            self.advance(key, content, self.caller.agent.clone(), action, note);
        }
        self.accept_by_writing(key);
        self.state.artifact(key).version
    }

    pub(crate) fn advance(
        &mut self,
        key: &Key,
        content: Content,
        author: Agent,
        action: Action,
        note: Option<SmolStr>,
    ) -> Version {
        let version = self.state.artifact(key).version.next();
        let event = self.log(action, &author, key);
        (event.version, event.note) = (Some(version), note);
        if content.exists() || self.guards(Guard::VersionSurvivesDelete) {
            self.state.artifacts.insert(key.clone(), Artifact { version, content, author });
        } else {
            self.state.artifacts.remove(key);
        }
        version
    }

    /// Hand-offs, fences and claims, in the order in which a caller can mend them.
    pub(crate) fn check_standing(
        &mut self,
        key: &Key,
        basis: &Basis,
        claims: Guard,
    ) -> Result<(), Denial> {
        self.expire_claims(|scope, _| scope.covers(key));
        let unclaimed = self.check_unclaimed(key, claims);
        if let Err(Denial::HandedOff(..)) = unclaimed {
            return unclaimed;
        }
        match basis {
            Basis::View(view) => self.check_fences(key, view.reader, view.generation)?,
            Basis::Numbered(_, read_at) => {
                self.check_fences(key, self.caller.agent.id(), *read_at)?;
            }
            Basis::None | Basis::Any => self.check_reread(key)?,
        }
        unclaimed
    }

    /// Refuses under another agent's claim or open write.
    pub(crate) fn check_unclaimed(&self, key: &Key, claims: Guard) -> Result<(), Denial> {
        self.check_loaded(key, None)?;
        self.holder(key)
            .filter(|(_, claim)| !self.may_write_under(&claim.holder) && self.guards(claims))
            .map(|(scope, claim)| self.blocked_by(scope, claim))
            .map_or_else(|| self.check_no_lease(key), Err)
    }

    fn may_write_under(&self, holder: &Agent) -> bool {
        self.caller.acts_for(holder)
            && (*holder == self.caller.agent || self.guards(Guard::ParentClaimAdmits))
    }

    fn compare(&self, key: &Key, basis: &Basis, guard: Guard) -> Result<(), Denial> {
        let artifact = self.state.artifact(key);
        let current = match basis {
            Basis::View(view) => self.is_current(key, view),
            Basis::Numbered(version, read_at) => {
                let creates = *version == Version(0) && !artifact.content.exists();
                (*version == artifact.version || creates) && *read_at <= self.state.generation
            }
            Basis::None | Basis::Any => true,
        };
        if current || !self.guards(guard) { Ok(()) } else { Err(Denial::Stale) }
    }
}
