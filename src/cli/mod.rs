//! The command line. Each command reads its arguments, calls below, and prints.

mod board;
mod build;
mod checkout;
mod clean;
mod discover;
mod doctor;
mod episode;
mod exec;
mod export;
mod grade;
mod limits;
mod list;
mod merge;
mod output;
mod progress;
mod report;
mod run;
mod score;
mod summary;
mod verify;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, CommandFactory as _, Parser, Subcommand};

use self::output::{say, warn};
use crate::base::fault::Blame;
use crate::base::interrupt;
use crate::base::text::count;
use crate::config;
use crate::config::{Config, FILE_NAME, Flags, Origin};
use crate::copies::novelty::Excluded;
use crate::environment::Machine;
use crate::pipeline::cluster;
use crate::pipeline::cluster::Cluster;
use crate::set::subset::{Filters, Subset};

const YES: u8 = 0;
const NO: u8 = 1;
const WRONG_USAGE: u8 = 2;
const MACHINE_FAILED: u8 = 3;
const EXEC_TIMED_OUT: u8 = 124;
const EXEC_FAILED: u8 = 125;

/// Turns repositories into coding tasks that are proven by execution.
#[derive(Parser)]
#[command(version, after_help = "Start with: taskmine run pypi:toolz==1.0.0")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Everywhere")]
struct Global {
    /// The settings [default: pipeline.toml, if it exists; unless it is named here, it cannot
    /// weaken safety]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where untrusted code runs [default: auto]
    #[arg(long, global = true, ignore_case = true, value_parser = ["auto", "bubblewrap", "docker", "none"])]
    sandbox: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Print no progress
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Print more: every dropped candidate, every failed test
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Mine tasks from repositories
    Run(run::Arguments),
    /// Find licensed repositories on GitHub, as lines for repos.txt
    Discover(discover::Arguments),
    /// List the tasks of a set
    List(list::Arguments),
    /// Write a task's workspace as the agent gets it
    Checkout(checkout::Arguments),
    /// Run a command in the agent's environment
    Exec(exec::Arguments),
    /// Grade a submission
    Grade(grade::Arguments),
    /// Repeat the gates on tasks or sets
    Verify(verify::Arguments),
    /// Build the tasks' Docker images, tagged by their content
    Build(build::Arguments),
    /// Make one set from several, such as the shards of a job array
    Merge(merge::Arguments),
    /// Score models on a set, from predictions or Harbor's jobs
    Score(score::Arguments),
    /// Write a page on which to review a set
    Report(report::Arguments),
    /// Write a set in the format of another tool
    Export(export::Arguments),
    /// Check that this machine can mine and grade
    Doctor,
    /// Free what taskmine keeps on this machine, apart from tasks
    Clean(clean::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Serve one episode of the Python package, on the standard streams
    #[command(hide = true)]
    Episode(episode::Arguments),
    /// Do one job on a node of a Ray cluster
    #[command(hide = true)]
    Work,
}

/// Runs the command, and returns the exit code.
pub fn main() -> u8 {
    let Cli { command, global } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            let matches = Cli::command().ignore_errors(true).try_get_matches();
            let is_exec = matches.is_ok_and(|matches| matches.subcommand_name() == Some("exec"));
            return [[YES, YES], [WRONG_USAGE, EXEC_FAILED]][usize::from(error.use_stderr())]
                [usize::from(is_exec)];
        }
    };
    let is_exec = matches!(command, Command::Exec(_));
    let run = || -> Result<u8> {
        interrupt::listen()?;
        global.name_idle_settings(&command)?;
        let code = dispatch(command, &global)?;
        output::finish()?;
        Ok(code)
    };
    run().unwrap_or_else(|error| {
        warn!("error: {error:#}");
        match Blame::of(&error) {
            Blame::Interrupted => interrupt::EXIT_CODE,
            _ if is_exec => EXEC_FAILED,
            Blame::Machine => MACHINE_FAILED,
            Blame::Usage | Blame::Unsuitable | Blame::Broken => WRONG_USAGE,
        }
    })
}

