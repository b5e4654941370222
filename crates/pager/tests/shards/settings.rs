//! The scheme and the number of shards are settled at creation.

use deadpan_pager::{SchemeKind, Settings};
use deadpan_store::{Trace, simulated::Machine};

use crate::{open, settings};

#[test]
fn they_are_remembered_and_cannot_be_changed() {
    let (machine, trace, created) =
        (Machine::new(0), Trace::default(), settings(SchemeKind::Ring, 4));
    open(&machine, &trace, created).unwrap();
    trace.take();
    let refuses = |settings, cause: &str| {
        let message = open(&machine, &trace, settings).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    };
    refuses(Settings { shards: Some(1), ..created }, "created with --shards 4");
    refuses(Settings { scheme: Some(SchemeKind::Path), ..created }, "created with --scheme ring");
    refuses(Settings { shards: None, memory: 16 << 20, ..created }, "--shards 4");
    assert_eq!(trace.take(), []);

    let ticker =
        open(&machine, &trace, Settings { scheme: None, shards: None, ..created }).unwrap();
    assert_eq!((ticker.scheme(), ticker.shards()), (SchemeKind::Ring, 4));
}

#[test]
fn impossible_numbers_of_shards_are_refused() {
    for shards in [0, 33, u32::MAX] {
        let settings = Settings { shards: Some(shards), ..settings(SchemeKind::Ring, 1) };
        assert!(settings.check().unwrap_err().to_string().contains("between 1 and 32"));
        assert!(open(&Machine::new(0), &Trace::default(), settings).is_err());
    }
}

#[test]
fn all_shards_fit_the_one_budget() {
    let cache = |shards| {
        let settings = Settings { memory: 64 << 20, ..settings(SchemeKind::Ring, shards) };
        open(&Machine::new(0), &Trace::default(), settings).unwrap().pager().shares().cache
    };
    assert!(cache(1) > cache(2) && cache(2) > cache(8));
}
