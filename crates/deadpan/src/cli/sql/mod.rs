//! `deadpan sql`.

mod input;
mod printer;
mod split;
mod table;

use std::{
    fs::File,
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    time::Instant,
};

use anyhow::{Context, Result, anyhow, bail};
use clap::ArgMatches;
use deadpan::{Connection, Status};
use tokio::signal::unix::{SignalKind, signal};

use crate::{fatal, options::DatabaseOptions, password};
use input::Input;
use printer::{Printer, Style};
use split::Splitter;

const HELP: &str = r"End each statement with a semicolon. Ctrl-C cancels one.
  \timing  show how long each statement takes, or stop showing it
  \q       quit";

#[derive(clap::Args)]
pub struct Args {
    /// SQL to run; may be repeated
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    command: Vec<String>,
    /// A script to run, or - for standard input; may be repeated
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    database: DatabaseOptions,
}

enum Job {
    Command(String),
    Script(PathBuf, File),
    StandardInput,
}

/// The jobs in the order of the command line. Files are opened now, so that a missing one runs nothing.
fn jobs(commands: Vec<String>, files: Vec<PathBuf>, matches: &ArgMatches) -> Result<Vec<Job>> {
    let places = |name| matches.indices_of(name).into_iter().flatten();
    let mut jobs: Vec<_> = places("command").zip(commands.into_iter().map(Job::Command)).collect();
    for (place, path) in places("file").zip(files) {
        let job = if path.as_os_str() == "-" {
            Job::StandardInput
        } else {
            let file =
                File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
            Job::Script(path, file)
        };
        jobs.push((place, job));
    }
    jobs.sort_by_key(|(place, _)| *place);
    Ok(jobs.into_iter().map(|(_, job)| job).collect())
}

pub fn run(args: Args, matches: &ArgMatches) -> Result<ExitCode> {
    let jobs = jobs(args.command, args.file, matches)?;
    let database = password::open_and_adopt(args.database)?;
    let outcome =
        Shell { connection: database.connect(), style: args.style, timing: false }.run(jobs);
    if let Err(error) = &outcome {
        eprintln!("{error:#}");
    }
    database.close().map_err(fatal)?;
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Shell {
    connection: Connection,
    style: Style,
    timing: bool,
}

impl Shell {
    /// Stops at the first error, except at a terminal.
    fn run(mut self, jobs: Vec<Job>) -> Result<()> {
        let mut stdin = Input::script("<stdin>", io::stdin());
        match jobs.is_empty() {
            true if io::stdin().is_terminal() => self.interact()?,
            true => self.read(&mut stdin)?,
            false => jobs.into_iter().try_for_each(|job| match job {
                Job::Command(sql) => self.execute(&sql, &mut stdin),
                Job::Script(path, file) => {
                    self.read(&mut Input::script(path.display().to_string(), file))
                }
                Job::StandardInput => self.read(&mut stdin),
            })?,
        }
        if self.connection.status() != Status::Idle {
            eprintln!("WARNING:  the transaction that was still open is rolled back");
        }
        Ok(())
    }

    fn interact(&mut self) -> Result<()> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_io().build()?;
        let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;
        let canceller = self.connection.canceller();
        runtime.spawn(async move {
            while interrupts.recv().await.is_some() {
                canceller.cancel();
            }
        });
        println!(r"Deadpan {}. Type \? for help.", env!("CARGO_PKG_VERSION"));
        self.read(&mut Input::terminal()?)
    }

    fn read(&mut self, input: &mut Input) -> Result<()> {
        let mut splitter = Splitter::default();
        loop {
            let line = match input.line(&self.prompt(&splitter)) {
                Ok(Some(line)) => line,
                Ok(None) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                    splitter = Splitter::default();
                    continue;
                }
                Err(error) => bail!("{}{error}", input.place()),
            };
            let outcome = match line.trim().strip_prefix('\\').filter(|_| splitter.is_idle()) {
                Some("q") => break,
                Some(command) => self.meta_command(command),
                None => splitter.push(&line).iter().try_for_each(|sql| self.execute(sql, input)),
            };
            match (outcome, &input) {
                (Ok(()), _) => {}
                (Err(error), Input::Terminal(_)) => eprintln!("{error}"),
                (Err(error), Input::Script { .. }) => bail!("{}{error}", input.place()),
            }
        }
        // A script's last statement needs no semicolon, but half a typed one is abandoned.
        if !splitter.is_idle() && matches!(input, Input::Script { .. }) {
            self.execute(&splitter.finish(), input)
                .map_err(|error| anyhow!("{}{error}", input.place()))?;
        }
        Ok(())
    }

    fn prompt(&self, splitter: &Splitter) -> String {
        let status = match self.connection.status() {
            Status::Idle => "",
            Status::InTransaction => "*",
            Status::Failed => "!",
        };
        format!("deadpan{}{status}# ", if splitter.is_idle() { '=' } else { '-' })
    }

    fn meta_command(&mut self, command: &str) -> Result<()> {
        match command {
            "?" => eprintln!("{HELP}"),
            "timing" => self.timing = !self.timing,
            _ => bail!(
                r"\{command} is not supported: \? lists what is; for the rest, use psql with `deadpan serve`"
            ),
        }
        Ok(())
    }

    fn execute(&mut self, sql: &str, copy_source: &mut Input) -> Result<()> {
        let start = Instant::now();
        let outcome = self.connection.run_with(sql, &mut Printer::new(self.style, copy_source));
        if self.timing {
            eprintln!("Time: {:.3} ms", start.elapsed().as_secs_f64() * 1e3);
        }
        outcome.map_err(|error| anyhow!(printer::describe(&error)))
    }
}