fn dispatch(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::Run(arguments) => run::main(arguments, global),
        Command::Discover(arguments) => discover::main(arguments, global),
        Command::List(arguments) => list::main(&arguments, global),
        Command::Checkout(arguments) => checkout::main(&arguments, global),
        Command::Exec(arguments) => exec::main(&arguments, global),
        Command::Grade(arguments) => grade::main(&arguments, global),
        Command::Verify(arguments) => verify::main(&arguments, global),
        Command::Build(arguments) => build::main(&arguments, global),
        Command::Merge(arguments) => merge::main(&arguments, global),
        Command::Episode(arguments) => episode::main(&arguments, global),
        Command::Work => cluster::worker::work().map(|()| YES),
        Command::Score(arguments) => score::main(&arguments, global),
        Command::Report(arguments) => report::main(&arguments, global),
        Command::Export(arguments) => export::main(&arguments, global),
        Command::Doctor => doctor::main(global),
        Command::Clean(arguments) => clean::main(&arguments, global),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "taskmine", &mut script);
            say!("{}", String::from_utf8_lossy(&script));
            Ok(YES)
        }
    }
}

/// Ray takes `local`, or no address, as the wish for a cluster of its own.
fn ray_address(text: &str) -> Result<String, &'static str> {
    let address = text.trim();
    let is_valid = address.eq_ignore_ascii_case("auto")
        || crate::base::text::pattern!(r"(?i)^(ray://)?[\w.:\[\]-]+:\d{1,5}$").is_match(address);
    is_valid
        .then(|| address.to_lowercase())
        .ok_or("give auto, the head's HOST:PORT, or ray://HOST:PORT")
}

impl Global {
    /// Somebody who names a file expects it to have an effect.
    fn name_idle_settings(&self, command: &Command) -> Result<()> {
        if self.config.is_none() || matches!(command, Command::Run(_)) {
            return Ok(());
        }
        let idle = self.config(Flags::default())?.settings.changed_for_mining();
        if let Some(names) = idle.filter(|_| !self.quiet) {
            warn!(
                "warning: only `taskmine run` reads {names}; \
                 `export --help` shows what can be changed afterwards"
            );
        }
        Ok(())
    }

    /// Goes without what a file that was only found may not set.
    fn config(&self, flags: Flags) -> Result<Config> {
        self.config_for_workspace(flags, None)
    }

    /// A `pipeline.toml` inside the workspace is part of a submission, and is not read.
    fn config_for_workspace(&self, flags: Flags, workspace: Option<&Path>) -> Result<Config> {
        let mut origin = Origin::find(self.config.as_deref());
        if origin == Origin::Found && workspace.is_some_and(config::is_found_in) {
            warn!(
                "warning: {FILE_NAME} lies in the workspace, so it is not read; \
                 name your settings with --config"
            );
            origin = Origin::Defaults;
        }
        let config = self.load_config(origin, flags)?;
        if let Some(complaint) = config.complaint() {
            warn!("warning: {complaint}");
        }
        Ok(config)
    }

    /// The configuration for a command that makes something lasting. It refuses a file of which any
    /// part would be ignored.
    fn whole_config(&self, flags: Flags, sources: &[PathBuf]) -> Result<Config> {
        let mut origin = Origin::find(self.config.as_deref());
        if origin == Origin::Found && sources.iter().any(|source| config::is_found_with(source)) {
            origin = Origin::FoundInSource;
        }
        let config = self.load_config(origin, flags)?;
        match config.complaint() {
            Some(complaint) => Err(Blame::Usage.error(complaint)),
            None => Ok(config),
        }
    }

    fn load_config(&self, origin: Origin, mut flags: Flags) -> Result<Config> {
        flags.set(
            "run",
            "sandbox",
            self.sandbox.as_deref().map(str::to_lowercase),
        );
        Config::load(origin, &flags)
    }

    fn subset(&self, filters: &Filters, set: &Path) -> Result<Subset> {
        let subset = filters.apply(set)?;
        for note in subset.notes.iter().filter(|_| !self.quiet) {
            warn!("{note}");
        }
        Ok(subset)
    }

    fn cluster(&self, address: &str, config: &Config, excluded: &Excluded) -> Result<Cluster> {
        let cluster = Cluster::join(
            address,
            &config.settings,
            excluded,
            Machine::cache(&config.settings)?,
        )?;
        match cluster.cores() {
            _ if self.quiet => {}
            0 => warn!(
                "warning: the Ray cluster has no core now, so the work waits until a node joins"
            ),
            cores => warn!("using {} of the Ray cluster", count(cores, "core")),
        }
        Ok(cluster)
    }

    fn machine(&self, config: &Config) -> Result<Machine> {
        let machine = Machine::open(&config.settings)?;
        if let Some(reason) = machine.fallback.as_ref().filter(|_| !self.quiet) {
            warn!("using Docker, because {reason}");
        }
        if machine.sandbox.name() == "none" && !self.quiet {
            warn!("warning: there is no sandbox, so untrusted code runs with your rights");
        }
        Ok(machine)
    }
}
