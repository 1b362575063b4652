//! A server's life, from binding its port to the signal that stops it.

use std::{io, net::SocketAddr, sync::Arc};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpSocket, UnixStream};
use tokio::time::{Instant, timeout_at};

use super::{Event, Origins, Service, bounds, connections::Connections};
use crate::api::{Refusal, Result};

/// Serves until SIGTERM or SIGINT.
pub fn serve(listen: SocketAddr, origins: Origins, service: &Arc<impl Service>) -> Result<()> {
    allow_open_files();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(bounds::THREADS)
        .build()
        .map_err(|error| Refusal::io("start the server", error))?;
    let served = runtime.block_on(run(listen, origins, service));
    runtime.shutdown_timeout(bounds::LAST_WORDS);
    served
}

async fn run(listen: SocketAddr, origins: Origins, service: &Arc<impl Service>) -> Result<()> {
    let cannot_listen = |error| Refusal::io(format!("listen on {listen}"), error);
    let mut signals = stop_signals().map_err(|error| Refusal::io("catch signals", error))?;
    let listener = bind(listen).map_err(cannot_listen)?;
    service.observe(Event::Listening(listener.local_addr().map_err(cannot_listen)?));

    let connections = Connections::new(service, origins);
    let stop = async {
        _ = signals.read_u8().await;
        service.observe(Event::Stopping);
        let deadline = Instant::now() + bounds::STOP_WAIT;
        _ = timeout_at(deadline, service.stop()).await;
        deadline
    };
    // The port stays open while calls finish, so that a load balancer sees a 503 and not a crash.
    let deadline = tokio::select! {
        deadline = stop => deadline,
        never = connections.accept(listener) => match never {},
    };
    _ = timeout_at(deadline, connections.close()).await;
    service.observe(Event::Stopped);
    Ok(())
}

/// With the usual backlog of 128, some of a burst of clients would wait a second to connect.
fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(bounds::CONNECTIONS as u32)
}

/// Gets a byte for each signal. tokio's own handling would cost the stdio server a socket too.
fn stop_signals() -> io::Result<UnixStream> {
    let (signals, sender) = std::os::unix::net::UnixStream::pair()?;
    for signal in [SIGTERM, SIGINT] {
        signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
    }
    signals.set_nonblocking(true)?;
    UnixStream::from_std(signals)
}

/// Under the usual soft limit of 1,024, connections alone could leave a write no file to open.
fn allow_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(bounds::OPEN_FILES, |most| most.min(bounds::OPEN_FILES));
    if current.is_some_and(|current| current < wanted) {
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}
