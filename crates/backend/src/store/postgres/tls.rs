//! TLS by rustls, with libpq's meanings of `sslmode`.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use rustls::SignatureScheme;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore};
use tokio::net::TcpStream;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Address, SYSTEM_ROOTS, SslMode};
use super::error::{PgError, PgResult};

pub type Handshake = <MakeRustlsConnect as MakeTlsConnect<TcpStream>>::TlsConnect;

pub fn handshake(address: &Address) -> PgResult<Handshake> {
    let no_name = || PgError::rejected("that is no host name");
    ServerName::try_from(address.host.as_str()).map_err(|_| no_name())?;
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
    let mut connector = MakeRustlsConnect::new(config);
    MakeTlsConnect::<TcpStream>::make_tls_connect(&mut connector, &address.host)
        .map_err(|_| no_name())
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
