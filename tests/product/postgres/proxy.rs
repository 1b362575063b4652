//! A TCP proxy before a test's database, which can hold up a request and cut its connection.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use memchr::memmem;

use crate::support::{Database, PATIENCE};

/// Words by which the store's requests are known.
pub const COMMIT: &str = "COMMIT AND CHAIN";
pub const LOCK: &str = "pg_advisory_lock(";
pub const SNAPSHOT: &str = "REPEATABLE READ";

const CHUNK_BYTES: usize = 1 << 16;

pub struct Proxy {
    pub port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    is_closed: AtomicBool,
    trap: Mutex<Option<(&'static str, Sender<Caught>)>>,
    links: Mutex<Vec<Weak<Link>>>,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    /// No more answers get through, and the one to a commit ends the link.
    is_doomed: AtomicBool,
}

/// A request on its way, which goes on when this is dropped.
pub struct Caught {
    link: Arc<Link>,
    bytes: Vec<u8>,
    _hold: Sender<()>,
}

impl Proxy {
    pub fn before(database: &Database) -> Self {
        let (listener, state) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<State>::default());
        let proxy = Self { port: listener.local_addr().unwrap().port(), state: state.clone() };
        let port = database.port;
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !state.is_closed.load(SeqCst)) {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                _ = (client.set_nodelay(true), server.set_nodelay(true));
                let link = Arc::new(Link { client, server, is_doomed: false.into() });
                state.links.lock().unwrap().push(Arc::downgrade(&link));
                let (state, back) = (state.clone(), link.clone());
                thread::spawn(move || state.carry_requests(&link));
                thread::spawn(move || back.carry_answers());
            }
        });
        proxy
    }

    /// Catches the next request that has these words.
    pub fn trap(&self, words: &'static str) -> Receiver<Caught> {
        let (sender, caught) = mpsc::channel();
        *self.state.trap.lock().unwrap() = Some((words, sender));
        caught
    }

    #[track_caller]
    pub fn catch(&self, words: &'static str, cause: impl FnOnce()) -> Caught {
        let trap = self.trap(words);
        cause();
        trap.recv_timeout(PATIENCE).expect("the request never came")
    }

    pub fn cut_all(&self) {
        let links = std::mem::take(&mut *self.state.links.lock().unwrap());
        links.iter().filter_map(Weak::upgrade).for_each(|link| link.cut());
    }

    /// While it is closed, it hangs up on new connections.
    pub fn set_closed(&self, is_closed: bool) {
        self.state.is_closed.store(is_closed, SeqCst);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.set_closed(true);
    }
}

impl State {
    fn carry_requests(&self, link: &Arc<Link>) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while let Ok(length @ 1..) = (&link.client).read(&mut chunk) {
            let (bytes, (hold, released)) = (chunk[..length].to_vec(), mpsc::channel());
            let trap = self.trap.lock().unwrap().take_if(|(words, _)| has(&bytes, words));
            let request = Caught { link: link.clone(), bytes, _hold: hold };
            match trap {
                Some((_, catcher)) => drop(catcher.send(request)),
                None => drop(request),
            }
            _ = released.recv();
        }
        _ = link.server.shutdown(Shutdown::Write);
    }
}

fn has(bytes: &[u8], words: &str) -> bool {
    memmem::find(bytes, words.as_bytes()).is_some()
}

impl Link {
    fn carry_answers(&self) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while let Ok(length @ 1..) = (&self.server).read(&mut chunk) {
            match self.is_doomed.load(SeqCst) {
                false => _ = (&self.client).write_all(&chunk[..length]),
                true if has(&chunk[..length], "COMMIT") => break,
                true => {}
            }
        }
        self.cut();
    }

    fn cut(&self) {
        _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }
}

impl Caught {
    /// The server never gets it.
    pub fn lose(self) {
        self.link.cut();
    }

    /// The server carries out this commit, and the client never hears of that.
    pub fn lose_answer(self) {
        self.link.is_doomed.store(true, SeqCst);
    }

    /// The client sees its connection end. The server does not, and may yet get the request.
    pub fn strand(&self) {
        _ = self.link.client.shutdown(Shutdown::Both);
    }
}

impl Drop for Caught {
    fn drop(&mut self) {
        _ = (&self.link.server).write_all(&self.bytes);
    }
}
