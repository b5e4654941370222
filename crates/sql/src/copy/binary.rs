//! The framing of the binary format: a header, rows of counted fields, and a trailer.

use deadpan_types::{Batch, Context, Result, bail};

const SIGNATURE: &[u8] = b"PGCOPY\n\xFF\r\n\0";
/// In place of a row's number of fields.
const TRAILER: i16 = -1;
/// In place of a field's length.
const NULL: i32 = -1;

pub fn write_header(out: &mut Vec<u8>) {
    out.extend_from_slice(SIGNATURE);
    // No flags, and no extension.
    out.extend([0; 8]);
}

pub fn write_row(rows: &Batch, row: usize, context: &Context, out: &mut Vec<u8>) {
    out.extend((rows.columns().len() as i16).to_be_bytes());
    for column in rows.columns() {
        column.ty().write_sized(column.get(row), context, out);
    }
}

pub fn write_trailer(out: &mut Vec<u8>) {
    out.extend(TRAILER.to_be_bytes());
}

pub enum Frame {
    Row,
    Trailer,
    /// More data must come first.
    Incomplete,
}

/// Takes the header from the front of `data`, and says whether all of it was there.
pub fn take_header(data: &mut &[u8]) -> Result<bool> {
    if data.iter().zip(SIGNATURE).any(|(given, wanted)| given != wanted) {
        bail!(BAD_COPY_FILE_FORMAT, "COPY file signature not recognized");
    }
    let mut rest = data.get(SIGNATURE.len()..).unwrap_or_default();
    let (Some(flags), Some(extension)) = (take(&mut rest), take(&mut rest)) else {
        return Ok(false);
    };
    if u32::from_be_bytes(flags) >> 16 != 0 {
        bail!(BAD_COPY_FILE_FORMAT, "unrecognized critical flags in COPY file header");
    }
    let rest = rest.get(u32::from_be_bytes(extension) as usize..);
    *data = rest.unwrap_or(data);
    Ok(rest.is_some())
}

/// Takes a row of as many fields as `fields` has, or the trailer, from the front of `data`.
pub fn take_row<'d>(data: &mut &'d [u8], fields: &mut [Option<&'d [u8]>]) -> Result<Frame> {
    let mut rest = *data;
    match take(&mut rest).map(i16::from_be_bytes) {
        None => return Ok(Frame::Incomplete),
        Some(TRAILER) => {
            *data = rest;
            return Ok(Frame::Trailer);
        }
        Some(count) if count as usize != fields.len() => {
            bail!(BAD_COPY_FILE_FORMAT, "row field count is {count}, expected {}", fields.len())
        }
        Some(_) => {}
    }
    for field in fields {
        *field = match take(&mut rest).map(i32::from_be_bytes) {
            Some(NULL) => None,
            Some(..NULL) => bail!(BAD_COPY_FILE_FORMAT, "invalid field size"),
            Some(length) if length as usize <= rest.len() => rest.split_off(..length as usize),
            _ => return Ok(Frame::Incomplete),
        };
    }
    *data = rest;
    Ok(Frame::Row)
}

fn take<const N: usize>(data: &mut &[u8]) -> Option<[u8; N]> {
    data.split_off(..N)?.try_into().ok()
}
