//! TLS by rustls, with libpq's meanings of `sslmode`.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use sha2::{Digest, Sha256, Sha384, Sha512};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

use super::address::{Address, SYSTEM_ROOTS, SslMode};
use super::error::{PgError, PgResult};

pub struct Handshake {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
}

impl Handshake {
    pub fn with(address: &Address) -> PgResult<Self> {
        let name = ServerName::try_from(address.host.clone());
        let name = name.map_err(|_| PgError::rejected("that is no host name"))?;
        #[allow(deprecated, reason = "the post-quantum provider takes minutes to build")]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier {
            trusted: trusted(address)?,
            checks_name: address.ssl_mode == SslMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let failed = |error: rustls::Error| PgError::rejected(format!("TLS failed: {error}"));
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(failed)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match &address.client_certificate {
            None => builder.with_no_client_auth(),
            Some((chain, key)) => {
                // The parser's own error can quote a line of the key.
                let key = PrivateKeyDer::from_pem_file(key)
                    .map_err(|_| unreadable(key, "it must be an unencrypted key in PEM"))?;
                builder.with_client_auth_cert(certificates(chain)?, key).map_err(failed)?
            }
        };
        Ok(Self { config: config.into(), name })
    }
}

fn unreadable(path: &Path, cause: impl Display) -> PgError {
    PgError::rejected(format!("cannot read {}: {cause}", path.display()))
}

fn certificates(path: &Path) -> PgResult<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(path).map_err(|error| unreadable(path, error))?;
    let all = all.collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty());
    all.ok_or_else(|| unreadable(path, "it must hold certificates in PEM"))
}

/// `None` if any certificate will do.
fn trusted(address: &Address) -> PgResult<Option<Trusted>> {
    let system = || rustls_native_certs::load_native_certs().certs;
    let listed = match (address.ssl_mode, &address.root_certificates) {
        (SslMode::Disable | SslMode::Prefer, _) | (SslMode::Require, None) => return Ok(None),
        (_, Some(path)) if path == Path::new(SYSTEM_ROOTS) => system(),
        (_, Some(path)) => certificates(path)?,
        (SslMode::VerifyFull, None) => system(),
        (SslMode::VerifyCa, None) => return Err(PgError::rejected("verify-ca needs sslrootcert")),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(listed.iter().cloned());
    Ok(Some(Trusted { roots, listed }))
}

#[derive(Debug)]
struct Trusted {
    roots: RootCertStore,
    listed: Vec<CertificateDer<'static>>,
}

#[derive(Debug)]
struct Verifier {
    trusted: Option<Trusted>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(Trusted { roots, listed }) = &self.trusted {
            let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)
            {
                // A self-signed certificate is its own authority. libpq accepts that, and rustls
                // objects to it after it has checked the dates.
                Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                    if listed.contains(certificate) => {}
                verdict => verdict?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl TlsConnect<TcpStream> for Handshake {
    type Stream = Encrypted;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Encrypted>> + Send>>;

    fn connect(self, stream: TcpStream) -> Self::Future {
        let connecting = tokio_rustls::TlsConnector::from(self.config).connect(self.name, stream);
        Box::pin(async { connecting.await.map(Encrypted) })
    }
}

pub struct Encrypted(tokio_rustls::client::TlsStream<TcpStream>);

impl TlsStream for Encrypted {
    fn channel_binding(&self) -> ChannelBinding {
        let certificate = self.0.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let hash = certificate.and_then(|it| end_point_hash(it));
        hash.map_or_else(ChannelBinding::none, ChannelBinding::tls_server_end_point)
    }
}

/// RFC 5929: the certificate, hashed as its own signature was.
fn end_point_hash(certificate: &[u8]) -> Option<Vec<u8>> {
    const RSA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01";
    const ECDSA: &[u8] = b"\x2a\x86\x48\xce\x3d\x04\x03";
    let (fields, _) = der_value(certificate)?;
    let (_signed_part, rest) = der_value(fields)?;
    let (algorithm, _) = der_value(der_value(rest)?.0)?;
    match algorithm.split_last()? {
        (11, RSA) | (2, ECDSA) => Some(Sha256::digest(certificate).to_vec()),
        (12, RSA) | (3, ECDSA) => Some(Sha384::digest(certificate).to_vec()),
        (13, RSA) | (4, ECDSA) => Some(Sha512::digest(certificate).to_vec()),
        _ => None,
    }
}

/// The contents of the first DER value, and what follows it.
fn der_value(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match bytes {
        [_, length @ ..=0x7f, rest @ ..] => rest.split_at_checked((*length).into()),
        [_, 0x81, length, rest @ ..] => rest.split_at_checked((*length).into()),
        [_, 0x82, high, low, rest @ ..] => {
            rest.split_at_checked(u16::from_be_bytes([*high, *low]).into())
        }
        _ => None,
    }
}

impl AsyncRead for Encrypted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Encrypted {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
