//! What the tests share.

use deadpan_remote::{Location, Overrides, Remote};
use deadpan_servers::StoreServer;
use deadpan_store::{Address, Area, BLOCK_SLOTS, Extent, Read, Result, SLOT, Store};

/// `folder` stands for a state folder.
pub fn open(server: &dyn StoreServer, prefix: &str, folder: u8, how: Overrides) -> Result<Remote> {
    let location = Location::parse(&server.url(prefix))?.unwrap();
    Remote::open(&location.with_variables(server.variables()), how, [folder; 32])
}

/// Each version has a place of its own.
pub fn object(area: Area, run: u32, version: u32, slots: u32) -> Address {
    let extent = Extent { area, start: version * 1000, blocks: slots / BLOCK_SLOTS };
    Address { extent, run, version: version.into() }
}

/// Differs from slot to slot and from object to object.
pub fn contents(object: &Address) -> Vec<u8> {
    let slot = |slot| [object.run, object.version as u32, slot, !slot].map(u32::to_le_bytes);
    (0..object.extent.slots()).flat_map(|n| slot(n).as_flattened().repeat(SLOT / 16)).collect()
}

/// In pieces that line up with nothing but blocks.
pub fn write(store: &dyn Store, object: &Address) -> Result<()> {
    let contents = contents(object);
    let mut pieces = (0..).step_by(28).zip(contents.chunks(28 * SLOT));
    pieces.try_for_each(|(first, piece)| store.write(object, first, piece))
}

/// Reads the spans, each a first slot and a count, in one batch, and checks what comes back.
#[track_caller]
pub fn check(store: &dyn Store, spans: &[(Address, u32, u32)]) -> Result<()> {
    let mut buffers: Vec<_> = spans.iter().map(|span| vec![0; span.2 as usize * SLOT]).collect();
    let reads = spans.iter().zip(&mut buffers);
    let reads = reads.map(|(&(object, first, _), into)| Read { object, first, into });
    store.read(&mut Vec::from_iter(reads))?;
    for ((object, first, _), buffer) in spans.iter().zip(buffers) {
        assert!(contents(object)[*first as usize * SLOT..].starts_with(&buffer), "{object:?}");
    }
    Ok(())
}

pub fn whole(object: Address) -> (Address, u32, u32) {
    (object, 0, object.extent.slots())
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, expected: &str) {
    let message = outcome.err().expect("it should have failed").to_string();
    assert!(message.contains(expected) && !message.contains("s3cret"), "{message}");
}
