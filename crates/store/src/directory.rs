//! A store in a local folder: one file for each area of each shard, held by `flock`.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{SyncSender, sync_channel},
    },
    thread,
};

use crate::{
    Address, Area, Error, Meter, Read, Result, Store,
    error::failed,
    files::{self, FolderLock},
};

/// Unsynced bytes after which a file starts to be flushed in the background, so that the sync
/// before a checkpoint finds little left to do.
const FLUSH_EVERY: usize = 16 << 20;

pub struct Directory {
    path: PathBuf,
    shard: u8,
    files: [OnceLock<AreaFile>; Area::ALL.len()],
    flusher: SyncSender<PathBuf>,
    lock: Arc<FolderLock>,
    meter: Meter,
}

struct AreaFile {
    file: File,
    path: PathBuf,
    unflushed: AtomicUsize,
}

impl Directory {
    pub fn open(path: &Path) -> Result<Directory> {
        let lock = Arc::new(files::lock_folder(path, "store")?);
        let (flusher, requests) = sync_channel::<PathBuf>(2);
        // It syncs through descriptors of its own, so a failure is reported to `Store::sync` too.
        let flush = move || {
            for path in requests {
                let _ = open_plain(&path, false).and_then(|file| file.sync_data());
            }
        };
        let spawned = thread::Builder::new().name("flush".into()).spawn(flush);
        spawned.map_err(failed("start a thread for", path))?;
        let (files, meter) = Default::default();
        Ok(Directory { path: path.to_owned(), shard: 0, files, flusher, lock, meter })
    }

    pub fn meter(&self) -> Meter {
        self.meter.clone()
    }

    fn file(&self, area: Area, create: bool) -> Result<&AreaFile> {
        let entry = &self.files[area as usize];
        if let Some(file) = entry.get() {
            return Ok(file);
        }
        let mut path = self.path.join(area.name());
        if self.shard > 0 {
            path.set_extension(self.shard.to_string());
        }
        let file = open_plain(&path, create).map_err(missing_or_failed("open", &path))?;
        files::sync_parent(&path)?;
        cache::expect_scattered_reads(&file);
        Ok(entry.get_or_init(|| AreaFile { file, path, unflushed: AtomicUsize::new(0) }))
    }
}

impl Store for Directory {
    fn read(&self, reads: &mut [Read<'_>]) -> Result<()> {
        self.meter.count_reads(reads.iter().map(|read| read.into.len()));
        // The first pass starts the disk on everything that is not cached, so the waits overlap.
        let mut slow = Vec::new();
        for read in reads {
            if !cache::read_or_prefetch(&self.file(read.area(), false)?.file, read) {
                slow.push(read);
            }
        }
        for read in slow {
            let AreaFile { file, path, .. } = self.file(read.area(), false)?;
            let offset = read.offset();
            file.read_exact_at(read.into, offset).map_err(missing_or_failed("read", path))?;
        }
        Ok(())
    }

    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()> {
        let AreaFile { file, path, unflushed } = self.file(object.extent.area, true)?;
        self.meter.count_writes([bytes.len()].into_iter());
        file.write_all_at(bytes, object.extent.offset_of(first)).map_err(failed("write", path))?;
        if unflushed.fetch_add(bytes.len(), Relaxed) >= FLUSH_EVERY {
            unflushed.store(0, Relaxed);
            // A busy flusher will get to these bytes on its next round.
            let _ = self.flusher.try_send(path.clone());
        }
        Ok(())
    }

    fn sync(&self, area: Area) -> Result<()> {
        // An area that this process has not touched may have no file: not every scheme uses all.
        let Some(AreaFile { file, path, unflushed }) = self.files[area as usize].get() else {
            return Ok(());
        };
        unflushed.store(0, Relaxed);
        self.meter.count_writes([0].into_iter());
        file.sync_data().map_err(failed("sync", path))
    }

    fn holds_data(&self) -> Result<bool> {
        for entry in fs::read_dir(&self.path).map_err(failed("list", &self.path))? {
            let name = entry.map_err(failed("list", &self.path))?.file_name();
            if name != Area::Label.name() && name != "lost+found" {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn shard(&self, index: u8) -> Result<Box<dyn Store>> {
        Ok(Box::new(Directory {
            path: self.path.clone(),
            shard: index,
            files: Default::default(),
            flusher: self.flusher.clone(),
            lock: self.lock.clone(),
            meter: self.meter.clone(),
        }))
    }
}

/// The store must not be able to point a write at the key, or at any other file, with a link.
fn open_plain(path: &Path, create: bool) -> io::Result<File> {
    let no_follow = rustix::fs::OFlags::NOFOLLOW.bits() as i32;
    let file =
        File::options().read(true).write(true).create(create).custom_flags(no_follow).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

fn missing_or_failed<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| match cause.kind() {
        io::ErrorKind::NotFound => Error::Corrupt(format!("{} is missing", path.display())),
        io::ErrorKind::UnexpectedEof => Error::Corrupt(format!("{} is too short", path.display())),
        _ => failed(action, path)(cause),
    }
}

/// Hints to the kernel's page cache. They change speed only.
#[cfg(target_os = "linux")]
mod cache {
    use std::{fs::File, io::IoSliceMut};

    use rustix::{
        fs::{Advice, fadvise},
        io::{ReadWriteFlags, preadv2},
    };

    pub fn expect_scattered_reads(file: &File) {
        let _ = fadvise(file, 0, None, Advice::Random);
    }

    pub fn read_or_prefetch(file: &File, read: &mut crate::Read<'_>) -> bool {
        let (wanted, offset) = (read.into.len(), read.offset());
        let buffers = &mut [IoSliceMut::new(read.into)];
        preadv2(file, buffers, offset, ReadWriteFlags::NOWAIT) == Ok(wanted)
    }
}

#[cfg(not(target_os = "linux"))]
mod cache {
    pub fn expect_scattered_reads(_: &std::fs::File) {}

    pub fn read_or_prefetch(_: &std::fs::File, _: &mut crate::Read<'_>) -> bool {
        false
    }
}
