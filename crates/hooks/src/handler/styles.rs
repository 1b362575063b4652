//! Keeping a host's tool from changing bytes that its agent does not mean to touch.

use engine::api::{Base, Body, Change, Publish, Result};
use engine::{notices, ops};
use protocol::{Act, Content, View, as_bytes};

use super::judge::Judged;
use super::open_calls::Opened;
use super::targets::Targets;
use super::{Hooks, Report, Stopped, ToolCall, file};
use crate::effects::Write;

impl Hooks<'_> {
    /// Bytes that a tool could not read cannot be told from each other afterwards.
    pub(super) fn garbling(
        &self,
        call: &ToolCall<'_>,
        targets: &Targets,
        judged: &Judged,
    ) -> Option<Stopped> {
        let garbles = |write: &Write| match write {
            Write::Edits(_) => !call.is_shell && self.context.settings.host.garbles_bytes,
            Write::Text(text) => text.contains(char::REPLACEMENT_CHARACTER),
            _ => false,
        };
        let mut cases =
            judged.passed.iter().map(|(case, _)| case).filter(|it| it.has_foreign_bytes);
        let case = cases
            .find(|case| targets.files.iter().any(|it| it.key == case.key && garbles(&it.write)))?;
        let stopped =
            Stopped::Garbles { path: case.key.path.to_string(), is_text: !case.is_unreadable };
        (!call.is_consented).then_some(stopped)
    }

    /// It is an ordinary write from the tool's own version, so it yields to any later one.
    pub(super) fn restore_style(&mut self, opened: &Opened, typed: &str) -> Result<()> {
        let (key, written) = (&opened.key, opened.write.base.next());
        let found = self.context.snapshot(|txn| {
            txn.load_path(key)?;
            let artifact = txn.state().artifact(key);
            if artifact.version != written || artifact.author != self.context.me {
                return Ok(None);
            }
            let [old, new] = [opened.write.base, written].map(|it| txn.history().bytes_of(key, it));
            let (old, new) = (old?.flatten(), new?.flatten());
            let texts = as_bytes(&old).zip(as_bytes(&new));
            let restyled = texts.and_then(|(old, new)| merge::restyled(old, new, typed));
            let hash = artifact.content.short_hash();
            Ok(restyled.map(|bytes| (bytes, hash, txn.views_mut().of(key).clone())))
        })?;
        let Some((bytes, hash, before)) = found else { return Ok(()) };
        let restyled_hash = Content::of(Some(&bytes)).short_hash();
        let change = Change {
            base: Base::Version(written.0),
            ..Change::new(&*key.path, Body::Bytes(bytes))
        };
        let note = Some("line ends and encoding put back".into());
        let write = Publish { note, computed: true, ..Publish::new([change]) };
        if ops::write(&self.context.engine, write).is_err() {
            return Ok(());
        }
        // A whole text may have been meant to convert the file.
        if opened.act == Act::Rewrite && self.activity.progress.warned.insert(key.id()) {
            let detail = format!(
                "{} has kept its own line ends and encoding. To convert it, use a command.",
                key.path
            );
            self.told.reports.push(Report::Notice(notices::notice("restyled", Some(key), detail)));
        }
        // The agent knows no more and no less than after its tool.
        self.context.snapshot(|txn| {
            txn.load_path(key)?;
            let (version, seen) =
                (file::version(txn, key).min(written.next()), txn.views_mut().of(key));
            let moved = |view| View { version, hash: restyled_hash, ..view };
            *seen = before.clone();
            seen.last = seen.last.map(|view| if view.hash == hash { moved(view) } else { view });
            Ok(())
        })
    }
}
