//! `omptop demo`: builds a small simulation with one unbalanced loop, runs it and opens the viewer on it.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, process, thread};

use anyhow::{Context, Result, bail, ensure};
use omptop_shared::job::{JOB_VARIABLE, process_id};

use super::run::preload;
use super::{kill_and_reap, say};
use crate::embedded::{caches, private_folder};
use crate::source::job::Job;
use crate::source::live::Live;
use crate::viewer;

const SOURCE: &str = include_str!("heat.c");

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    viewer: viewer::Options,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    viewer::require_terminal()?;
    let folder = caches().find_map(|cache| private_folder(&cache.join("demo")).ok());
    let source =
        folder.context("no folder can hold the demo; set XDG_CACHE_HOME to one of your own")?.join("heat.c");
    let name = process_id(process::id());
    let mut simulation = Simulation::start(&build(&source)?, &name)?;
    let mut job = Job::named(name);
    while !job.scan() {
        if let Some(status) = simulation.program.try_wait()? {
            bail!("the demo ended before it was recorded ({status}); `omptop doctor` looks for causes");
        }
        thread::sleep(Duration::from_millis(10));
    }
    viewer::watch(Box::new(Live::new(job)), &arguments.viewer)?;
    say(format!(
        "the demo's source is {}; record a program of your own with `omptop run -- PROGRAM`",
        source.display()
    ));
    Ok(())
}

fn build(source: &Path) -> Result<PathBuf> {
    fs::write(source, SOURCE).with_context(|| format!("cannot write {}", source.display()))?;
    let (compiler, program) = (env::var_os("CC").unwrap_or("cc".into()), source.with_extension(""));
    let status =
        Command::new(&compiler).args(["-O2", "-g", "-fopenmp"]).arg(source).arg("-o").arg(&program).status();
    ensure!(
        status.is_ok_and(|status| status.success()),
        "{} cannot build the demo; install gcc, or set CC to a C compiler that has OpenMP",
        compiler.display()
    );
    Ok(program)
}

/// Ends with the viewer, and leaves no segment.
struct Simulation {
    program: Child,
    job: Job,
}

impl Simulation {
    fn start(program: &Path, job: &str) -> Result<Simulation> {
        let mut command = Command::new(program);
        preload(&mut command)?;
        if env::var_os("OMP_NUM_THREADS").is_none() {
            // Two threads are enough to show an imbalance, and eight do not burden a shared login node.
            let threads = thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
            command.env("OMP_NUM_THREADS", threads.to_string());
        }
        let program = command.env(JOB_VARIABLE, job).stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
        Ok(Simulation { program, job: Job::named(job.to_owned()) })
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        kill_and_reap(&mut self.program);
        self.job.scan();
        self.job.remove_ended();
    }
}
