//! The second pass over a file, which feeds `COPY` from a thread of its own.

use std::{io, panic, thread};

use deadpan_types::quote_identifier;

use crate::error::Place;
use crate::source::Row;
use crate::survey::Survey;
use crate::table::Mapping;
use crate::{Error, Pass, Progress, Refusal, Result, Session};

const CHUNK_BYTES: usize = 64 << 10;

pub fn copy(
    table: &str,
    survey: &Survey,
    mappings: &[Mapping],
    session: &mut dyn Session,
    progress: Progress,
) -> Result<()> {
    let targets: Vec<_> =
        mappings.iter().map(|mapping| quote_identifier(&mapping.target)).collect();
    let statement = format!("COPY {table} ({}) FROM STDIN", targets.join(", "));
    let (mut reader, writer) = io::pipe()?;
    let (written, copied) = thread::scope(|scope| {
        let writing = scope.spawn(|| write_rows(survey, mappings, writer, progress));
        let copied = session.execute(&statement, &mut reader);
        drop(reader);
        (writing.join().unwrap_or_else(|cause| panic::resume_unwind(cause)), copied)
    });
    // The database's complaint is of an earlier row than the writer's.
    let outcome = copied.map_err(|error| locate(error, survey)).and(written);
    outcome.map_err(|error| error.in_file(survey.input.path))
}

/// Writes whole rows only, in `COPY`'s text format.
fn write_rows(
    survey: &Survey,
    mappings: &[Mapping],
    mut out: impl io::Write,
    progress: Progress,
) -> Result<()> {
    let input = &survey.input;
    let mut source = input.open()?;
    let (mut row, mut rows, mut chunk, mut buffer) = (Row::default(), 0, Vec::new(), String::new());
    while source.next(&mut row)? {
        rows += 1;
        for (index, Mapping { position, target, conversion }) in mappings.iter().enumerate() {
            chunk.extend((index > 0).then_some(b'\t'));
            let value = row
                .get(*position)
                .map_or(Ok(None), |(origin, text)| conversion.apply(origin, text, &mut buffer));
            let written = value.and_then(|value| write_value(value, &mut chunk));
            written.map_err(|error| error.at(row.place).in_column(target))?;
        }
        chunk.push(b'\n');
        if chunk.len() >= CHUNK_BYTES {
            out.write_all(&chunk)?;
            chunk.clear();
            progress(Pass::Loading, input.path, source.position(), input.size);
        }
    }
    if rows != survey.rows || input.path.metadata()?.len() != input.size {
        return Err(Error::new("it changed while it was being imported"));
    }
    Ok(out.write_all(&chunk)?)
}

fn write_value(value: Option<&str>, out: &mut Vec<u8>) -> Result<()> {
    let Some(mut rest) = value.map(str::as_bytes) else {
        out.extend_from_slice(b"\\N");
        return Ok(());
    };
    while let Some(at) =
        rest.iter().position(|byte| matches!(byte, 0 | b'\\' | b'\t' | b'\n' | b'\r'))
    {
        let escape = match rest[at] {
            0 => {
                return Err(Error::new(
                    "the value has a NUL character, which text cannot hold: remove it",
                ));
            }
            b'\t' => b't',
            b'\n' => b'n',
            b'\r' => b'r',
            backslash => backslash,
        };
        out.extend_from_slice(&rest[..at]);
        out.extend([b'\\', escape]);
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    Ok(())
}

/// Turns the line of `COPY`'s data that an error names into a place in the file.
fn locate(error: Refusal, survey: &Survey) -> Error {
    let context = error.context.clone().unwrap_or_default();
    let location = context.split_once(", line ").map_or("", |(_, location)| location);
    let (number, rest) = location.split_at(location.bytes().take_while(u8::is_ascii_digit).count());
    let column = rest.strip_prefix(", column ").and_then(|rest| rest.split(": \"").next());
    let column = column.map(str::to_owned).or(error.column.clone());
    let mut located = Error::from(error);
    if let Some(place) = number.parse().ok().and_then(|number| place_of(number, survey)) {
        located = located.at(place);
    }
    column.into_iter().fold(located, Error::in_column)
}

fn place_of(number: u64, survey: &Survey) -> Option<Place> {
    let (mut source, mut row) = (survey.input.open().ok()?, Row::default());
    (0..number).all(|_| matches!(source.next(&mut row), Ok(true))).then_some(row.place)
}
