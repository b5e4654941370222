//! `deadpan verify`.

use std::{
    io::{self, Write},
    thread,
};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    control::{self, REPORT_INTERVAL, Report},
    fatal,
    options::DatabaseOptions,
    units::format_size,
};

pub fn run(options: DatabaseOptions) -> Result<()> {
    let checked = match control::request_verify(&options.state)? {
        Some(reports) => {
            eprintln!(
                "Verifying the store of the server that is running on {}.",
                options.state.display()
            );
            follow(reports)?
        }
        None => {
            let database = options.open_existing()?;
            let verification = database.engine().kv().verify();
            let checked = follow(|| {
                thread::sleep(REPORT_INTERVAL);
                Ok(Report::of(&verification))
            })?;
            database.close().map_err(fatal)?;
            checked
        }
    };
    Ok(writeln!(
        io::stdout(),
        "The store is whole: {} read and authenticated.",
        format_size(checked)
    )?)
}

/// Shows progress at a terminal, and returns the job's size once it is finished.
fn follow(mut next_report: impl FnMut() -> Result<Report>) -> Result<u64> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    loop {
        match next_report()? {
            Report::Running { done, total } => {
                bar.set_length(total);
                bar.set_position(done);
            }
            Report::Finished { total } => return Ok(total),
            Report::Failed(cause) => bail!(cause),
        }
    }
}
