//! PostgreSQL's other overloads of names that we have. They take part in resolution, so that a
//! call which means one of them is refused instead of running another.

use crate::function::registry::Registry;

pub fn register(r: &mut Registry) {
    for signature in [
        "~~ !~~(bytea, bytea) bool",
        "like_escape(bytea, bytea) bytea",
        "length(bytea, name) int4",
        "@@(text, text) bool",
        "*= *<> *< *<= *> *>=(record, record) bool",
        "+ -(_aclitem, aclitem) _aclitem",
        "@>(_aclitem, aclitem) bool",
        "age(xid) int4",
        "abbrev(cidr) text",
        "overlaps(timetz, timetz, timetz, timetz) bool",
    ] {
        r.refuse(signature);
    }
}
