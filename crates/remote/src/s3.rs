//! S3 and its compatibles. The requests of a batch are concurrent.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use deadpan_store::{Error, Result, claim_punctuality};
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use object_store::{
    ClientConfigKey, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key},
    path::Path,
};
use tokio::{runtime::Runtime, sync::Semaphore};

use crate::{
    Overrides,
    location::Url,
    service::{Attempt, Failure, Part, Service, Slice},
};

/// Each read in flight takes a connection, and a process may commonly have 1,024 files open.
const CONCURRENT_READS: usize = 384;
/// For a whole request, unless `AWS_TIMEOUT` says otherwise.
const TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Target {
    bucket: String,
    prefix: Path,
    pub variables: Option<Vec<(String, String)>>,
}

impl Target {
    pub fn parse(url: &Url) -> Result<Target, &'static str> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        if url.login.is_some() || url.query.is_some() {
            return Err("S3 takes its keys and settings from the AWS_* variables, not the URL");
        }
        match Path::parse(url.path) {
            Ok(prefix) if !url.hosts.is_empty() && url.hosts.chars().all(allowed) => {
                Ok(Target { bucket: url.hosts.into(), prefix, variables: None })
            }
            _ => Err("write s3://BUCKET/PREFIX"),
        }
    }

    /// Refuses settings with which the client would turn to a metadata address unasked.
    fn builder(&self, overrides: Overrides) -> Result<AmazonS3Builder> {
        let variables = self.variables.clone().unwrap_or_else(|| {
            let text = |(a, b): (std::ffi::OsString, std::ffi::OsString)| {
                a.into_string().ok().zip(b.into_string().ok())
            };
            std::env::vars_os().filter_map(text).collect()
        });
        let timeout = format!("{}s", TIMEOUT.as_secs());
        let mut builder =
            AmazonS3Builder::new().with_config(Key::Client(ClientConfigKey::Timeout), timeout);
        for (name, value) in variables {
            if name.starts_with("AWS_")
                && !value.is_empty()
                && let Ok(key) = name.to_ascii_lowercase().parse()
            {
                if value.contains(char::is_control) {
                    return Err(Error::Setup(format!("{name} holds a control character")));
                }
                builder = builder.with_config(key, value);
            }
        }

        let has = |keys: [Key; 2]| keys.iter().all(|key| builder.get_config_value(key).is_some());
        if !(has([Key::AccessKeyId, Key::SecretAccessKey])
            || has([Key::WebIdentityTokenFile, Key::RoleArn])
            || overrides.aws_instance_credentials)
        {
            let message = "S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                           or give --aws-instance-credentials to ask the metadata service of this \
                           machine or container";
            return Err(Error::Setup(message.into()));
        }
        let endpoint = [Key::S3Endpoint, Key::Endpoint].map(|key| builder.get_config_value(&key));
        if let Some(endpoint) = endpoint.into_iter().flatten().next() {
            // Only sealed bytes and signatures travel, so plain HTTP needs no second permission.
            let plain = endpoint.starts_with("http://");
            let odd = |c: char| !c.is_ascii_graphic() || "@?#".contains(c);
            if !(plain || endpoint.starts_with("https://")) || endpoint.contains(odd) {
                let message = "AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT]";
                return Err(Error::Setup(message.into()));
            }
            builder = builder.with_allow_http(plain);
        }
        // The link retries, a whole batch at a time.
        let once = RetryConfig { max_retries: 0, ..RetryConfig::default() };
        Ok(builder.with_bucket_name(&self.bucket).with_retry(once))
    }
}

pub(crate) struct S3 {
    client: AmazonS3,
    prefix: Path,
    readers: Arc<Semaphore>,
    /// `None` only while being dropped.
    runtime: Option<Runtime>,
}

impl S3 {
    pub fn new(target: &Target, overrides: Overrides) -> Result<S3> {
        let client = target.builder(overrides)?.build();
        let client = client.map_err(|cause| Error::Setup(format!("cannot set up S3: {cause}")))?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("s3")
            .on_thread_start(claim_punctuality)
            .enable_all()
            .build()
            .map_err(|cause| Error::Io(format!("cannot start a thread: {cause}")))?;
        let readers = Arc::new(Semaphore::new(CONCURRENT_READS));
        Ok(S3 { client, prefix: target.prefix.clone(), readers, runtime: Some(runtime) })
    }

    fn path(&self, name: &str) -> Path {
        self.prefix.parts().chain(Path::from(name).parts()).collect()
    }

    /// On our own threads, since the caller's may belong to another runtime.
    fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Attempt<T>> + Send + 'static,
    ) -> Attempt<T> {
        let task = self.runtime.as_ref().map(|runtime| runtime.spawn(work));
        let outcome = task.and_then(|task| futures_lite::future::block_on(task).ok());
        outcome.unwrap_or_else(|| Err(Failure::Refusal("check the AWS_* variables".into())))
    }
}

