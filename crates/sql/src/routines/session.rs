//! Functions about the session and its settings.

use std::time::Duration;

use deadpan_types::{
    Result,
    Type::{Bool, Float8, Int4, Name, Text, Void},
    Value, ValueRef, bail,
};

use super::{Pending, Routine};
use crate::{Canceller, exec::Run, settings::SERVER_VERSION};

pub const ROUTINES: &[Routine] = &[
    Routine::new("current_database", &[], Name, |run, _| Ok((*run.settings.database).into())),
    Routine::new("current_setting", &[Text], Text, current_setting),
    Routine::new("current_setting", &[Text, Bool], Text, current_setting),
    Routine::new("current_user", &[], Name, user),
    Routine::new("session_user", &[], Name, user),
    Routine::new("pg_backend_pid", &[], Int4, |run, _| Ok(Value::Int(run.settings.backend.into()))),
    Routine::new("pg_cancel_backend", &[Int4], Bool, |run, backend| {
        signal(run, backend, Canceller::cancel)
    })
    .volatile(),
    Routine::new("pg_terminate_backend", &[Int4], Bool, |run, backend| {
        signal(run, backend, Canceller::terminate)
    })
    .volatile(),
    Routine::new("pg_client_encoding", &[], Name, |run, _| {
        Ok(run.settings.get("client_encoding").as_str().into())
    }),
    Routine::new("getdatabaseencoding", &[], Name, |_, _| Ok("UTF8".into())),
    Routine::new("pg_is_in_recovery", &[], Bool, |_, _| Ok(false.into())),
    Routine::waiting("pg_sleep", &[Float8], Void, sleep),
    Routine::new("set_config", &[Text, Text, Bool], Text, set_config).volatile().called_on_null(),
    Routine::new("version", &[], Text, |_, _| {
        Ok(format!("PostgreSQL {SERVER_VERSION}").as_str().into())
    }),
];

fn user(run: &Run, _: &[ValueRef]) -> Result<Value> {
    Ok((*run.settings.user).into())
}

fn signal(run: &Run, arguments: &[ValueRef], send: fn(&Canceller)) -> Result<Value> {
    let backend = arguments[0].as_int().unwrap_or_default() as u32;
    Ok(run.engine.backends.find(backend).inspect(send).is_some().into())
}

fn current_setting(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let name = arguments[0].as_str().unwrap_or_default();
    match run.session.settings_over(&run.settings).show(name, run.modes) {
        Ok((_, value)) => Ok(value.as_str().into()),
        Err(_) if arguments.get(1) == Some(&ValueRef::Bool(true)) => Ok(Value::Null),
        Err(error) => Err(error),
    }
}

fn set_config(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let Some(name) = arguments[0].as_str() else {
        bail!(NULL_VALUE_NOT_ALLOWED, "SET requires parameter name")
    };
    let local = arguments[2].as_bool().unwrap_or_default();
    run.session.assign(&run.settings, name, arguments[1].as_str(), local)?;
    current_setting(run, &arguments[..1])
}

fn sleep<'a>(run: &'a Run, arguments: &'a [ValueRef]) -> Pending<'a> {
    const A_YEAR: f64 = 3.2e7;
    let seconds = arguments[0].as_float().unwrap_or_default().min(A_YEAR);
    let duration = Duration::try_from_secs_f64(seconds).unwrap_or_default();
    Box::pin(async move {
        run.engine.environment.sleep(duration).await;
        Ok("".into())
    })
}
