//! The forms of ALTER.

use super::{table::*, *};

const OTHER: &str = "this form of ALTER";

fn altered(kind: Kind, name: Name, if_exists: bool, action: Alteration) -> Result<Definition> {
    Ok(Definition::Alter { kind, name, if_exists, actions: vec![action] })
}

fn target(relation: Option<pg::RangeVar>, object: Option<Box<Node>>) -> Result<Name> {
    if relation.is_some() { table_name(relation) } else { object_name(required(object)?) }
}

pub fn table(s: pg::AlterTableStmt) -> Result<Definition> {
    refuse(s.objtype() == ObjectType::ObjectType, "a composite type")?;
    Ok(Definition::Alter {
        kind: kind(s.objtype())?,
        name: table_name(s.relation)?,
        if_exists: s.missing_ok,
        actions: each(s.cmds, |node| action(*only!(node, AlterTableCmd, OTHER)))?,
    })
}

fn action(c: pg::AlterTableCmd) -> Result<Alteration> {
    use {Alteration::*, ColumnAlteration::*, pg::AlterTableType::*};
    let (subtype, cascade) = (c.subtype(), c.behavior() == pg::DropBehavior::DropCascade);
    let pg::AlterTableCmd { name, def, missing_ok: if_exists, newowner, .. } = c;
    let list = |def| Ok(only!(required(def)?, List, OTHER).items);
    let constraint_of = |def| Ok(*only!(required(def)?, Constraint, OTHER));
    Ok(match subtype {
        AtAddColumn => {
            let mut constraints = Vec::new();
            let column = column(*only!(required(def)?, ColumnDef, OTHER), &mut constraints)?;
            AddColumn { column, constraints, if_not_exists: if_exists }
        }
        AtDropColumn => DropColumn { name, if_exists, cascade },
        AtAlterColumnType => {
            let c = only!(required(def)?, ColumnDef, OTHER);
            SetType(Retype {
                column: name,
                ty: type_name(c.type_name)?,
                collated: collation(c.coll_clause.map(|c| c.collname).unwrap_or_default())?,
                using: c.raw_default.map(|using| stored(Some(using))).transpose()?,
            })
        }
        AtColumnDefault if def.is_none() => Column(name, DropDefault),
        AtColumnDefault => Column(name, SetDefault(stored(def)?)),
        AtSetNotNull => Column(name, SetNotNull),
        AtDropNotNull => Column(name, DropNotNull),
        AtAddIdentity => Column(name, AddIdentity(sequence::identity(constraint_of(def)?)?)),
        AtSetIdentity => Column(name, set_identity(list(def)?)?),
        AtDropIdentity => Column(name, DropIdentity { if_exists }),
        AtDropExpression => Column(name, DropExpression { if_exists }),
        AtAddConstraint => AddConstraint(constraint(constraint_of(def)?, None)?),
        AtDropConstraint => DropConstraint { name, if_exists, cascade },
        AtValidateConstraint => ValidateConstraint(name),
        AtAlterConstraint => {
            let c = only!(required(def)?, AtalterConstraint, OTHER);
            refuse(c.alter_enforceability || c.alter_inheritability, OTHER)?;
            let deferral =
                Deferral { deferrable: c.deferrable, initially_deferred: c.initdeferred };
            SetDeferral(c.conname, deferral)
        }
        AtChangeOwner => SetOwner(role(present(newowner)?)),
        AtSetLogged | AtSetUnLogged => SetUnlogged(subtype == AtSetUnLogged),
        AtSetRelOptions => SetOptions(settings(list(def)?)?),
        AtResetRelOptions => ResetOptions(settings(list(def)?)?),
        _ => return unsupported(OTHER),
    })
}

fn set_identity(options: Vec<Node>) -> Result<ColumnAlteration> {
    let is_generated = |option: &Node| matches!(&option.node, Some(NodeEnum::DefElem(option)) if option.defname == "generated");
    let (generated, options) = options.into_iter().partition(is_generated);
    let mut always = None;
    for Setting { value, .. } in settings(generated)? {
        // The value is the code of a letter.
        sequence::once(&mut always, value == Some(b'a'.to_string()))?;
    }
    Ok(ColumnAlteration::SetIdentity { always, options: sequence::options(options)? })
}

pub fn sequence(s: pg::AlterSeqStmt) -> Result<Definition> {
    let action = Alteration::Sequence(sequence::options(s.options)?);
    altered(Kind::Sequence, table_name(s.sequence)?, s.missing_ok, action)
}

pub fn enumeration(s: pg::AlterEnumStmt) -> Result<Definition> {
    let action = match non_empty(s.old_val) {
        Some(from) => Alteration::RenameLabel { from, to: s.new_val },
        // The parser's tree does not tell an empty label from none.
        None if s.new_val_neighbor.is_empty() && !s.new_val_is_after => {
            return unsupported("renaming an empty label, or adding one before it");
        }
        None => Alteration::AddLabel {
            label: s.new_val,
            place: non_empty(s.new_val_neighbor).map(|label| (label, s.new_val_is_after)),
            if_not_exists: s.skip_if_new_val_exists,
        },
    };
    altered(Kind::Type, dotted_name(s.type_name)?, false, action)
}

pub fn rename(s: pg::RenameStmt) -> Result<Definition> {
    let (renamed, relation) = (s.rename_type(), s.relation_type());
    let (from, to) = (s.subname, s.newname);
    let (kind, action) = match renamed {
        ObjectType::ObjectColumn => (kind(relation)?, Alteration::RenameColumn { from, to }),
        ObjectType::ObjectTabconstraint => (Kind::Table, Alteration::RenameConstraint { from, to }),
        ObjectType::ObjectDatabase | ObjectType::ObjectSchema => {
            let name = Name { schema: None, name: from };
            return altered(kind(renamed)?, name, false, Alteration::Rename(to));
        }
        other => (kind(other)?, Alteration::Rename(to)),
    };
    altered(kind, target(s.relation, s.object)?, s.missing_ok, action)
}

pub fn set_schema(s: pg::AlterObjectSchemaStmt) -> Result<Definition> {
    let kind = kind(s.object_type())?;
    altered(kind, target(s.relation, s.object)?, s.missing_ok, Alteration::SetSchema(s.newschema))
}

pub fn set_owner(s: pg::AlterOwnerStmt) -> Result<Definition> {
    let kind = kind(s.object_type())?;
    let action = Alteration::SetOwner(role(present(s.newowner)?));
    altered(kind, target(s.relation, s.object)?, false, action)
}
