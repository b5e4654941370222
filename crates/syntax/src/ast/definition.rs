//! Statements that change the catalog.

use super::*;

/// A statement that takes table locks to change the catalog or whole tables.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    CreateDatabase {
        name: String,
        options: Vec<Setting>,
    },
    /// `None` for the name is `ALL`, and for the value `RESET`.
    SetInDatabase {
        database: String,
        name: Option<String>,
        value: Option<Vec<String>>,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
        force: bool,
    },
    /// Without a name, it is named after its owner.
    CreateSchema {
        name: Option<String>,
        owner: Option<Role>,
        if_not_exists: bool,
    },
    CreateTable(Box<CreateTable>),
    CreateTableAs(Box<CreateTableAs>),
    CreateIndex(Box<CreateIndex>),
    CreateView(Box<CreateView>),
    CreateSequence {
        relation: NewRelation,
        options: Box<SequenceOptions>,
    },
    CreateEnum {
        name: Name,
        labels: Vec<String>,
    },
    /// For a database or a schema, here and below, the name has no schema.
    Alter {
        kind: Kind,
        name: Name,
        if_exists: bool,
        actions: Vec<Alteration>,
    },
    Drop {
        kind: Kind,
        names: Vec<Name>,
        if_exists: bool,
        cascade: bool,
        concurrently: bool,
    },
    Comment {
        on: Commented,
        text: Option<String>,
    },
    Truncate {
        names: Vec<Name>,
        cascade: bool,
        restart_identity: bool,
    },
    Reindex {
        kind: Kind,
        name: Name,
    },
    /// Has no SQL of its own: sessions run it when temporary objects' time is up.
    Clear(Cleared),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cleared {
    /// What the session's tables ask for with ON COMMIT.
    OnCommit,
    Own,
    /// Those of sessions that have ended.
    Orphans,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Database,
    Schema,
    Table,
    View,
    Sequence,
    Index,
    Type,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Named(String),
    Current,
}

/// An expression or a query as canonical text, which is how the catalog keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sql(pub String);

