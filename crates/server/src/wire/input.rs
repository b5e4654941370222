//! Reads the fields of a client's message. Whatever is short, long or misspelt is an error.

use deadpan_sql::{Format, Formats};
use deadpan_types::{Result, bail, check_text, error};

pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(body: &'a [u8]) -> Reader<'a> {
        Reader(body)
    }

    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0
            .split_off(..len)
            .ok_or_else(|| error!(PROTOCOL_VIOLATION, "insufficient data left in message"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N)?);
        Ok(array)
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn count(&mut self) -> Result<usize> {
        self.array().map(|bytes| u16::from_be_bytes(bytes).into())
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// Text that ends at a NUL.
    pub fn text(&mut self) -> Result<&'a str> {
        let Some(len) = memchr::memchr(0, self.0) else {
            bail!(PROTOCOL_VIOLATION, "invalid string in message")
        };
        check_text(&self.bytes(len + 1)?[..len])
    }

    /// Bytes after their length, which is -1 for NULL.
    pub fn value(&mut self) -> Result<Option<&'a [u8]>> {
        match self.i32()? {
            -1 => Ok(None),
            len => self.bytes(len.cast_unsigned() as usize).map(Some),
        }
    }

    /// The formats of `expected` parameters or columns.
    pub fn formats(&mut self, expected: usize, of: &str) -> Result<Formats> {
        let mut formats = match self.count()? {
            0 => return Ok(Formats::TEXT),
            1 => return self.format().map(Formats::All),
            count if count == expected => Vec::with_capacity(count),
            count => {
                bail!(PROTOCOL_VIOLATION, "bind message has {count} formats for {expected} {of}")
            }
        };
        for _ in 0..expected {
            formats.push(self.format()?);
        }
        Ok(Formats::Each(formats))
    }

    fn format(&mut self) -> Result<Format> {
        match self.count()? {
            0 => Ok(Format::Text),
            1 => Ok(Format::Binary),
            code => bail!(INVALID_PARAMETER_VALUE, "unsupported format code: {code}"),
        }
    }

    pub fn end(self) -> Result<()> {
        if !self.0.is_empty() {
            bail!(PROTOCOL_VIOLATION, "invalid message format");
        }
        Ok(())
    }
}
