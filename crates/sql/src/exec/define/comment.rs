//! COMMENT ON.

use deadpan_syntax::ast::{Commented, Kind};
use deadpan_types::Result;

use super::{Definer, constraint::no_constraint, vanished};
use crate::catalog::{Header, TableDefinition};

impl Definer<'_> {
    pub(super) fn comment(&mut self, on: &Commented, comment: Option<String>) -> Result<()> {
        let mut table: TableDefinition;
        let place = match on {
            Commented::Object(Kind::Index, name) => {
                let at;
                (table, at) = self.index_draft(self.require(Kind::Index, name)?)?;
                &mut table.indexes[at].comment
            }
            Commented::Object(kind, name) => {
                let object = self.catalog().get(self.require(*kind, name)?).ok_or_else(vanished)?;
                let object = object.with_header(Header { comment, ..Header::clone(object) });
                return self.editor.save(object);
            }
            Commented::Column(relation, name) => {
                let found = self.find(Kind::Table, relation)?;
                if found.kind == Kind::View {
                    let (mut view, at) = self.view_column(found.oid, name)?;
                    view.columns[at].comment = comment;
                    return self.editor.save(view);
                }
                table = self.draft(found.expect(Kind::Table, relation)?)?;
                let at = table.column(name)?;
                &mut table.columns[at].comment
            }
            Commented::Constraint(relation, name) => {
                table = self.draft(self.require(Kind::Table, relation)?)?;
                let missing = no_constraint(&table, name);
                table.constraint_mut(name).ok_or(missing)?.1
            }
        };
        *place = comment;
        self.editor.save(table)
    }
}
