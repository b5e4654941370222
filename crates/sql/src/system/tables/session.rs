//! The state of the session that asks.

use crate::{exec::Run, system::rows::Rows};

pub fn settings(run: &Run, out: &mut Rows) {
    for shown in run.session.settings_over(&run.settings).all(run.modes) {
        out.add()
            .set("name", shown.name)
            .set("setting", &shown.setting)
            .set("unit", shown.unit)
            .set("context", if shown.read_only { "internal" } else { "user" })
            .set("vartype", shown.ty)
            .set("source", if shown.setting == shown.initial { "default" } else { "session" })
            .set("reset_val", &shown.initial)
            .set("pending_restart", false);
    }
}
