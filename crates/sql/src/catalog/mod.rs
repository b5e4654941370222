//! What has been defined: the objects, their names and dependencies, and how they are stored.
//!
//! [`Objects`] is one version of all databases, and shares most of its memory with the next.
//! A [`Catalog`] is how one session sees a version. An [`Editor`] makes the next one.

mod cache;
mod dependency;
mod edit;
mod layout;
mod names;
mod object;
mod objects;
mod pinned;
mod sequence;
mod stored;
mod table;
mod temporary;

pub use cache::{Catalogs, Counters, Viewpoint};
pub use dependency::{Address, Dependency, DependencyKind};
pub use edit::{Editor, already_exists};
pub use layout::{Pairs, RowIds};
pub use names::{COLLATIONS, Catalog, Relation};
pub use object::*;
pub use objects::{Objects, ROLES, Space};
pub use pinned::{Pins, Recorder, Stored, StoredExpr, StoredQuery};
pub use sequence::{Position, Sequences};
pub use stored::store_role;
pub use table::*;
pub use temporary::Temporaries;

pub type Oid = u32;
/// A column's number, from 1. It outlasts other columns' coming and going.
pub type Attnum = i16;

pub const SUPERUSER_OID: Oid = 10;
/// The role that stands for whoever owns the database.
pub const DATABASE_OWNER: Oid = 6171;
pub const PG_CATALOG: Oid = 11;
pub const INFORMATION_SCHEMA: Oid = 13000;
/// The first database's schema `public`.
pub const PUBLIC: Oid = 2200;
/// Lower ones are built in.
pub const FIRST_USER_OID: Oid = 16384;
