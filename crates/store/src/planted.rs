//! Deliberate bugs, which prove that the leak and fault tests can fail.
//!
//! Only the `testing` feature can plant one. Without it, [`has`] is the constant `false`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    /// A tick makes only the accesses that it has work for.
    NoPadding,
    /// A shard that has no work in a tick is not padded while others have some.
    NoPaddingPerShard,
    /// A page keeps its position when it is accessed.
    NoRemap,
    /// A page found in the tree's top keeps its position secret, as if the top were a cache.
    TopAsCache,
    /// Waffle pads its reads with the newest objects, and not the oldest.
    NeglectOldest,
    /// Waffle's cache lets go of the page that was used last.
    EvictNewest,
    /// Replay draws new coins instead of the logged ones, and does not check its digest.
    ReplayWithOtherDummies,
    /// An object's salt is always the same, so its key depends on its place alone.
    ConstantSalt,
    /// A record is anchored without being synced.
    SkipLogSync,
    /// A tick is anchored as soon as one shard's record is durable.
    AnchorOnFirstVote,
    /// A checkpoint is anchored without its buckets being synced.
    SkipBucketSync,
    /// An object is deleted once the next checkpoint is started, and not once that is anchored.
    DeleteEarly,
    /// Recovery leaves what the crashed run wrote in the store.
    SkipSweep,
    /// Recovery keeps the pages of a commit that was only partly logged.
    SkipUndo,
    /// A commit's mark is logged only on the shard that takes its last page.
    MarkOneShard,
    /// A serializable commit does not check its reads.
    SkipValidation,
}

#[cfg(not(feature = "testing"))]
#[inline(always)]
pub const fn has(_: Bug) -> bool {
    false
}

#[cfg(feature = "testing")]
thread_local! {
    static PLANTED: std::cell::Cell<Option<Bug>> = const { std::cell::Cell::new(None) };
}

#[cfg(feature = "testing")]
pub fn has(bug: Bug) -> bool {
    PLANTED.get() == Some(bug)
}

/// Runs `test` with the bug present on this thread.
#[cfg(feature = "testing")]
pub fn with<T>(bug: Bug, test: impl FnOnce() -> T) -> T {
    PLANTED.set(Some(bug));
    let outcome = test();
    PLANTED.set(None);
    outcome
}
