//! Each move as calls to the protocol, in the engine's order.

use protocol::{Denial, Key, NoticeKind, Offer, Retention, Shown, Span, Terms, Time, Version};
use smol_str::SmolStr;

use super::ledger::{FileCopy, Gift, Grant, covers, overlap};
use super::moves::{Call, Move};
use super::{FILES, Feature, Step, Text};
use crate::Invariant::*;

const SNAPSHOT: SmolStr = SmolStr::new_inline("s");
const KEEP_ONLY_THE_NEWEST: Retention = Retention { age: Span(0), versions: 1 };

pub fn verdict<T>(answer: &Result<T, Denial>) -> &'static str {
    match answer {
        Ok(_) => "it goes through",
        Err(Denial::Stale | Denial::Clash) => "refused as stale",
        Err(Denial::Fenced(_)) => "refused as fenced",
        Err(Denial::OtherHolder(..) | Denial::Leased(..) | Denial::HandedOff(..)) => {
            "refused, as another agent holds it"
        }
        Err(_) => "refused",
    }
}

impl<'a> Step<'a> {
    pub fn make(&mut self, action: Move) -> &'static str {
        match action {
            Move::Call(agent, call) => return self.call(agent, call),
            Move::Inspect => return self.inspect(),
            Move::Tick => self.facts.tick(self.model.bounds.claim_ticks),
            Move::SetClockBack => {
                self.facts.is_set_back = true;
                self.protocol
                    .follow_clock(protocol::Jump::Back(protocol::Span(self.model.time(1).0)));
            }
            Move::Die(agent) => self.facts.die(agent),
            Move::Force(scope) => self.force(scope),
            Move::Outside { file, delete } => {
                self.facts.disk[file] =
                    if delete { Text::Absent } else { self.facts.disk[file].changed() };
            }
            Move::HostWrites(agent) => self.host_writes(agent),
            Move::Sweep => self.sweep(),
        }
        ""
    }

    fn call(&mut self, agent: usize, call: Call) -> &'static str {
        self.protocol.caller = self.model.caller(&self.facts, agent);
        if call.begins_call() {
            self.begin_call(agent);
        }
        match call {
            Call::Read { file, whole } => {
                self.read(agent, file, if whole { Shown::Whole } else { Shown::PARTIAL_UNKNOWN })
            }
            Call::Write(file, how) => self.write(agent, file, how),
            Call::Publish => self.publish(agent),
            Call::Gate(file) => self.gate(agent, file),
            Call::Claim(scope) => self.claim(agent, scope),
            Call::Release(scope) => self.release(agent, scope),
            Call::Renew(scope) => self.renew(agent, scope),
            Call::ReleaseExactly(scope) => {
                self.protocol.release_exactly(self.key(scope));
                self.facts.agents[agent].grants[scope].take_if(|grant| grant.offer.is_none());
                ""
            }
            Call::Reacquire(file) => self.reacquire(agent, file),
            Call::Offer { scope, to } => self.offer(agent, scope, to),
            Call::Accept(scope) | Call::Decline(scope) | Call::Withdraw(scope) => {
                self.answer_offer(agent, scope, call)
            }
            Call::Snapshot => self.snapshot(),
            Call::ReadSnapshot => self.read_snapshot(),
            Call::PreHook(file) => self.pre_hook(agent, file),
            Call::Open => self.open_judged(agent),
            Call::PostHook => self.post_hook(agent),
            Call::AutoClaim(file, auto) => self.claim_automatically(agent, file, auto),
            Call::ReleaseAuto(auto) => self.release_auto_claims(agent, auto),
            Call::RemoveFolder => self.remove_folder(agent),
            Call::Command(file) => self.command(agent, file),
        }
    }

    pub fn key(&self, path: usize) -> &'a Key {
        &self.model.keys[path]
    }

    fn keys(&self, path: usize) -> &'a [Key] {
        std::slice::from_ref(self.key(path))
    }

    /// The tick at which a claim made now ends.
    pub fn term_end(&self) -> u64 {
        self.facts.tick + self.model.bounds.claim_ticks
    }

    pub fn term(&self) -> Span {
        Span::hours(self.model.bounds.claim_ticks)
    }

    fn begin_call(&mut self, agent: usize) {
        let notices = self.protocol.begin_call();
        let ledger = &mut self.facts.agents[agent];
        ledger.tool.iter_mut().for_each(|tool| tool.lease_until = None);
        let untold = std::mem::take(&mut ledger.untold);
        for key in (0..3).filter(|scope| untold[*scope]).map(|scope| &self.model.keys[scope]) {
            let told = notices.iter().any(|notice| {
                notice.key == *key
                    && matches!(
                        notice.kind,
                        NoticeKind::ClaimLost(_) | NoticeKind::HandoffMoved { .. }
                    )
            });
            self.demand(NoSilentRevoke, told);
            self.witness(NoSilentRevoke, told);
        }
        // The end of an automatic claim is no news.
        let losses = notices.iter().filter(|it| matches!(it.kind, NoticeKind::ClaimLost(_)));
        for notice in losses.filter(|_| self.model.has(Feature::AutoClaims)) {
            let is_due = (0..3).any(|scope| untold[scope] && notice.key == *self.key(scope));
            self.demand(NoNeedlessRefusal, is_due);
        }
    }

    pub fn compare_disk(&mut self, file: usize) {
        self.protocol.compare_disk(self.key(file), self.facts.disk[file].content());
    }

    pub fn read(&mut self, agent: usize, file: usize, shown: Shown) -> &'static str {
        self.compare_disk(file);
        let view = self.protocol.read(self.key(file), shown);
        self.facts.has_read(
            agent,
            file,
            FileCopy { view, text: self.facts.disk[file], fenced: false },
        );
        ""
    }

    fn granted(&mut self, agent: usize, scope: usize) {
        self.demand(SingleWriter, !self.facts.another_holds(agent, scope));
        let until = self.term_end();
        let ledger = &mut self.facts.agents[agent];
        ledger.accept(scope, until);
        ledger.grants[scope] = Some(Grant::asked(until));
    }

    fn claim(&mut self, agent: usize, scope: usize) -> &'static str {
        let terms = Terms { purpose: None, length: self.term(), auto: None };
        let answer = self.protocol.claim(self.keys(scope), &terms).map_err(|(_, denial)| denial);
        match answer {
            Ok(()) => self.granted(agent, scope),
            Err(_) => self.demand(NoNeedlessRefusal, self.facts.another_holds(agent, scope)),
        }
        self.witness(SingleWriter, answer.is_err());
        verdict(&answer)
    }

    fn release(&mut self, agent: usize, scope: usize) -> &'static str {
        self.protocol.release(Some(self.keys(scope)));
        self.witness(
            NoZombieRevoke,
            self.facts.agents[agent].unread[scope] && self.facts.another_holds(agent, scope),
        );
        for (path, grant) in self.facts.agents[agent].grants.iter_mut().enumerate() {
            grant.take_if(|grant| covers(scope, path) && grant.offer.is_none());
        }
        ""
    }

    fn renew(&mut self, agent: usize, scope: usize) -> &'static str {
        self.protocol.renew(self.key(scope));
        if self.facts.agents[agent].grants[scope].is_some_and(|grant| grant.offer.is_none()) {
            self.granted(agent, scope);
        }
        ""
    }

    fn force(&mut self, scope: usize) {
        self.protocol.force_release(Some(self.keys(scope)));
        for agent in 0..3 {
            for path in (0..3).filter(|path| overlap(scope, *path)) {
                if self.facts.agents[agent].grants[path].is_some() {
                    self.facts.lose(agent, path);
                }
            }
        }
    }

    fn reacquire(&mut self, agent: usize, file: usize) -> &'static str {
        let key = self.key(file);
        let lapsed = self.protocol.lapsed_claim(key).map(|(scope, _)| scope);
        let claimed = self.protocol.reacquire(key);
        let is_mine = |scope: &usize| {
            let claim = self.protocol.state.claims.get(self.key(*scope));
            lapsed.as_ref() == Some(self.key(*scope))
                && claim.is_some_and(|claim| claim.holder == self.protocol.caller.agent)
        };
        if let Some(scope) = (0..3).find(is_mine) {
            self.granted(agent, scope);
        }
        self.read(agent, file, Shown::Whole);
        if claimed { "it holds the claim" } else { "it holds no claim" }
    }

    fn offer(&mut self, agent: usize, scope: usize, to: usize) -> &'static str {
        let offer = Offer {
            to: self.model.agents[to].clone(),
            note: None,
            length: self.term(),
            ends_on_write: false,
        };
        let answer = self.protocol.offer(self.keys(scope), &offer).map_err(|(_, denial)| denial);
        let repeats = self
            .facts
            .successor(scope)
            .is_some_and(|(successor, gift)| successor == to && gift.giver == agent);
        if answer.is_ok() && !repeats {
            let until = self.term_end();
            if self.facts.successor(scope).is_some_and(|(_, gift)| gift.giver == agent) {
                self.facts.return_offer(scope, true, until);
            }
            self.demand(SingleWriter, !self.facts.another_holds(agent, scope));
            self.facts.fence(agent, scope);
            let giver = &mut self.facts.agents[agent];
            let held = std::array::from_fn(|path| {
                covers(scope, path) && giver.grants[path].take().is_some_and(|it| it.auto.is_none())
            });
            let still_holds = giver.holds(scope);
            let gift = Gift {
                giver: agent,
                held,
                life: if held.contains(&true) { giver.deaths } else { 0 },
            };
            self.demand(SingleWriter, !still_holds);
            self.facts.agents[to].grants[scope] =
                Some(Grant { until, offer: Some(gift), auto: None });
        }
        verdict(&answer)
    }

    fn answer_offer(&mut self, agent: usize, scope: usize, call: Call) -> &'static str {
        let (keys, until) = (self.keys(scope), self.term_end());
        let answer = match call {
            Call::Accept(_) => self.protocol.accept(keys),
            Call::Decline(_) => self.protocol.decline(keys),
            _ => self.protocol.withdraw(keys),
        };
        let offer = self.facts.successor(scope);
        let entitled = match call {
            Call::Withdraw(_) => offer.is_some_and(|(_, gift)| gift.giver == agent),
            _ => offer.is_some_and(|(successor, _)| successor == agent),
        };
        self.demand(NoNeedlessRefusal, answer.is_ok() || !entitled);
        match call {
            _ if answer.is_err() || !entitled => {}
            Call::Accept(_) => self.facts.agents[agent].accept(scope, until),
            _ => self.facts.return_offer(scope, matches!(call, Call::Withdraw(_)), until),
        }
        verdict(&answer.map_err(|(_, denial)| denial))
    }

    fn versions(&self) -> [u64; FILES] {
        std::array::from_fn(|file| self.protocol.state.artifact(self.key(file)).version.0)
    }

    fn snapshot(&mut self) -> &'static str {
        (0..FILES).for_each(|file| self.compare_disk(file));
        let answer =
            self.protocol.take_snapshot(&SNAPSHOT, &self.model.keys[..FILES], Some(self.term()));
        self.facts.cut = Some((self.versions(), self.term_end()));
        verdict(&answer)
    }

    fn read_snapshot(&mut self) -> &'static str {
        let Some((cut, until)) = self.facts.cut else { return "" };
        let answer: Result<Vec<u64>, Denial> =
            (0..FILES).map(|file| Ok(self.protocol.pinned(&SNAPSHOT, self.key(file))?.0)).collect();
        self.demand(NoReadSkew, answer.as_ref().ok().is_none_or(|read| *read == cut));
        self.demand(NoNeedlessRefusal, answer.is_ok() || until <= self.facts.tick);
        self.witness(NoReadSkew, answer.is_ok() && self.versions() != cut);
        verdict(&answer)
    }

    fn sweep(&mut self) {
        self.protocol.sweep();
        for (file, newest) in
            self.versions().into_iter().enumerate().filter(|_| self.model.has(Feature::Snapshot))
        {
            let key = self.key(file);
            for version in (1..=newest).map(Version) {
                let outdated =
                    self.protocol.is_outdated(key, version, Time(0), KEEP_ONLY_THE_NEWEST);
                let pinned = self.protocol.is_pinned(key, version);
                self.facts.dropped[file] |= u16::from(outdated && !pinned) << version.0;
                self.witness(PinAlwaysRetained, outdated && pinned);
            }
            if let Some((cut, _)) = self.facts.cut.filter(|(_, until)| self.facts.tick < *until) {
                self.demand(PinAlwaysRetained, self.facts.dropped[file] & (1 << cut[file]) == 0);
            }
        }
    }
}
