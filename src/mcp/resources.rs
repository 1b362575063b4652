//! Files as `file://` resources, with notifications when they change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use engine::api::{Cancel, Refusal, Result, Waker};
use engine::{Engine, limits, lock, ops};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{ListResourceTemplatesResult, ListResourcesResult, MetaObject};
use rmcp::model::{ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use rmcp::model::{ResourceUpdatedNotificationParam, SubscriptionFilter};
use rmcp::service::{Peer, SubscriptionContext};
use rmcp::{ErrorData, RoleServer};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::linked;

const PAGE: usize = 200;
/// Each has a thread and a file system watcher.
const MOST_SUBSCRIPTIONS: usize = 64;
const VIEW_KEY: &str = "writefence/view";
const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Resources {
    engine: Engine,
    root: PathBuf,
    closing: Cancel,
    slots: Arc<Semaphore>,
    /// Those of clients from before 2026-07-28, by URI.
    subscriptions: Mutex<HashMap<String, Following>>,
    /// rmcp acknowledges a listener before we follow its files. These show a change in between.
    acknowledged: Mutex<HashMap<String, StatDigest>>,
}

/// `None` for a file that is not there.
type StatDigest = Option<u64>;

/// Follows some files until it is dropped.
struct Following {
    cancel: Cancel,
    _link: Arc<Waker>,
    _slot: OwnedSemaphorePermit,
}

impl Drop for Following {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

fn uri_of(path: &Path) -> String {
    format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), RESERVED))
}

pub fn path_in_uri(uri: &str) -> Option<PathBuf> {
    Some(percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?.as_ref().into())
}

pub fn error_of(refusal: Refusal) -> ErrorData {
    let (message, data) = (refusal.to_string(), serde_json::to_value(&refusal).ok());
    if refusal.is_fault() {
        ErrorData::internal_error(message, data)
    } else {
        ErrorData::invalid_params(message, data)
    }
}

fn not_found(uri: &str) -> ErrorData {
    ErrorData::resource_not_found(
        "There is no such file in the workspace.",
        Some(serde_json::json!({ "uri": uri })),
    )
}

impl Resources {
    pub fn new(engine: Engine, root: &Path, closing: &Cancel) -> Self {
        let slots = Arc::new(Semaphore::new(MOST_SUBSCRIPTIONS));
        Self {
            engine,
            root: root.into(),
            closing: closing.clone(),
            slots,
            subscriptions: Mutex::default(),
            acknowledged: Mutex::default(),
        }
    }

    /// For another client. Its subscriptions are its own, but count towards the same limit.
    pub fn for_client(&self) -> Self {
        let slots = self.slots.clone();
        Self { slots, ..Self::new(self.engine.clone(), &self.root, &self.closing) }
    }

    fn path_of(&self, uri: &str) -> Result<PathBuf, ErrorData> {
        let path = path_in_uri(uri).and_then(|path| self.engine.resolve(&path).ok());
        path.map(PathBuf::from).ok_or_else(|| not_found(uri))
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(Engine) -> Result<T> + Send + 'static,
    ) -> Result<T, ErrorData> {
        let engine = self.engine.clone();
        let done = tokio::task::spawn_blocking(move || work(engine)).await;
        done.map_err(|panic| ErrorData::internal_error(panic.to_string(), None))?.map_err(error_of)
    }

    /// The files that some agent has used. Any other can be read through the template.
    pub async fn list(&self, cursor: Option<String>) -> Result<ListResourcesResult, ErrorData> {
        // Hosts list resources as they start, which is no reason to create a store.
        if !self.root.join(backend::local::STATE_FOLDER).exists() {
            return Ok(ListResourcesResult::default());
        }
        let files =
            self.blocking(move |engine| ops::known_files(&engine, cursor.as_deref(), PAGE)).await?;
        let existing = files.iter().filter(|it| it.exists);
        let resources =
            existing.map(|file| Resource::new(uri_of(&self.root.join(&file.path)), &file.path));
        let mut page = ListResourcesResult::with_all_items(resources.collect());
        page.next_cursor = files.get(PAGE - 1).map(|last| last.path.clone());
        Ok(page)
    }

