//! The server's certificate, and the handshake.

use std::{fmt::Display, fs, io, path::Path, sync::Arc};

use pgwire::api::auth::sasl::scram::ScramServerAuth;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs::default_provider,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::{SetupError, wire::Wire};

pub struct Tls {
    acceptor: TlsAcceptor,
    /// SCRAM that a client can bind to this certificate.
    pub(super) scram: ScramServerAuth,
}

impl Tls {
    /// Reads a certificate chain and its private key, both in PEM.
    pub fn load(certificate: &Path, key: &Path) -> Result<Tls, SetupError> {
        fn blame<E: Display>(path: &Path) -> impl Fn(E) -> SetupError {
            |error| SetupError::Tls(path.into(), error.to_string())
        }
        let pem = fs::read(certificate).map_err(blame(certificate))?;
        let chain = CertificateDer::pem_slice_iter(&pem)
            .collect::<Result<_, _>>()
            .map_err(blame(certificate))?;
        let mut scram = ScramServerAuth::new();
        scram.configure_certificate(&pem).map_err(blame(certificate))?;

        let private_key = PrivateKeyDer::from_pem_file(key).map_err(blame(key))?;
        let mut config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private_key))
            .map_err(blame(key))?;
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Tls { acceptor: Arc::new(config).into(), scram })
    }

    pub(super) async fn handshake(&self, wire: &mut Wire) -> io::Result<()> {
        *wire = Wire::new(Box::new(self.acceptor.accept(wire.take_stream()).await?));
        Ok(())
    }
}
