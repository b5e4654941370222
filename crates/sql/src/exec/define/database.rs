//! Databases and schemas.

use deadpan_syntax::ast::{Kind, Name, Role, Setting};
use deadpan_types::{Error, Result, bail};

use super::{Definer, removal::Behavior, vanished};
use crate::{
    catalog::{Database, Header, Schema, Space, already_exists},
    settings::{Settings, is_utf8_name},
};

fn bare(name: &str) -> Name {
    Name { schema: None, name: name.into() }
}

pub fn check_schema_name(name: &str) -> Result<()> {
    if name.starts_with("pg_") {
        bail!(RESERVED_NAME, "unacceptable schema name \"{name}\": the prefix pg_ is reserved");
    }
    Ok(())
}

impl Definer<'_> {
    pub(super) fn create_database(&mut self, name: &str, options: &[Setting]) -> Result<()> {
        let mut header = self.header(0, name)?;
        for Setting { name, value } in options {
            match (name.as_str(), value.as_deref()) {
                (_, None)
                | ("template", Some("template0" | "template1"))
                | ("lc_collate" | "lc_ctype" | "locale", Some("C" | "POSIX"))
                | ("locale_provider", Some("libc"))
                | ("tablespace", Some("pg_default"))
                | ("connection_limit", Some("-1"))
                | ("is_template", Some("false"))
                | ("allow_connections", Some("true")) => {}
                ("encoding", Some(encoding)) if is_utf8_name(encoding) => {}
                ("owner", Some(owner)) => header.owner = self.catalog().role(owner)?,
                (_, Some(value)) => {
                    return Err(Error::unsupported(format!("a database with {name} = {value}")));
                }
            }
        }
        let public = Schema::public(self.editor.new_oid()?, header.oid);
        self.editor.save(Database { header, settings: Vec::new() })?;
        self.editor.save(public)
    }

    pub(super) fn set_in_database(
        &mut self,
        database: &str,
        name: Option<&str>,
        value: Option<&[String]>,
    ) -> Result<()> {
        let oid = self.require(Kind::Database, &bare(database))?;
        let mut database = Database::clone(self.catalog().database(oid).ok_or_else(vanished)?);
        database
            .settings
            .retain(|(set, _)| name.is_some_and(|name| !set.eq_ignore_ascii_case(name)));
        if let (Some(name), Some(value)) = (name, value) {
            let value = Settings::join(name, value);
            Settings::clone(&self.statement.settings).set(name, &value)?;
            database.settings.push((name.into(), value));
        }
        self.editor.save(database)
    }

    pub(super) async fn drop_database(
        &mut self,
        name: &str,
        if_exists: bool,
        force: bool,
    ) -> Result<()> {
        let oid = match self.require(Kind::Database, &bare(name)) {
            Ok(oid) => oid,
            Err(error) => return self.skip_or_fail(if_exists, error),
        };
        if oid == self.catalog().database {
            bail!(OBJECT_IN_USE, "cannot drop the currently open database");
        }
        self.statement.engine.require_unused(name, force).await?;
        self.drop(vec![oid.into()], Behavior::Quiet).await
    }

    pub(super) fn create_schema(
        &mut self,
        name: Option<&str>,
        owner: Option<&Role>,
        if_not_exists: bool,
    ) -> Result<()> {
        let owner = self.role(owner.unwrap_or(&Role::Current))?;
        let name = name.or(self.catalog().role_name(owner)).ok_or_else(vanished)?.to_owned();
        check_schema_name(&name)?;
        if self.catalog().find_schema(&name).is_some() {
            return self.skip_or_fail(if_not_exists, already_exists(Space::Schema, &name));
        }
        let header = Header { owner, ..self.header(self.catalog().database, &name)? };
        self.editor.save(Schema { header })
    }
}
