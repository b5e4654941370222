//! Stores across a network: Redis, Redis Cluster and S3.
//!
//! A [`Location`] is a parsed URL, and [`Remote`] is the [`Store`](deadpan_store::Store) there.
//! It names objects, writes them behind the caller's back, and rides out outages. Beneath it, each
//! kind of server is a `Service` that makes one attempt at one batch of requests.

mod link;
mod location;
mod names;
mod owner;
mod redis;
mod remote;
mod s3;
mod service;
mod uploads;

pub use link::Patience;
pub use location::{Kind, Location, Overrides};
pub use remote::Remote;
