//! An agent's call: what it types, what a hook can tell from that, and what it really does.

use hooks::effects::{Effects, Lines, Source, Write};
use hooks::handler::{ToolCall, ToolResult};
use shipped::ToolCallId;

use super::git::Git;
use super::machine::Machine;
use super::memory::Memory;
use super::script::{Op, PATHS, Step};
use super::text::{self, Texts};

pub struct Call {
    pub step: Step,
    pub id: u64,
    pub typed: String,
    pub effects: Effects,
    pub result: ToolResult,
    /// The line of its copy that it removes, or that the new one follows.
    pub anchor: String,
    new: String,
    /// The whole text that it writes.
    draft: String,
    has_stashed: bool,
}

impl Op {
    pub fn needs_copy(self) -> bool {
        use Op::*;
        matches!(self, Edit | Remove | Write | HereDocument | Sed | ScriptFromCopy { .. })
    }

    pub fn is_shell(self) -> bool {
        !matches!(self, Op::Read | Op::Edit | Op::Remove | Op::Write)
    }

    pub fn discards(self) -> bool {
        matches!(self, Op::Checkout | Op::Stash | Op::StashAround)
    }
}

impl Call {
    pub fn new(step: Step, id: u64, copy: &str, new: String, machine: &Machine) -> Self {
        let anchor = text::picked(copy, step.pick).unwrap_or_default().into();
        let is_ended = step.op != Op::Write || !step.pick.is_multiple_of(7);
        let draft = text::ended_if(is_ended, &text::with_at(copy, step.pick, &new));
        let (typed, effects, result) = Default::default();
        let mut call =
            Self { step, id, typed, effects, result, anchor, new, draft, has_stashed: false };
        call.typed = call.command(copy);
        call.effects = call.analyse(copy, machine);
        call
    }

    /// It may write any file.
    pub fn is_command(&self) -> bool {
        self.step.op.is_shell() && self.step.op != Op::Cat
    }

