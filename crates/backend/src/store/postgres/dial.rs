//! Opening a socket to the server, and logging in.

use std::future::poll_fn;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode as Wanted;
use tokio_postgres::tls::TlsConnect;
use tokio_postgres::{AsyncMessage, Client, Config, NoTls};

use super::address::{Address, SslMode};
use super::error::{PgError, PgResult};
use super::tls::{self, Handshake};
use super::{background, password_file};

/// The driver tells these faults from others by their words alone.
const NO_PASSWORD: &str = "password missing";
const NO_TLS: &str = "server does not support TLS";

const UNVERIFIED: &str = "Its certificate must be for that host name, and its authority known or in \
    sslrootcert. sslmode=require encrypts without this proof";
const UNENCRYPTED: &str = "On a network that you trust, set sslmode=prefer";

pub enum News {
    Notified,
    Closed,
}

/// It is called on the background thread, and must not block.
pub type NotifyCallback = Arc<dyn Fn(News) + Send + Sync>;

/// A client, and the task that owns its socket.
pub type Line = (Client, AbortHandle);

pub fn dial(address: &Address, on_news: Option<NotifyCallback>) -> PgResult<Line> {
    let on_file = password_file::password_for(address);
    // Otherwise a clone of a stranger's repository would send them what agents do in it.
    if address.is_stranger && address.is_remote() && on_file.is_none() {
        return Err(PgError::Rejected(password_file::why_untrusted(address)));
    }
    let mut config = Config::new();
    config.user(&address.user).dbname(&address.database).application_name(&address.application);
    config.channel_binding(address.channel_binding).ssl_mode(Wanted::Disable);
    if let Some(password) = address.password.clone().or(on_file) {
        config.password(password);
    }
    if let Some(options) = &address.options {
        config.options(options);
    }
    let has_tls = address.socket().is_none() && address.ssl_mode != SslMode::Disable;
    let handshake = has_tls.then(|| tls::handshake(address)).transpose()?;
    let mut dialling =
        background::runtime()?.spawn(open(address.clone(), config, handshake, on_news));
    let dialled = background::wait(address.connect_wait, &mut dialling);
    dialling.abort();
    match dialled.ok_or(PgError::Silent)?.map_err(|_| PgError::rejected("the driver failed"))? {
        Err(PgError::Rejected(cause)) if cause == NO_PASSWORD => {
            Err(PgError::Rejected(password_file::why_none(address)))
        }
        Err(PgError::Tls(cause)) if address.is_remote() && cause.contains("certificate") => {
            Err(PgError::Tls(format!("{cause}. {UNVERIFIED}")))
        }
        Err(PgError::Rejected(cause)) if address.is_remote() && cause == NO_TLS => {
            Err(PgError::Rejected(format!("{cause}. {UNENCRYPTED}")))
        }
        line => line,
    }
}

async fn open(
    address: Address,
    plain: Config,
    handshake: Option<Handshake>,
    on_news: Option<NotifyCallback>,
) -> PgResult<Line> {
    if let Some(socket) = address.socket() {
        return log_in(&plain, UnixStream::connect(socket).await?, NoTls, on_news).await;
    }
    let connect = async || {
        let stream = TcpStream::connect((address.host.as_str(), address.port)).await?;
        stream.set_nodelay(true).map(|()| stream)
    };
    let Some(handshake) = handshake else {
        return log_in(&plain, connect().await?, NoTls, on_news).await;
    };
    let (mut encrypted, is_optional) = (plain.clone(), address.ssl_mode == SslMode::Prefer);
    encrypted.ssl_mode(if is_optional { Wanted::Prefer } else { Wanted::Require });
    match log_in(&encrypted, connect().await?, handshake, on_news.clone()).await {
        // As in libpq, `prefer` does without if the handshake fails.
        Err(PgError::Tls(cause)) if is_optional => {
            log_in(&plain, connect().await?, NoTls, on_news).await.map_err(|_| PgError::Tls(cause))
        }
        // So it does if the server's rules have no entry for TLS.
        Err(PgError::Rejected(cause)) if is_optional && cause.contains("pg_hba.conf") => {
            log_in(&plain, connect().await?, NoTls, on_news)
                .await
                .map_err(|_| PgError::Rejected(cause))
        }
        line => line,
    }
}

async fn log_in<S, T>(
    config: &Config,
    stream: S,
    tls: T,
    on_news: Option<NotifyCallback>,
) -> PgResult<Line>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    T: TlsConnect<S, Stream: Send + 'static>,
{
    let (client, mut connection) = config.connect_raw(stream, tls).await?;
    let task = tokio::spawn(async move {
        let tell = |news| _ = on_news.as_ref().map(|on_news| on_news(news));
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