impl Service for S3 {
    fn read(&self, slices: &mut [Slice<'_>]) -> Attempt<()> {
        let reads = slices.iter().map(|Slice { name, offset, into }| {
            let (client, readers) = (self.client.clone(), self.readers.clone());
            let (path, range) = (self.path(name), *offset as u64..(offset + into.len()) as u64);
            async move {
                let _turn = readers.acquire().await;
                match client.get_range(&path, range).await {
                    Err(error) if is_absent(&error) => Ok(Bytes::new()),
                    outcome => outcome.map_err(failure),
                }
            }
        });
        let replies = self.run(try_join_all(reads))?;
        slices.iter_mut().zip(replies).try_for_each(|(slice, reply)| slice.fill(&reply))
    }

    fn put(&self, parts: &[Part]) -> Attempt<()> {
        let puts = parts.iter().map(|Part { name, bytes }| {
            let (client, path, bytes) = (self.client.clone(), self.path(name), bytes.clone());
            async move { client.put(&path, bytes.into()).await.map_err(failure) }
        });
        self.run(try_join_all(puts)).map(drop)
    }

    fn put_if_absent(&self, Part { name, bytes }: &Part) -> Attempt<()> {
        let (client, path, bytes) = (self.client.clone(), self.path(name), bytes.clone());
        self.run(async move {
            match client.put_opts(&path, bytes.into(), PutMode::Create.into()).await {
                Ok(_) | Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
                Err(error) => Err(failure(error)),
            }
        })
    }

    fn get(&self, name: &str) -> Attempt<Option<Vec<u8>>> {
        let (client, path) = (self.client.clone(), self.path(name));
        self.run(async move {
            match client.get(&path).await {
                Err(error) if is_absent(&error) => Ok(None),
                found => Ok(Some(found.map_err(failure)?.bytes().await.map_err(failure)?.into())),
            }
        })
    }

    fn delete(&self, names: &[String]) -> Attempt<()> {
        let paths: Vec<_> = names.iter().map(|name| Ok(self.path(name))).collect();
        let mut outcomes = self.client.delete_stream(stream::iter(paths).boxed());
        self.run(async move {
            while let Some(outcome) = outcomes.next().await {
                outcome
                    .err()
                    .filter(|error| !is_absent(error))
                    .map_or(Ok(()), |e| Err(failure(e)))?;
            }
            Ok(())
        })
    }

    fn list(&self, folder: &str, enough: usize) -> Attempt<Vec<String>> {
        let objects = self.client.list(Some(&self.path(folder))).take(enough);
        let objects: Vec<_> = self.run(objects.map_err(failure).try_collect())?;
        let names = objects.iter().filter_map(|object| object.location.prefix_match(&self.prefix));
        Ok(names.map(|parts| parts.collect::<Path>().into()).collect())
    }
}

impl Drop for S3 {
    /// Without waiting, which a thread of another runtime may not do.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Whether the object is missing, or ends before the range. The client has no variant for that.
fn is_absent(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::NotFound { .. })
        || error.to_string().contains("416 Range Not Satisfiable")
}

fn failure(error: object_store::Error) -> Failure {
    use object_store::Error::*;
    let cause = error.to_string().replace('\n', " ");
    match error {
        PermissionDenied { .. } | Unauthenticated { .. } => {
            Failure::Refusal(format!("check the AWS keys and what they may do: {cause}"))
        }
        NotFound { .. } => Failure::Refusal(format!("check that the bucket exists: {cause}")),
        _ => Failure::Outage(cause),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stops short of building a client, so no request can leave.
    fn refusal(variables: &[&str], aws_instance_credentials: bool) -> Option<String> {
        let variables = variables.iter().map(|pair| pair.split_once('=').unwrap());
        let variables = Some(variables.map(|(name, value)| (name.into(), value.into())).collect());
        let target = Target { bucket: "b".into(), prefix: Path::default(), variables };
        let overrides = Overrides { aws_instance_credentials, ..Overrides::default() };
        target.builder(overrides).err().map(|error| error.to_string())
    }

    const KEYS: [&str; 2] = ["AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b"];

    #[test]
    fn a_metadata_service_is_used_only_on_request() {
        for variables in [
            &[][..],
            &KEYS[..1],
            &["AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="],
            &["AWS_ROLE_ARN=a"],
            &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/a"],
        ] {
            assert!(refusal(variables, false).unwrap().contains("--aws-instance-credentials"));
        }
        assert_eq!(refusal(&[], true), None);
        assert_eq!(refusal(&KEYS, false), None);
    }

    #[test]
    fn a_bad_endpoint_is_refused_without_being_repeated() {
        for endpoint in ["AWS_ENDPOINT_URL=hunter2:9000", "AWS_ENDPOINT_URL=http://a:hunter2@b"] {
            let message = refusal(&[KEYS[0], KEYS[1], endpoint], false).unwrap();
            assert!(message.contains("AWS_ENDPOINT_URL") && !message.contains("hunter2"));
        }
    }
}
