//! A server's life, from binding its port to the signal that stops it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use backend::os;
use engine::api::{Refusal, Result};
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::{Instant, timeout_at};

use super::connections::Connections;
use super::{Event, Origins, Service, Tls, bounds};

/// Serves until SIGTERM or SIGINT.
pub fn serve(
    listen: SocketAddr,
    origins: Origins,
    tls: Option<Tls>,
    service: &Arc<impl Service>,
) -> Result<()> {
    os::allow_open_files(bounds::OPEN_FILES);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(bounds::THREADS)
        .build()
        .map_err(|error| Refusal::io("start the server", error))?;
    let served = runtime.block_on(run(listen, origins, tls, service));
    runtime.shutdown_timeout(bounds::LAST_WORDS);
    served
}

async fn run(
    listen: SocketAddr,
    origins: Origins,
    tls: Option<Tls>,
    service: &Arc<impl Service>,
) -> Result<()> {
    let cannot_listen = |error| Refusal::io(format!("listen on {listen}"), error);
    let signal = os::stop_signal().map_err(|error| Refusal::io("catch signals", error))?;
    let listener = bind(listen).map_err(cannot_listen)?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    service.observe(Event::Listening(listener.local_addr().map_err(cannot_listen)?, scheme));

    let connections = Connections::new(service, origins, tls);
    let stop = async {
        signal.await;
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
