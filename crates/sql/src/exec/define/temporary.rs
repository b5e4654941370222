//! Makes temporary schemas, and clears them.

use deadpan_syntax::ast::Cleared;
use deadpan_types::Result;

use super::{Definer, removal::Behavior};
use crate::{
    catalog::{Object, Oid, OnCommit, Schema, Space},
    exec::Run,
};

impl Definer<'_> {
    /// The session's own.
    pub(super) async fn temporary_schema(&mut self) -> Result<Oid> {
        if let Some(schema) = self.catalog().temporary_schema() {
            return Ok(schema);
        }
        let Run { engine, session, settings, .. } = self.statement;
        let header =
            self.header(self.catalog().database, &Schema::temporary_name(settings.backend))?;
        if let Some(orphan) = self.catalog().named(header.parent, Space::Schema, &header.name) {
            self.drop(vec![orphan.into()], Behavior::Quiet).await?;
        }
        let oid = header.oid;
        session.temporaries.adopt(engine, oid);
        self.editor.save(Schema { header }).map(|()| oid)
    }

    pub(super) async fn clear(&mut self, what: Cleared) -> Result<()> {
        let catalog = self.editor.catalog.clone();
        let own = || catalog.temporary_schema().into_iter().flat_map(|oid| catalog.children(oid));
        let with = |action| {
            own().filter(move |object| matches!(object, Object::Table(t) if t.on_commit == action))
        };
        let doomed: Vec<_> = match what {
            Cleared::Own => own().map(|object| object.oid.into()).collect(),
            Cleared::Orphans => {
                let schemas =
                    catalog.children(0).flat_map(|database| catalog.children(database.oid));
                let owned = &self.editor.engine.catalogs.temporary_schemas;
                let orphans =
                    schemas.filter(|s| catalog.is_temporary(s.oid) && !owned.is_owned(s.oid));
                orphans.map(|schema| schema.oid.into()).collect()
            }
            Cleared::OnCommit => {
                let emptied: Vec<_> = with(OnCommit::DeleteRows).map(|table| table.oid).collect();
                for table in self.with_referencing(emptied, false)? {
                    self.empty(table).await?;
                }
                with(OnCommit::Drop).map(|table| table.oid.into()).collect()
            }
        };
        if doomed.is_empty() { Ok(()) } else { self.drop(doomed, Behavior::Quiet).await }
    }
}
