//! Where a running statement's output goes, and where its COPY data comes from.

use std::io::{self, Read, Write};

use deadpan_sql::{Field, Notice, Tag};

use crate::Row;

/// Takes results as they are made, so that they need not fit in memory. Every method has a default.
/// An error from one stops the statement, as an SQL error would.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let (state, store) = (folder.path().join("state"), folder.path().join("store"));
/// # let database = deadpan::Database::open(&deadpan::Options { state, store, ..Default::default() })?;
/// struct Count(usize);
///
/// impl deadpan::Handler for Count {
///     fn row(&mut self, _: deadpan::Row) -> std::io::Result<()> {
///         self.0 += 1;
///         Ok(())
///     }
/// }
///
/// let mut count = Count(0);
/// database.connect().run_with("SELECT 1; VALUES (2), (3)", &mut count)?;
/// assert_eq!(count.0, 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Handler {
    /// A statement that returns rows is starting.
    fn columns(&mut self, _columns: &[Field]) -> io::Result<()> {
        Ok(())
    }

    fn row(&mut self, _row: Row) -> io::Result<()> {
        Ok(())
    }

    /// Appends more data for `COPY FROM STDIN`, cut anywhere. Appending nothing ends it.
    fn copy_in(&mut self, _data: &mut Vec<u8>) -> io::Result<()> {
        Err(io::Error::other("COPY FROM STDIN needs a source of data; use Connection::copy_in"))
    }

    /// Takes whole lines from `COPY TO STDOUT`. The first call has none.
    fn copy_out(&mut self, _lines: &[u8]) -> io::Result<()> {
        Err(io::Error::other("COPY TO STDOUT needs a place for its data; use Connection::copy_out"))
    }

    fn notice(&mut self, _notice: Notice) -> io::Result<()> {
        Ok(())
    }

    /// A statement has ended well.
    fn done(&mut self, _tag: Tag) -> io::Result<()> {
        Ok(())
    }
}

/// Discards rows.
impl Handler for () {}

/// Collects rows.
impl Handler for Vec<Row> {
    fn row(&mut self, row: Row) -> io::Result<()> {
        self.push(row);
        Ok(())
    }
}

pub(crate) struct CopyFrom<R>(pub R);

impl<R: Read> Handler for CopyFrom<R> {
    fn copy_in(&mut self, data: &mut Vec<u8>) -> io::Result<()> {
        self.0.by_ref().take(64 << 10).read_to_end(data).map(drop)
    }
}

pub(crate) struct CopyTo<W>(pub W);

impl<W: Write> Handler for CopyTo<W> {
    fn copy_out(&mut self, lines: &[u8]) -> io::Result<()> {
        self.0.write_all(lines)
    }

    fn done(&mut self, _: Tag) -> io::Result<()> {
        self.0.flush()
    }
}
