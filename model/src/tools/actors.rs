//! What agents, their tools and the person really do.

use protocol::{Shown, Span, Terms, Time};

use super::moves::{Call, Move, Tool};
use super::text::{Line, SLOTS, Text};
use super::truth::{Actor, Stroke};
use super::{NOW, OpenCall, Step};

impl OpenCall {
    /// What the call leaves of `disk`. `None` if it does not write.
    pub fn output(self, disk: Text, git: Text) -> Option<Text> {
        let Self { call, source, line, .. } = self;
        let slot = call.aim.unwrap_or(0);
        match call.tool {
            Tool::Edit | Tool::Sed => {
                (disk.words(slot) == source.words(slot)).then(|| disk.with(slot, line))
            }
            Tool::Rewrite | Tool::Resend | Tool::Script => Some(source.with(slot, line)),
            Tool::Format => Some(disk.formatted()),
            Tool::Test => None,
            Tool::Build | Tool::Generate => Some(Text::ABSENT.with(slot, line)),
            Tool::Restore => Some(source),
            Tool::Delete => Some(Text::ABSENT),
            Tool::Discard => Some(git),
        }
    }
}

impl Step<'_> {
    pub fn make(&mut self, action: Move) -> &'static str {
        match action {
            Move::PreHook(agent, call) => return self.ask(agent, call),
            Move::PostHook(agent) => return self.post_hook(agent),
            Move::Inspect => return self.inspect(),
            Move::Read(agent) => self.read(agent, Shown::Whole),
            Move::Skim(agent) => self.read(agent, Shown::PARTIAL_UNKNOWN),
            Move::Run(agent) => self.run(agent),
            Move::LoseClaim { agent, is_forced } => self.lose_claim(agent, is_forced),
            Move::End(agent) => self.facts.is_at_work[agent] = false,
            Move::PersonWrites(slot) => {
                self.person_saves(self.facts.disk.with(slot, self.next_line()), Some(slot));
            }
            Move::PersonSavesOldBuffer => self.person_saves(self.facts.git, None),
            Move::Commit => {
                self.facts.writes += 1;
                self.facts.git = self.facts.disk;
                self.facts.truth.commit(self.facts.disk);
            }
            Move::LeaseLapses => self.protocol.state.leases.clear(),
        }
        ""
    }

    fn next_line(&self) -> Line {
        Line::new(self.facts.writes + 2)
    }

    fn read(&mut self, agent: usize, shown: Shown) {
        self.begin_hook(agent);
        self.note_read(agent, shown);
        self.take_in(agent, shown);
    }

    /// The agent makes what it is shown its copy.
    pub fn take_in(&mut self, agent: usize, shown: Shown) {
        let facts = &mut self.facts;
        let is_whole = shown == Shown::Whole;
        let text = if is_whole { facts.disk } else { facts.disk.with(0, Line::default()) };
        let earlier = facts.copies[agent].replace(text).filter(|copy| *copy != text);
        let truth = &mut facts.truth;
        if earlier.is_some() && self.model.bounds.tools[agent].contains(&Tool::Resend) {
            facts.drafts[agent] = earlier.filter(|_| truth.has_read_all[agent]);
        }
        truth.show(agent, text, is_whole);
    }

    fn ask(&mut self, agent: usize, call: Call) -> &'static str {
        let facts = &self.facts;
        let sources = if call.tool == Tool::Resend { facts.drafts } else { facts.copies };
        let uses_copy = call.tool.has_aim() || call.tool == Tool::Restore;
        let source = sources[agent].filter(|_| uses_copy).unwrap_or_default();
        let line = self.next_line();
        self.pre_hook(agent, OpenCall { call, source, line, leaves: None, base: 0, has_run: false })
    }

    fn run(&mut self, agent: usize) {
        let Some(open) = &mut self.facts.calls[agent] else { return };
        open.has_run = true;
        let (open, Call { tool, aim, .. }) = (*open, open.call);
        let Some(text) = open.output(self.facts.disk, self.facts.git) else {
            // An edit that fails shows that the line which it was to replace is gone.
            if let Some(slot) = aim {
                self.facts.truth.tell(open.source.words(slot), agent, false);
            }
            return;
        };
        let is_in_place = matches!(tool, Tool::Edit | Tool::Sed | Tool::Format);
        self.write(Actor::Agent(agent), text, aim, Some(tool), is_in_place);
        // Without the content, not even a formatter's change can be made out.
        self.facts.truth.has_unread_output[agent] |= match tool {
            Tool::Script | Tool::Build | Tool::Generate | Tool::Restore => true,
            Tool::Format => !self.facts.file.is_in_reach_of_git(),
            _ => false,
        };
        if let Some(slot) = aim.filter(|_| tool != Tool::Script) {
            self.facts.truth.work_mut(open.line.words).is_seen[agent] = true;
            if tool.supplies_text() {
                self.facts.copies[agent] = Some(open.source.with(slot, open.line));
                self.facts.truth.has_read_all[agent] |= !is_in_place;
            }
        }
    }

    fn person_saves(&mut self, text: Text, aim: Option<usize>) {
        self.facts.writes += 1;
        self.write(Actor::Person, text, aim, None, aim.is_some());
    }

    fn write(
        &mut self,
        by: Actor,
        text: Text,
        aim: Option<usize>,
        tool: Option<Tool>,
        is_in_place: bool,
    ) {
        let facts = &mut self.facts;
        let running = facts.calls.map(|it| it.map(|open| open.call.tool));
        let disks = (facts.disk, facts.history.last().text);
        let has_copy =
            aim.is_some() && matches!(by, Actor::Agent(agent) if facts.truth.has_read_all[agent]);
        for slot in (0..SLOTS).filter(|slot| !is_in_place || aim == Some(*slot)) {
            let is_from_copy = has_copy && facts.history.has_held(slot, text.words(slot));
            let stroke = Stroke { by, tool, is_aimed: aim == Some(slot), is_from_copy, running };
            facts.truth.strike(stroke, slot, text, disks);
        }
        facts.truth.note_writer(by, running.map(|tool| tool.is_some()), disks.0, text);
        facts.disk = text;
    }

    fn lose_claim(&mut self, agent: usize, is_forced: bool) {
        let keys = std::slice::from_ref(&self.model.key);
        (self.protocol.caller, self.protocol.now) = (self.model.caller(agent), Time(0));
        if self
            .protocol
            .claim(keys, &Terms { purpose: None, length: Span::hours(1), auto: None })
            .is_ok()
        {
            if is_forced {
                self.protocol.force_release(Some(keys));
            }
            self.protocol.now = NOW;
            self.protocol.begin_call();
            self.facts.truth.lost_claim[agent] = Some(is_forced);
            self.facts.writes += 1;
        }
    }
}
