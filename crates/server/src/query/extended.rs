//! The extended query protocol: Parse, Bind, Describe, Execute and Close.

use deadpan_sql::{Format, Formats};
use deadpan_types::{Context, Error, Result, Type, Value, bail, check_text, error};

use super::{Connection, request, results};
use crate::wire::{Failure, Reader, Signal};

/// What a Describe or a Close is about.
enum Subject<'a> {
    Statement(&'a str),
    Portal(&'a str),
}

impl<'a> Subject<'a> {
    fn read(mut reader: Reader<'a>) -> Result<Subject<'a>> {
        let (kind, name) = (reader.byte()?, reader.text()?);
        reader.end()?;
        match kind {
            b'S' => Ok(Subject::Statement(name)),
            b'P' => Ok(Subject::Portal(name)),
            _ => bail!(PROTOCOL_VIOLATION, "invalid message subtype {kind}"),
        }
    }
}

impl Connection<'_> {
    pub(super) async fn parse(&mut self, mut reader: Reader<'_>) -> Result<(), Failure> {
        let (name, sql) = (reader.text()?, reader.text()?);
        let types = (0..reader.count()?)
            .map(|_| declared_type(reader.u32()?))
            .collect::<Result<Vec<_>>>()?;
        reader.end()?;
        self.session.statements.make_room(name)?;
        let prepared = self.session.prepare(sql, &types).await?;
        self.session.statements.insert(name, prepared);
        self.wire.output.signal(Signal::ParseComplete);
        Ok(())
    }

    pub(super) async fn bind(&mut self, mut reader: Reader<'_>) -> Result<(), Failure> {
        let (portal_name, statement_name) = (reader.text()?, reader.text()?);
        let prepared = self.session.statements.get(statement_name)?.clone();
        self.session.before_arguments(&prepared).await?;
        let arguments = read_arguments(&mut reader, prepared.parameters(), self.session.context())?;
        let formats = match prepared.columns() {
            Some(fields) => reader.formats(fields.len(), "columns")?,
            None => {
                reader.count().and_then(|count| reader.bytes(2 * count)).map(|_| Formats::TEXT)?
            }
        };
        reader.end()?;
        self.session.portals.make_room(portal_name)?;
        let mut portal = self.session.bind(&prepared, arguments).await?;
        portal.formats = formats;
        self.session.portals.insert(portal_name, portal);
        self.wire.output.signal(Signal::BindComplete);
        Ok(())
    }

    pub(super) fn describe(&mut self, reader: Reader<'_>) -> Result<(), Failure> {
        let (fields, formats) = match Subject::read(reader)? {
            Subject::Statement(name) => {
                let prepared = self.session.statements.get(name)?;
                self.wire.output.parameter_description(prepared.parameters());
                (prepared.columns(), &Formats::TEXT)
            }
            Subject::Portal(name) => {
                let portal = &*self.session.portals.get(name)?;
                (portal.columns(), &portal.formats)
            }
        };
        match fields {
            Some(fields) => self.wire.output.row_description(fields, formats),
            None => self.wire.output.signal(Signal::NoData),
        }
        Ok(())
    }

    pub(super) async fn execute(&mut self, mut reader: Reader<'_>) -> Result<(), Failure> {
        let (name, limit) = (reader.text()?, reader.i32()?);
        reader.end()?;
        let mut portal = self.session.portals.take(name)?;
        // Drivers send a limit with writes too, where it means nothing.
        let is_limited = limit > 0 && portal.columns().is_some();
        let limit = if is_limited { limit as usize } else { usize::MAX };
        if limit == usize::MAX && self.wire.peek() == Some(request::SYNC) {
            self.session.sync_follows(&mut portal);
        }
        let sent = results::send(self.wire, &mut self.session, &mut portal, limit).await;
        self.session.portals.insert(name, portal);
        sent
    }

    pub(super) fn close(&mut self, reader: Reader<'_>) -> Result<(), Failure> {
        match Subject::read(reader)? {
            Subject::Statement(name) => self.session.statements.remove(name).map(drop),
            Subject::Portal(name) => self.session.portals.remove(name).map(drop),
        };
        self.wire.output.signal(Signal::CloseComplete);
        Ok(())
    }
}

/// `None` leaves the type to inference.
fn declared_type(oid: u32) -> Result<Option<Type>> {
    match Type::from_oid(oid) {
        _ if oid == 0 => Ok(None),
        Some(Type::Unknown) => Ok(None),
        Some(ty) => Ok(Some(ty)),
        None => Err(Error::unsupported(format_args!("the parameter type with OID {oid}"))),
    }
}

fn read_arguments(reader: &mut Reader, types: &[Type], context: &Context) -> Result<Vec<Value>> {
    let required = types.len();
    let formats = reader.formats(required, "parameters")?;
    let supplied = reader.count()?;
    if supplied != required {
        return Err(error!(
            PROTOCOL_VIOLATION,
            "bind message supplies {supplied} parameters, but the prepared statement requires {required}"
        ));
    }
    let mut arguments = Vec::with_capacity(required);
    for (index, ty) in types.iter().enumerate() {
        let argument = match (reader.value()?, formats.get(index)) {
            (None, _) => Ok(Value::Null),
            (Some(bytes), Format::Text) => {
                check_text(bytes).and_then(|text| ty.parse_text(text, context))
            }
            (Some(bytes), Format::Binary) => ty.parse_binary(bytes, context),
        };
        arguments.push(
            argument.map_err(|error| error.with_context(format!("parameter ${}", index + 1)))?,
        );
    }
    Ok(arguments)
}
