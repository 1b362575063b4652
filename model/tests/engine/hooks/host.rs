//! The host of the agents: it runs their hooks, and passes on what those say.

use engine::{HostIdentity, Identity};
use hooks::handler::{Hooks, Report, Settings, Stopped, Told};
use shipped::{Agent, Fate, ToolCallId};
use writefence::Result;

use super::calls::Call;
use super::ledger::{Message, Sight};
use super::machine::file_of;
use super::run::Run;
use super::script::{MACHINE, Op, PERSON, Who};
use super::text;

impl Run {
    /// Each hook is a process of its own, which remembers nothing.
    fn hook<T>(&mut self, who: Who, sight: Sight, work: impl FnOnce(&mut Hooks) -> Result<T>) -> T {
        let name = Agent::new(&who.to_string());
        let identity =
            Identity::of_host(HostIdentity::new("host", &name.0, None), Some(name), false);
        let (engine, settings) = (self.machine.engine(identity), Settings::default());
        self.ledger.hook_runs(sight);
        let answer = work(&mut Hooks::open(&engine, &settings, None).unwrap()).unwrap();
        let dropped = std::mem::take(&mut self.machine.state().dropped);
        (!dropped.is_empty()).then(|| self.ledger.notes_are_lost());
        dropped.iter().for_each(|it| self.say(format!("  {who}'s note on {it} is dropped")));
        self.note_changes(MACHINE, None);
        answer
    }

    pub fn prompt(&mut self, who: Who, afresh: bool) {
        if !afresh {
            let told = self.hook(who, Sight::Nothing, |it| it.turn_ended().map(|()| it.warnings()));
            self.hear(who, told);
            self.ledger.turn_ends(who);
        }
        let told =
            self.hook(who, Sight::Tree, |it| it.prompt(&[], afresh).and_then(|()| it.tell()));
        self.hear(who, told);
    }

    /// False if the call is denied.
    pub fn before_tool(&mut self, call: &Call) -> bool {
        let who = call.step.who;
        if call.step.op == Op::Read {
            return true;
        }
        let is_blind = call.step.op == Op::Cat || call.effects.doubt.is_some();
        let sight = if is_blind { Sight::Nothing } else { sight_of(call) };
        let (stopped, told) =
            self.hook(who, sight, |it| Ok((it.before_tool(&call.for_hook())?, it.warnings())));
        self.hear(who, told);
        match &stopped {
            None => return true,
            Some(Stopped::Conflicts { denied, .. }) => {
                for it in denied {
                    let (path, reason) =
                        (it.refusal.facts.path.as_deref().unwrap(), it.refusal.reason);
                    self.say(format!("  {who} is denied: {reason:?} {path}"));
                    self.show_change(who, path, it.diff.as_deref());
                }
            }
            Some(other) => self.say(format!("  {who} is denied: {other:?}")),
        }
        self.calls_ended(call);
        false
    }

    pub fn after_tool(&mut self, call: &Call) {
        let sight = if call.result.failed { Sight::Nothing } else { sight_of(call) };
        call.result.replaced.iter().for_each(|it| self.ledger.host_reports(it));
        let told = self.hook(call.step.who, sight, |hooks| {
            hooks.after_tool(&call.for_hook(), &call.result)?;
            hooks.tell()
        });
        self.hear(call.step.who, told);
        // Not every host reports the end of a batch.
        if call.step.pick.is_multiple_of(4) {
            self.calls_ended(call);
        }
    }

    fn calls_ended(&mut self, call: &Call) {
        let told = self.hook(call.step.who, Sight::Nothing, |hooks| {
            hooks.calls_ended(&[ToolCallId(call.id)])?;
            hooks.tell()
        });
        self.hear(call.step.who, told);
    }

    fn hear(&mut self, who: Who, told: Told) {
        for warning in told.warnings {
            self.say(format!("  the user is warned: {warning:?}"));
            self.ledger.tell(PERSON, Message::Warning(who));
        }
        for report in told.reports {
            match report {
                Report::Lost(loss) => {
                    let (file, too) =
                        (file_of(&loss.path), if loss.is_for_user { " and the user" } else { "" });
                    self.say(format!(
                        "  {who}{too} told: {} dropped {}'s {:?} of {}, {:?}",
                        loss.by, loss.author, loss.lines, loss.path, loss.fate
                    ));
                    self.memory(who).hear_of_change(file, None);
                    if loss.fate == Fate::MergedBack {
                        self.outcome.counted.push("notices of work put back");
                        continue;
                    }
                    self.ledger.tell(who, Message::Loss(file));
                    loss.is_for_user.then(|| self.ledger.tell(PERSON, Message::Loss(file)));
                }
                Report::Changed { path, diff: None, is_layout: true, .. } => {
                    self.say(format!("  {who} told: {path} changed in layout only"))
                }
                Report::Changed { path, diff, .. } => self.show_change(who, &path, diff.as_deref()),
                Report::KeptInWrite { path, diff, is_layout, .. } => {
                    self.show_change(who, &path, diff.as_deref().filter(|_| !is_layout))
                }
                other => self.say(format!("  {who} told: {other:?}")),
            }
        }
    }

    fn show_change(&mut self, who: Who, path: &str, diff: Option<&str>) {
        self.say(format!("  {who} told: {path} {}", diff.map_or("changed".into(), text::shown)));
        self.memory(who).hear_of_change(file_of(path), diff);
        let side = |sign| {
            let lines = diff.unwrap_or_default().lines().filter_map(|it| it.strip_prefix(sign));
            lines.collect::<Vec<_>>().join("\n")
        };
        let (removed, added) = (side('-'), side('+'));
        for work in text::work(&removed).difference(&text::work(&added)) {
            self.ledger.tell(who, Message::Diff(work.to_string()));
        }
    }
}

fn sight_of(call: &Call) -> Sight {
    if call.is_command() { Sight::Tree } else { Sight::File(call.step.file) }
}
