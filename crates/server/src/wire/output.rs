//! Encodes the server's messages. Between calls the buffer holds only whole messages.

use std::io::Write;

use bytes::BufMut;
use deadpan_sql::{Field, Notice, Severity, Status, Tag};
use deadpan_types::{Context, Error, Result, Type, ValueRef, bail};

use crate::sessions::CancelKey;
use deadpan_sql::{Format, Formats};

/// The longest row that PostgreSQL's clients expect.
const MAX_ROW: usize = 1 << 30;

#[derive(Default)]
pub struct Output(Vec<u8>);

/// The messages that have no body.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Signal {
    ParseComplete = b'1',
    BindComplete = b'2',
    CloseComplete = b'3',
    CopyDone = b'c',
    EmptyQuery = b'I',
    NoData = b'n',
    PortalSuspended = b's',
}

#[derive(Clone, Copy)]
pub enum Authentication {
    Ok = 0,
    Sasl = 10,
    SaslContinue = 11,
    SaslFinal = 12,
}

impl Output {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub(super) fn reset(&mut self, max_capacity: usize) {
        self.0.clear();
        self.0.shrink_to(max_capacity);
    }

    fn message(&mut self, kind: u8, body: impl FnOnce(&mut Vec<u8>)) {
        self.0.push(kind);
        put_sized(&mut self.0, 4, body);
    }

    pub fn signal(&mut self, signal: Signal) {
        self.message(signal as u8, |_| {});
    }

    /// The one-byte answer to a request for encryption.
    pub fn encryption(&mut self, accepted: bool) {
        self.0.push(if accepted { b'S' } else { b'N' });
    }

    pub fn negotiate_version(&mut self, version: u32, unknown_options: &[&str]) {
        self.message(b'v', |out| {
            out.put_u32(version);
            out.put_u32(unknown_options.len() as u32);
            unknown_options.iter().for_each(|option| put_text(out, option));
        });
    }

    pub fn authentication(&mut self, stage: Authentication, data: &str) {
        self.message(b'R', |out| {
            out.put_u32(stage as u32);
            out.put_slice(data.as_bytes());
        });
    }

    pub fn cancel_key(&mut self, key: CancelKey) {
        self.message(b'K', |out| {
            out.put_u32(key.id);
            out.put_u32(key.secret);
        });
    }

    pub fn parameter_status(&mut self, name: &str, value: &str) {
        self.message(b'S', |out| {
            put_text(out, name);
            put_text(out, value);
        });
    }

    pub fn ready(&mut self, status: Status) {
        let status = match status {
            Status::Idle => b'I',
            Status::InTransaction => b'T',
            Status::Failed => b'E',
        };
        self.message(b'Z', |out| out.push(status));
    }

    pub fn parameter_description(&mut self, types: &[Type]) {
        self.message(b't', |out| {
            out.put_u16(types.len() as u16);
            types.iter().for_each(|ty| out.put_u32(ty.oid()));
        });
    }

    pub fn row_description(&mut self, fields: &[Field], formats: &Formats) {
        self.message(b'T', |out| {
            out.put_u16(fields.len() as u16);
            for (index, field) in fields.iter().enumerate() {
                put_text(out, &field.name);
                // Zero for the table and the column that the field came from.
                out.put_bytes(0, 6);
                out.put_u32(field.ty.oid());
                out.put_i16(field.ty.typlen());
                out.put_i32(field.typmod.0);
                out.put_u16(formats.get(index) as u16);
            }
        });
    }

    pub fn data_row<'a>(
        &mut self,
        fields: &[Field],
        values: impl Iterator<Item = ValueRef<'a>>,
        formats: &Formats,
        context: &Context,
    ) -> Result<()> {
        let start = self.0.len();
        self.message(b'D', |out| {
            out.put_u16(fields.len() as u16);
            for (index, (field, value)) in fields.iter().zip(values).enumerate() {
                match formats.get(index) {
                    _ if out.len() - start > MAX_ROW => break,
                    _ if value.is_null() => out.put_i32(-1),
                    Format::Text => {
                        put_sized(out, 0, |out| field.ty.write_text(value, context, out))
                    }
                    Format::Binary => {
                        put_sized(out, 0, |out| field.ty.write_binary(value, context, out))
                    }
                }
            }
        });
        if self.0.len() - start > MAX_ROW {
            self.0.truncate(start);
            bail!(PROGRAM_LIMIT_EXCEEDED, "a result row exceeds the limit of {MAX_ROW} bytes");
        }
        Ok(())
    }

    pub fn command_complete(&mut self, tag: Tag) {
        self.message(b'C', |out| write!(out, "{tag}\0").expect("a Vec takes every write"));
    }

    pub fn copy_in(&mut self, columns: usize, binary: bool) {
        self.copy_response(b'G', columns, binary);
    }

    pub fn copy_out(&mut self, columns: usize, binary: bool) {
        self.copy_response(b'H', columns, binary);
    }

    fn copy_response(&mut self, kind: u8, columns: usize, binary: bool) {
        let format = if binary { Format::Binary } else { Format::Text };
        self.message(kind, |out| {
            out.put_u8(format as u8);
            out.put_u16(columns as u16);
            (0..columns).for_each(|_| out.put_u16(format as u16));
        });
    }

    pub fn copy_data(&mut self, data: &[u8]) {
        self.message(b'd', |out| out.put_slice(data));
    }

    pub fn notice(&mut self, notice: &Notice) {
        let severity = match notice.severity {
            Severity::Notice => "NOTICE",
            Severity::Warning => "WARNING",
        };
        self.report(b'N', severity, notice.code, &notice.message, &[(b'D', &notice.detail)]);
    }

    pub fn error(&mut self, severity: &str, error: &Error) {
        let extras = [
            (b'D', &error.detail),
            (b'H', &error.hint),
            (b'P', &error.position.map(|position| position.to_string())),
            (b'W', &error.context),
            (b's', &error.schema),
            (b't', &error.table),
            (b'c', &error.column),
            (b'n', &error.constraint),
            (b'R', &error.routine),
        ];
        self.report(b'E', severity, error.code.as_str(), &error.message, &extras);
    }

    fn report(
        &mut self,
        kind: u8,
        severity: &str,
        code: &str,
        message: &str,
        extras: &[(u8, &Option<String>)],
    ) {
        let required = [(b'S', severity), (b'V', severity), (b'C', code), (b'M', message)];
        let extras = extras.iter().filter_map(|(field, text)| Some((*field, text.as_deref()?)));
        self.message(kind, |out| {
            for (field, text) in required.into_iter().chain(extras) {
                out.push(field);
                put_text(out, text);
            }
            out.push(0);
        });
    }
}

/// Writes `body` after its length plus `extra`.
fn put_sized(out: &mut Vec<u8>, extra: usize, body: impl FnOnce(&mut Vec<u8>)) {
    out.put_u32(0);
    let start = out.len();
    body(out);
    let length = (out.len() - start + extra) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
}

/// Leaves out any NUL in `text`, which would end the field early and start a forged one.
fn put_text(out: &mut Vec<u8>, text: &str) {
    text.split('\0').for_each(|part| out.put_slice(part.as_bytes()));
    out.push(0);
}
