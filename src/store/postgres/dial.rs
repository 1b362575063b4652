//! Opening a socket to the server, and logging in.

use std::{future::poll_fn, sync::Arc};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode as Wanted;
use tokio_postgres::{AsyncMessage, Client, Config, NoTls, tls::TlsConnect};

use super::address::{Address, SslMode};
use super::fault::{Fault, Outcome};
use super::{background, password_file, tls::Handshake};

/// The driver tells this fault from others by its words alone.
const NO_PASSWORD: &str = "password missing";

pub enum News {
    Notified,
    Closed,
}

/// It is called on the background thread, and must not block.
pub type Ear = Arc<dyn Fn(News) + Send + Sync>;

/// A client, and the task that owns its socket.
pub type Line = (Client, AbortHandle);

pub fn dial(address: &Address, ear: Option<Ear>) -> Outcome<Line> {
    let mut config = Config::new();
    config.user(&address.user).dbname(&address.database).application_name(&address.application);
    config.channel_binding(address.channel_binding).ssl_mode(Wanted::Disable);
    if let Some(password) =
        address.password.clone().or_else(|| password_file::password_for(address))
    {
        config.password(password);
    }
    if let Some(options) = &address.options {
        config.options(options);
    }
    let has_tls = address.socket().is_none() && address.ssl_mode != SslMode::Disable;
    let handshake = has_tls.then(|| Handshake::with(address)).transpose()?;
    let mut dialling = background::runtime()?.spawn(open(address.clone(), config, handshake, ear));
    let dialled = background::wait(address.connect_wait, &mut dialling);
    dialling.abort();
    match dialled.ok_or(Fault::Silent)?.map_err(|_| Fault::rejected("the driver failed"))? {
        Err(Fault::Rejected(cause)) if cause == NO_PASSWORD => {
            Err(Fault::Rejected(password_file::why_none(address)))
        }
        line => line,
    }
}

async fn open(
    address: Address,
    plain: Config,
    handshake: Option<Handshake>,
    ear: Option<Ear>,
) -> Outcome<Line> {
    if let Some(socket) = address.socket() {
        return log_in(&plain, UnixStream::connect(socket).await?, NoTls, ear).await;
    }
    let connect = async || {
        let stream = TcpStream::connect((address.host.as_str(), address.port)).await?;
        stream.set_nodelay(true).map(|()| stream)
    };
    let Some(handshake) = handshake else {
        return log_in(&plain, connect().await?, NoTls, ear).await;
    };
    let (mut encrypted, is_optional) = (plain.clone(), address.ssl_mode == SslMode::Prefer);
    encrypted.ssl_mode(if is_optional { Wanted::Prefer } else { Wanted::Require });
    match log_in(&encrypted, connect().await?, handshake, ear.clone()).await {
        // As in libpq, `prefer` does without if the handshake fails.
        Err(Fault::Tls(cause)) if is_optional => {
            log_in(&plain, connect().await?, NoTls, ear).await.map_err(|_| Fault::Tls(cause))
        }
        line => line,
    }
}

async fn log_in<S, T>(config: &Config, stream: S, tls: T, ear: Option<Ear>) -> Outcome<Line>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    T: TlsConnect<S, Stream: Send + 'static>,
{
    let (client, mut connection) = config.connect_raw(stream, tls).await?;
    let task = tokio::spawn(async move {
        let tell = |news| _ = ear.as_ref().map(|ear| ear(news));
        while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
            if matches!(message, AsyncMessage::Notification(_)) {
                tell(News::Notified);
            }
        }
        drop(connection);
        tell(News::Closed);
    });
    Ok((client, task.abort_handle()))
}