#[derive(Clone, Debug, PartialEq)]
pub struct NewRelation {
    pub name: Name,
    pub persistence: Persistence,
    pub if_not_exists: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    Permanent,
    Unlogged,
    Temporary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnCommit {
    PreserveRows,
    DeleteRows,
    Drop,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewTable {
    pub relation: NewRelation,
    pub on_commit: Option<OnCommit>,
    pub options: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub table: NewTable,
    pub elements: Vec<TableElement>,
    /// Column constraints too, but for NOT NULL and DEFAULT.
    pub constraints: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableElement {
    Column(Box<ColumnDefinition>),
    Like(Name, Including),
}

/// What LIKE copies besides names, types and NOT NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Including {
    pub comments: bool,
    pub constraints: bool,
    pub defaults: bool,
    pub generated: bool,
    pub identity: bool,
    pub indexes: bool,
}

/// Also SELECT INTO.
#[derive(Clone, Debug, PartialEq)]
pub struct CreateTableAs {
    pub table: NewTable,
    pub columns: Vec<String>,
    pub query: Query,
    pub with_data: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: String,
    pub ty: TypeName,
    /// Whether it names a collation, all of which are `C`.
    pub collated: bool,
    pub not_null: bool,
    pub default: Option<ColumnDefault>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnDefault {
    Expression(Sql),
    Serial,
    Identity(Box<Identity>),
    Generated(Sql),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub always: bool,
    pub options: SequenceOptions,
}

/// `None` leaves an option as it is. An inner `None` is `NO MINVALUE`, a bare `RESTART` and so on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SequenceOptions {
    pub ty: Option<TypeName>,
    pub increment: Option<String>,
    pub min: Option<Option<String>>,
    pub max: Option<Option<String>>,
    pub start: Option<String>,
    pub restart: Option<Option<String>>,
    pub cache: Option<String>,
    pub cycle: Option<bool>,
    pub owned_by: Option<Option<(Name, String)>>,
    /// This and the next are for identity columns.
    pub name: Option<Name>,
    pub unlogged: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: Option<String>,
    pub kind: ConstraintKind,
    pub deferral: Deferral,
    pub not_valid: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Deferral {
    pub deferrable: bool,
    pub initially_deferred: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstraintKind {
    Key(Key),
    /// `USING INDEX`.
    KeyOfIndex {
        primary: bool,
        index: String,
    },
    Check {
        condition: Sql,
        no_inherit: bool,
    },
    ForeignKey(ForeignKey),
}

/// PRIMARY KEY or UNIQUE.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub primary: bool,
    pub columns: Vec<String>,
    pub included: Vec<String>,
    pub nulls_not_distinct: bool,
    pub options: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: Name,
    /// Empty for the primary key.
    pub referenced: Vec<String>,
    pub match_full: bool,
    pub on_update: KeyAction,
    pub on_delete: KeyAction,
    pub set_on_delete: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Option<String>,
    pub table: Name,
    pub unique: bool,
    pub if_not_exists: bool,
    pub concurrently: bool,
    pub columns: Vec<IndexColumn>,
    pub included: Vec<String>,
    pub nulls_not_distinct: bool,
    pub predicate: Option<Sql>,
    pub options: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexColumn {
    pub key: IndexKey,
    pub class: Option<String>,
    pub order: Order,
}

#[derive(Clone, Debug, PartialEq)]
pub enum IndexKey {
    Column(String),
    Expression(Sql),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateView {
    pub relation: NewRelation,
    pub replace: bool,
    pub columns: Vec<String>,
    pub query: Sql,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Alteration {
    Rename(String),
    SetSchema(String),
    SetOwner(Role),
    RenameColumn {
        from: String,
        to: String,
    },
    RenameConstraint {
        from: String,
        to: String,
    },
    AddColumn {
        column: Box<ColumnDefinition>,
        constraints: Vec<Constraint>,
        if_not_exists: bool,
    },
    DropColumn {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    SetType(Retype),
    Column(String, ColumnAlteration),
    AddConstraint(Constraint),
    DropConstraint {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    ValidateConstraint(String),
    SetDeferral(String, Deferral),
    SetUnlogged(bool),
    SetOptions(Vec<Setting>),
    ResetOptions(Vec<Setting>),
    Sequence(SequenceOptions),
    /// `place` is a neighbour, and whether the new label comes after it.
    AddLabel {
        label: String,
        place: Option<(String, bool)>,
        if_not_exists: bool,
    },
    RenameLabel {
        from: String,
        to: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Retype {
    pub column: String,
    pub ty: TypeName,
    pub collated: bool,
    pub using: Option<Sql>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnAlteration {
    SetDefault(Sql),
    DropDefault,
    SetNotNull,
    DropNotNull,
    AddIdentity(Identity),
    SetIdentity { always: Option<bool>, options: SequenceOptions },
    DropIdentity { if_exists: bool },
    DropExpression { if_exists: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Commented {
    Object(Kind, Name),
    Column(Name, String),
    Constraint(Name, String),
}

impl Kind {
    pub fn noun(self) -> &'static str {
        self.words()[0]
    }

    /// Its name in messages, and the tags of ALTER and DROP.
    fn words(self) -> [&'static str; 3] {
        match self {
            Kind::Database => ["database", "ALTER DATABASE", "DROP DATABASE"],
            Kind::Schema => ["schema", "ALTER SCHEMA", "DROP SCHEMA"],
            Kind::Table => ["table", "ALTER TABLE", "DROP TABLE"],
            Kind::View => ["view", "ALTER VIEW", "DROP VIEW"],
            Kind::Sequence => ["sequence", "ALTER SEQUENCE", "DROP SEQUENCE"],
            Kind::Index => ["index", "ALTER INDEX", "DROP INDEX"],
            Kind::Type => ["type", "ALTER TYPE", "DROP TYPE"],
        }
    }
}

impl Definition {
    pub fn tag(&self) -> &'static str {
        match self {
            Definition::CreateDatabase { .. } => "CREATE DATABASE",
            Definition::SetInDatabase { .. } => "ALTER DATABASE",
            Definition::DropDatabase { .. } => "DROP DATABASE",
            Definition::CreateSchema { .. } => "CREATE SCHEMA",
            Definition::CreateTable(_) => "CREATE TABLE",
            Definition::CreateTableAs(_) => "CREATE TABLE AS",
            Definition::CreateIndex(_) => "CREATE INDEX",
            Definition::CreateView(_) => "CREATE VIEW",
            Definition::CreateSequence { .. } => "CREATE SEQUENCE",
            Definition::CreateEnum { .. } => "CREATE TYPE",
            Definition::Alter { kind, .. } => kind.words()[1],
            Definition::Drop { kind, .. } => kind.words()[2],
            Definition::Comment { .. } => "COMMENT",
            Definition::Truncate { .. } => "TRUNCATE TABLE",
            Definition::Reindex { .. } => "REINDEX",
            Definition::Clear(_) => "DISCARD TEMP",
        }
    }

    /// Its name, if it cannot run inside a transaction block.
    pub fn outside_block(&self) -> Option<&'static str> {
        match self {
            Definition::CreateDatabase { .. } | Definition::DropDatabase { .. } => Some(self.tag()),
            Definition::CreateIndex(index) if index.concurrently => {
                Some("CREATE INDEX CONCURRENTLY")
            }
            Definition::Drop { concurrently: true, .. } => Some("DROP INDEX CONCURRENTLY"),
            _ => None,
        }
    }
}