    pub fn for_hook(&self) -> ToolCall<'_> {
        ToolCall {
            call_id: ToolCallId(self.id),
            delivery: self.id,
            is_shell: self.step.op.is_shell(),
            may_go_unreported: false,
            is_consented: false,
            text: &self.typed,
            effects: &self.effects,
        }
    }

    fn edit(&self, copy: &str) -> (String, String) {
        let Self { anchor, new, .. } = self;
        match self.step.op {
            Op::Edit => (anchor.clone(), format!("{anchor}\n{new}")),
            _ if copy.ends_with(anchor) => (format!("\n{anchor}"), String::new()),
            _ => (format!("{anchor}\n"), String::new()),
        }
    }

    fn command(&self, copy: &str) -> String {
        let (Self { id, new, draft, .. }, path) = (self, PATHS[self.step.file]);
        match self.step.op {
            Op::Read => String::new(),
            Op::Cat => format!("cat {path}"),
            Op::Edit | Op::Remove => <[String; 2]>::from(self.edit(copy)).join("\n"),
            Op::Write => draft.clone(),
            Op::HereDocument => format!("cat > {path} <<'EOF'\n{draft}EOF"),
            Op::Append => format!("echo {new} >> {path}"),
            Op::Sed => format!("sed -i '/{}/a {new}' {path}", text::tag(&self.anchor)),
            Op::ScriptFromCopy { is_named: true } => {
                format!("python3 - <<'EOF'\nopen('{path}', 'w').write({draft:?})\nEOF")
            }
            Op::ScriptFromStart { is_named: true } => format!("python3 add.py {path} {new}"),
            Op::ScriptFromCopy { .. } | Op::ScriptFromStart { .. } => format!("python3 job{id}.py"),
            Op::Test => "make test".into(),
            Op::Format => "make format".into(),
            Op::Checkout => format!("git checkout -- {path}"),
            Op::Stash => "git stash".into(),
            Op::Pop => "git stash pop".into(),
            Op::StashAround => "git stash && make test; git stash pop".into(),
            Op::Commit => "git commit -am work".into(),
            op => unreachable!("{op:?} is no call"),
        }
    }

    /// What the analysis of a host's payload gives for such a call.
    fn analyse(&self, copy: &str, machine: &Machine) -> Effects {
        let (op, path, mut effects) = (self.step.op, PATHS[self.step.file], Effects::default());
        let mut write = |write| effects.writes.push((path.into(), write));
        match op {
            Op::Read | Op::Cat => effects.reads.push((path.into(), Lines::ALL)),
            Op::Edit | Op::Remove => write(Write::Edits(vec![self.edit(copy)])),
            Op::Write | Op::HereDocument => write(Write::Text(self.draft.clone())),
            Op::Append | Op::Sed => write(Write::Edits(Vec::new())),
            _ => effects.opaque = true,
        }
        if op.discards() {
            let source = if op == Op::Checkout { Source::Index } else { Source::Head };
            let lost = machine.modified().map_err(|fault| effects.doubt = Some(fault));
            let lost = lost.into_iter().flatten().filter(|it| op != Op::Checkout || *it == path);
            effects.writes.extend(lost.map(|it| (it.into(), Write::Discard(source))));
        }
        (effects.checks_out, effects.checks_in) =
            (op.discards() || op == Op::Pop, op == Op::Commit);
        let words = self.typed.split(' ').take(1 + usize::from(effects.opaque));
        let gist = words.filter(|word| *word != "-").collect::<Vec<_>>().join(" ");
        effects.gist = op.is_shell().then_some(gist);
        effects
    }

    /// A host refuses an edit whose old text is not in the file.
    pub fn applies(&self, files: &Texts) -> bool {
        let text = &files[self.step.file];
        let Some((_, Write::Edits(edits))) = self.effects.writes.first() else { return true };
        edits.iter().all(|(old, _)| text.contains(old) && text.lines().any(|it| it == self.anchor))
    }

    /// What it does as soon as its first hook has let it run.
    pub fn start(&mut self, files: &mut Texts, git: &mut Git) {
        match self.step.op {
            Op::ScriptFromStart { .. } => {
                self.draft = text::with_at(&files[self.step.file], self.step.pick, &self.new)
            }
            Op::StashAround => self.has_stashed = git.stash(files),
            _ => {}
        }
    }

    pub fn finish(&mut self, files: &mut Texts, git: &mut Git) {
        let (Step { op, file, .. }, old) = (self.step, files[self.step.file].clone());
        self.result.failed = !self.applies(files);
        match (op, self.effects.writes.first()) {
            _ if self.result.failed => return,
            (Op::Read | Op::Cat, _) => return self.result.output = old,
            (Op::Edit | Op::Remove, Some((_, Write::Edits(edits)))) => {
                files[file] = old.replace(&edits[0].0, &edits[0].1)
            }
            (Op::Append, _) => files[file] = text::with_last(&old, &self.new),
            (Op::Sed, _) => files[file] = text::with_after(&old, &self.anchor, &self.new),
            (Op::Format, _) => files[file] = text::formatted(&old),
            (Op::Checkout, _) => files[file].clone_from(&git.head()[file]),
            (Op::Stash, _) => _ = git.stash(files),
            (Op::Pop | Op::StashAround, _) if op == Op::Pop || self.has_stashed => git.pop(files),
            (Op::Commit, _) => git.commit(files),
            (Op::Test | Op::StashAround, _) => {}
            _ => files[file].clone_from(&self.draft),
        }
        self.result.replaced = (!op.is_shell()).then_some(old);
        // After the fact, git cannot be asked what it was going to discard.
        self.effects.writes.retain(|_| !op.discards());
    }

    /// What the agent makes of its own call.
    pub fn teach(&self, memory: &mut Memory) {
        let (Self { anchor, new, .. }, file) = (self, self.step.file);
        memory.seen.insert(new.clone());
        match self.step.op {
            _ if self.result.failed => memory.copies[file] = None,
            Op::Read | Op::Cat => memory.learn(file, self.result.output.clone()),
            Op::Edit | Op::Sed => memory.revise(file, |it| text::with_after(it, anchor, new)),
            Op::Remove => memory.revise(file, |it| text::without(it, anchor)),
            Op::Append => memory.revise(file, |it| text::with_last(it, new)),
            Op::Write | Op::HereDocument | Op::ScriptFromCopy { .. } => {
                memory.learn(file, self.draft.clone())
            }
            Op::ScriptFromStart { .. } | Op::Checkout => memory.copies[file] = None,
            Op::Stash | Op::Pop | Op::StashAround => memory.copies = Default::default(),
            _ => {}
        }
    }
}
