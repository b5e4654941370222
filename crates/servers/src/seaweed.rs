//! SeaweedFS, as an S3 server with static keys and one bucket.

use std::{collections::BTreeMap, fs, time::Duration};

use anyhow::Result;
use futures_util::TryStreamExt;
use object_store::{
    ObjectStore, ObjectStoreExt, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder},
    path::Path,
};
use tokio::runtime::Runtime;

use crate::{
    Daemon, StoreServer,
    daemon::{free_port, program},
    relay::Relay,
};

const BUCKET: &str = "deadpan";
const KEY_ID: &str = "deadpan-tests";
const SECRET: &str = "s3cret-for-tests";

pub struct Seaweed {
    daemon: Daemon,
    relay: Relay,
    client: AmazonS3,
    runtime: Runtime,
    /// Which it makes outside its directory.
    sockets: Vec<String>,
}

impl Seaweed {
    /// `delay` is added to each round trip.
    pub fn start(delay: Duration) -> Result<Seaweed> {
        let remedy = "run scripts/install-servers, or put SeaweedFS's `weed` on the PATH";
        let mut daemon = Daemon::new(&program(&["weed"], remedy)?)?;
        let identities = format!(
            r#"{{"identities": [{{"name": "tests", "actions": ["Admin"],
                "credentials": [{{"accessKey": "{KEY_ID}", "secretKey": "{SECRET}"}}]}}]}}"#
        );
        fs::write(daemon.directory().join("s3.json"), identities)?;
        let (command, port) = (&mut daemon.command, free_port()?);
        command.args(["-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]);
        command.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=1024"]);
        command.args(["-master.peers=none", "-master.electionTimeout=500ms"]);
        command.args(["-volume.max=100", "-filer", "-filer.localSocket=filer.sock"]);
        command.args(["-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock"]);
        command.arg("-s3.port.iceberg=0");
        let mut sockets = Vec::new();
        for part in ["master", "volume", "filer", "s3"] {
            let (http, grpc) = (if part == "s3" { port } else { free_port()? }, free_port()?);
            command.args([format!("-{part}.port={http}"), format!("-{part}.port.grpc={grpc}")]);
            sockets.push(format!("/tmp/seaweedfs-{part}-grpc-{grpc}.sock"));
        }
        let client = AmazonS3Builder::new()
            .with_endpoint(format!("http://127.0.0.1:{port}"))
            .with_allow_http(true)
            .with_access_key_id(KEY_ID)
            .with_secret_access_key(SECRET)
            .with_bucket_name(BUCKET)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .build()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut seaweed =
            Seaweed { daemon, relay: Relay::new(port, delay)?, client, runtime, sockets };
        seaweed.restart()?;
        Ok(seaweed)
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        for socket in &self.sockets {
            let _ = fs::remove_file(socket);
        }
    }
}

impl StoreServer for Seaweed {
    fn url(&self, prefix: &str) -> String {
        format!("s3://{BUCKET}/{prefix}")
    }

    fn variables(&self) -> Vec<(String, String)> {
        vec![
            ("AWS_ENDPOINT_URL".into(), format!("http://127.0.0.1:{}", self.relay.port)),
            ("AWS_ACCESS_KEY_ID".into(), KEY_ID.into()),
            ("AWS_SECRET_ACCESS_KEY".into(), SECRET.into()),
        ]
    }

    fn daemons(&mut self) -> Vec<&mut Daemon> {
        vec![&mut self.daemon]
    }

    /// The first write also creates the bucket.
    fn await_ready(&self) -> Result<()> {
        self.daemon.await_success(|| self.tamper("probe", "ready", Some(vec![0])))
    }

    fn objects(&self, prefix: &str) -> Result<BTreeMap<String, u64>> {
        let objects = self.client.list(Some(&prefix.into()));
        let objects = objects.map_ok(|o| (o.location.as_ref()[prefix.len() + 1..].into(), o.size));
        Ok(self.runtime.block_on(objects.try_collect())?)
    }

    fn tamper(&self, prefix: &str, name: &str, contents: Option<Vec<u8>>) -> Result<()> {
        let path = Path::from(format!("{prefix}/{name}"));
        Ok(match contents {
            Some(bytes) => self.runtime.block_on(self.client.put(&path, bytes.into())).map(drop),
            None => self.runtime.block_on(self.client.delete(&path)),
        }?)
    }
}
