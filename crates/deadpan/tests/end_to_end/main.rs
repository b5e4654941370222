//! Tests of the real binary, with real clients, on loopback. They share one executable to save link time.

mod applications;
mod bench;
mod clients;
mod crash;
mod drivers;
mod import;
mod isolation;
mod large;
mod library;
mod login;
mod protocol;
mod raw;
mod remote;
mod shell;
mod store;
mod support;
