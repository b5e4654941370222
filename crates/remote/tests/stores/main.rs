//! The stores against real servers on loopback. They share one executable to save link time.

mod conformance;
mod redis;
mod support;
