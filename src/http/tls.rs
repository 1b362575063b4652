//! The server's certificate.

use std::path::Path;
use std::sync::Arc;

use engine::api::{Refusal, Result};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

pub struct Tls(pub(super) TlsAcceptor);

impl Tls {
    /// The parser's own errors can quote a line of the key, so they are not passed on.
    pub fn load(chain: &Path, key: &Path) -> Result<Self> {
        let unfit = |file: &Path, what: &str| {
            Refusal::argument(format!("{} is no readable file with {what} in PEM.", file.display()))
        };
        let certificates =
            CertificateDer::pem_file_iter(chain).and_then(Result::<Vec<_>, _>::from_iter);
        let certificates = certificates.ok().filter(|it| !it.is_empty());
        let certificates = certificates.ok_or_else(|| unfit(chain, "certificates"))?;
        let key =
            PrivateKeyDer::from_pem_file(key).map_err(|_| unfit(key, "an unencrypted key"))?;
        #[allow(deprecated, reason = "the post-quantum provider takes minutes to build")]
        let provider = Arc::new(crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_no_client_auth().with_single_cert(certificates, key))
            .map_err(|error| {
                Refusal::argument(format!("The certificate and its key cannot be used: {error}."))
            })?;
        Ok(Self(Arc::new(config).into()))
    }
}