    pub fn templates(&self) -> ListResourceTemplatesResult {
        let template = ResourceTemplate::new(format!("{}/{{+path}}", uri_of(&self.root)), "file");
        ListResourceTemplatesResult::with_all_items(vec![
            template.with_description("A file of the workspace."),
        ])
    }

    pub async fn read(&self, uri: String) -> Result<ReadResourceResult, ErrorData> {
        let path = self.path_of(&uri)?;
        let file = self.blocking(move |engine| ops::peek(&engine, &path)).await?;
        let contents = match (&file.content, file.bytes()) {
            (Some(text), _) => ResourceContents::text(text, uri),
            (None, Some(bytes)) => ResourceContents::blob(STANDARD.encode(bytes), uri),
            (None, None) => return Err(not_found(&uri)),
        };
        let mut meta = MetaObject::default();
        meta.insert(VIEW_KEY.into(), file.view.as_str().into());
        Ok(ReadResourceResult::new(vec![contents.with_meta(meta)]))
    }

    pub fn accepted(&self, requested: &SubscriptionFilter) -> SubscriptionFilter {
        let uris = requested.resource_subscriptions.iter().flatten().take(limits::ITEMS_PER_CALL);
        let uris: Vec<String> = uris.filter(|uri| self.path_of(uri).is_ok()).cloned().collect();
        for uri in &uris {
            lock(&self.acknowledged).entry(uri.clone()).or_insert_with(|| self.stat(uri));
        }
        let mut accepted = SubscriptionFilter::new();
        accepted.resource_subscriptions = Some(uris);
        accepted
    }

    fn stat(&self, uri: &str) -> StatDigest {
        self.engine
            .backend()
            .disk
            .stat(&self.engine.resolve(self.path_of(uri).ok()?.as_ref()).ok()?)
            .map(|it| it.digest)
    }

    pub async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let uris = context.accepted().resource_subscriptions.clone().unwrap_or_default();
        if uris.is_empty() {
            return Ok(());
        }
        let stats: Vec<_> = uris.iter().map(|uri| lock(&self.acknowledged).remove(uri)).collect();
        let (_following, mut changes) = self.follow(&uris).await?;
        for (uri, stat) in uris.iter().zip(stats) {
            if stat != Some(self.stat(uri)) {
                _ = context.sink().notify_resource_updated(uri.clone()).await;
            }
        }
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                changed = changes.recv() => match changed {
                    Some(index) => _ = context.sink().notify_resource_updated(uris[index].clone()).await,
                    None => return Ok(()),
                },
            }
        }
    }

    pub async fn subscribe(&self, uri: String, peer: Peer<RoleServer>) -> Result<(), ErrorData> {
        self.unsubscribe(&uri);
        let (following, mut changes) = self.follow(std::slice::from_ref(&uri)).await?;
        lock(&self.subscriptions).insert(uri.clone(), following);
        tokio::spawn(async move {
            while changes.recv().await.is_some() {
                _ = peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(&uri)).await;
            }
        });
        Ok(())
    }

    pub fn unsubscribe(&self, uri: &str) {
        lock(&self.subscriptions).remove(uri);
    }

    /// Returns once no change will be missed. The channel gives the index of each that changes.
    async fn follow(
        &self,
        uris: &[String],
    ) -> Result<(Following, mpsc::Receiver<usize>), ErrorData> {
        let paths: Vec<PathBuf> =
            uris.iter().map(|uri| self.path_of(uri)).collect::<Result<_, _>>()?;
        let full = |_| {
            error_of(Refusal::too_large(
                "One more subscription",
                MOST_SUBSCRIPTIONS,
                "subscriptions",
            ))
        };
        let slot = self.slots.clone().try_acquire_owned().map_err(full)?;
        let (cancel, link) = linked(&self.closing);
        let ((changed, changes), (started, start)) = (mpsc::channel(1), oneshot::channel());
        let (engine, stop) = (self.engine.clone(), cancel.clone());
        tokio::task::spawn_blocking(move || {
            ops::follow(
                &engine,
                &paths,
                &stop,
                || _ = started.send(()),
                |index| _ = changed.blocking_send(index),
            )
        });
        start
            .await
            .map_err(|_| ErrorData::internal_error("The files cannot be followed.", None))?;
        Ok((Following { cancel, _link: link, _slot: slot }, changes))
    }
}
