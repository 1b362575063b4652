//! The process's one lasting connection. It holds the locks that show its agents to be running,
//! and listens for notifications. A thread of its own replaces it when it breaks.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use engine::api::Waker;
use engine::lock;
use protocol::SessionId;

use super::Address;
use super::connection::Connection;
use super::database::Database;
use super::dial::{News, NotifyCallback};
use super::error::{PgError, PgResult};
use super::layout::Space;
use super::member::Member;

/// How often the connection is tried, since a partition closes nothing.
const CHECK_EVERY: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

type Sleepers = Arc<Mutex<Vec<Weak<Waker>>>>;

pub struct PresenceConnection {
    pub database: Arc<Database>,
    /// Apart from the post, which stays locked while the server is waited for.
    pub sessions: Mutex<Vec<SessionId>>,
    sleepers: Sleepers,
    /// Wakes the keeper, once there is one.
    alarm: Mutex<Option<SyncSender<()>>>,
    post: Mutex<Post>,
}

#[derive(Default)]
struct Post {
    connection: Option<Arc<Connection>>,
    members: Vec<Member>,
    is_listening: bool,
}

impl PresenceConnection {
    pub fn of(address: &Address, workspace: &str) -> Arc<Self> {
        static ALL: Mutex<Vec<Weak<PresenceConnection>>> = Mutex::new(Vec::new());
        let (mut all, space) = (lock(&ALL), Space::new(workspace));
        all.retain(|it| it.strong_count() > 0);
        let fits = |it: &Arc<Self>| it.database.address == *address && it.database.space == space;
        all.iter().filter_map(Weak::upgrade).find(fits).unwrap_or_else(|| {
            let new = Arc::new(Self {
                database: Database::new(address.clone(), space),
                sessions: Mutex::default(),
                sleepers: Sleepers::default(),
                alarm: Mutex::default(),
                post: Mutex::default(),
            });
            all.push(Arc::downgrade(&new));
            new
        })
    }

    /// False if the member's name is taken.
    pub fn admit(self: &Arc<Self>, mut member: Member) -> PgResult<bool> {
        let mut post = lock(&self.post);
        // A session is granted its own locks again, so the server cannot tell us this.
        if post.members.iter().any(|other| other.excludes(&member)) {
            return Ok(false);
        }
        let mut join = |post: &mut Post| {
            let connection = self.connect(post)?;
            let is_free = member.take_name(&self.database.space, &connection)?;
            if is_free {
                member.sign_in(&self.database.space, &connection)?;
            }
            Ok(is_free)
        };
        let is_admitted = match join(&mut post) {
            Err(PgError::Away(_)) => join(&mut post),
            joined => joined,
        }?;
        if is_admitted {
            lock(&self.sessions).push(member.session);
            post.members.push(member);
        }
        Ok(is_admitted)
    }

    pub fn dismiss(&self, session: SessionId) {
        lock(&self.sessions).retain(|it| *it != session);
        let mut post = lock(&self.post);
        let leaving: Vec<_> = post.members.extract_if(.., |it| it.session == session).collect();
        if let Some(connection) = &post.connection {
            leaving.iter().for_each(|member| member.sign_out(&self.database.space, connection));
        }
    }

    /// Calls `wake` at each ring, until it is dropped. It never waits for the server: `wake` is
    /// also called once listening has begun, since a ring may have been missed until then.
    pub fn wake_on_notification(self: &Arc<Self>, wake: &Arc<Waker>) {
        let mut sleepers = lock(&self.sleepers);
        sleepers.retain(|it| it.strong_count() > 0);
        sleepers.push(Arc::downgrade(wake));
        drop(sleepers);
        if !self.post.try_lock().is_ok_and(|post| post.is_listening)
            && let Ok(alarm) = self.keeper()
        {
            _ = alarm.try_send(());
        }
    }

    fn keeper(self: &Arc<Self>) -> PgResult<SyncSender<()>> {
        let mut alarm = lock(&self.alarm);
        if let Some(alarm) = &*alarm {
            return Ok(alarm.clone());
        }
        let ((sender, alarms), presence_connection) = (mpsc::sync_channel(1), Arc::downgrade(self));
        thread::Builder::new().name("writefence-keep".into()).spawn(move || {
            let (mut pause, mut retry) = (CHECK_EVERY, FIRST_RETRY);
            while alarms.recv_timeout(pause) != Err(RecvTimeoutError::Disconnected) {
                let Some(is_kept) = presence_connection.upgrade().map(|it| it.keep().is_ok())
                else {
                    return;
                };
                if is_kept {
                    (pause, retry) = (CHECK_EVERY, FIRST_RETRY);
                } else {
                    // A failed try can itself sound the alarm, so the pause is not left to that.
                    thread::sleep(retry);
                    (pause, retry) = (Duration::ZERO, (retry * 2).min(LONGEST_RETRY));
                }
            }
        })?;
        Ok(alarm.insert(sender).clone())
    }

    /// The connection, or a new one on which all members have signed in again.
    fn connect(self: &Arc<Self>, post: &mut Post) -> PgResult<Arc<Connection>> {
        if let Some(connection) = post.connection.as_ref().filter(|it| it.check().is_ok()) {
            return Ok(connection.clone());
        }
        (post.connection, post.is_listening) = (None, false);
        let (sleepers, alarm) = (self.sleepers.clone(), self.keeper()?);
        let on_news: NotifyCallback = Arc::new(move |news| match news {
            News::Notified => wake_all(&sleepers),
            News::Closed => _ = alarm.try_send(()),
        });
        let connection = Connection::open(&self.database.address, Some(on_news))?;
        for member in &mut post.members {
            member.sign_in(&self.database.space, &connection)?;
            member.take_name(&self.database.space, &connection)?;
        }
        Ok(post.connection.insert(connection).clone())
    }

    fn keep(self: &Arc<Self>) -> PgResult<()> {
        let mut post = lock(&self.post);
        let has_sleepers = lock(&self.sleepers).iter().any(|it| it.strong_count() > 0);
        if post.members.is_empty() && !has_sleepers {
            *post = Post::default();
            return Ok(());
        }
        let (connection, space) = (self.connect(&mut post)?, &self.database.space);
        // The session that we lost may have outlived its connection, and kept the name so far.
        for member in post.members.iter_mut().filter(|member| member.lacks_name()) {
            member.take_name(space, &connection)?;
        }
        // Each ring costs the server a wake-up for every session that listens.
        let verb = if has_sleepers { "LISTEN" } else { "UNLISTEN" };
        connection.run(&format!("{verb} {}", space.channel()))?;
        if !std::mem::replace(&mut post.is_listening, has_sleepers) {
            wake_all(&self.sleepers);
        }
        Ok(())
    }
}

fn wake_all(sleepers: &Sleepers) {
    lock(sleepers).iter().filter_map(Weak::upgrade).for_each(|wake| wake());
}
