//! The options of sequences and identity columns.

use super::*;

pub fn options(nodes: Vec<Node>) -> Result<SequenceOptions> {
    let mut options = SequenceOptions::default();
    each(nodes, |node| {
        let option = only!(node, DefElem, "this sequence option");
        let (name, value) = (option.defname.as_str(), option.arg.and_then(|arg| arg.node));
        let text = |value: Option<_>| value.map(|value| option_value(value, name)).transpose();
        let parts = |value| Ok(only!(present(value)?, List, "this form of name").items);
        match name {
            "as" => {
                let ty = only!(present(value)?, TypeName, "this form of type");
                once(&mut options.ty, type_name(Some(ty))?)
            }
            "increment" => once(&mut options.increment, present(text(value)?)?),
            "minvalue" => once(&mut options.min, text(value)?),
            "maxvalue" => once(&mut options.max, text(value)?),
            "start" => once(&mut options.start, present(text(value)?)?),
            "restart" => once(&mut options.restart, text(value)?),
            "cache" => once(&mut options.cache, present(text(value)?)?),
            "cycle" => once(&mut options.cycle, present(text(value)?)? == "true"),
            "sequence_name" => once(&mut options.name, dotted_name(parts(value)?)?),
            "logged" | "unlogged" => once(&mut options.unlogged, name == "unlogged"),
            "owned_by" => once(&mut options.owned_by, owner(parts(value)?)?),
            other => unsupported(format!("the sequence option \"{other}\"")),
        }
    })?;
    Ok(options)
}

fn owner(parts: Vec<Node>) -> Result<Option<(Name, String)>> {
    if strings(parts.clone())? == ["none"] { Ok(None) } else { member_name(parts).map(Some) }
}

pub fn once<T>(option: &mut Option<T>, value: T) -> Result<()> {
    option.replace(value).map_or(Ok(()), |_| syntax("conflicting or redundant options"))
}

pub fn identity(c: pg::Constraint) -> Result<Identity> {
    Ok(Identity { always: c.generated_when == "a", options: options(c.options)? })
}
