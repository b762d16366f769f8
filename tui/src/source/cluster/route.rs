//! How a relay is started on another host: through Slurm or ssh, with the user's own log-in.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "Clusters")]
pub struct Options {
    /// A batch job. Without --hosts, its nodes are reached through Slurm
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// Hosts to reach through ssh
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    hosts: Vec<String>,
    /// The ssh command, with any options
    #[arg(long, value_name = "COMMAND", env = "OMPTOP_SSH", default_value = "ssh")]
    ssh: String,
    /// Where omptop is on the other hosts [default: where it is here]
    #[arg(long, value_name = "PATH", env = "OMPTOP_REMOTE")]
    remote_omptop: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub host: String,
    pub words: Vec<OsString>,
    /// The allocation in which the relay runs. When it is over, nothing comes back.
    pub slurm_job: Option<String>,
}

#[derive(Clone)]
pub struct Routes {
    pub routes: Vec<Route>,
    /// Other jobs on the hosts are left out.
    pub batch_job: Option<String>,
}

impl Options {
    /// None if the options name no other host.
    pub fn routes(&self) -> Result<Option<Routes>> {
        let omptop = || {
            Ok::<_, anyhow::Error>(
                self.remote_omptop.as_ref().map_or_else(env::current_exe, |path| Ok(PathBuf::from(path)))?,
            )
        };
        if !self.hosts.is_empty() {
            let relay = shlex::try_join([&*omptop()?.to_string_lossy(), "relay"])?;
            let routes = self.hosts.iter().map(|host| self.by_ssh(host, &relay)).collect::<Result<_>>()?;
            return Ok(Some(Routes { routes, batch_job: self.job.clone() }));
        }
        let Some(job) = &self.job else { return Ok(None) };
        let (job, hosts) = allocation(job)?;
        let omptop = omptop()?;
        let routes = hosts.into_iter().map(|host| by_slurm(&job, host, omptop.clone())).collect();
        Ok(Some(Routes { routes, batch_job: Some(job) }))
    }

    fn by_ssh(&self, host: &str, relay: &str) -> Result<Route> {
        ensure!(!host.is_empty() && !host.starts_with('-'), "{host:?} is not a host's name");
        let ssh =
            shlex::split(&self.ssh).filter(|words| !words.is_empty()).context("--ssh is not a command")?;
        // Nobody could answer a prompt, and a dead connection has to end so that it can be made again.
        let options =
            ["-T", "-oBatchMode=yes", "-oConnectTimeout=10", "-oServerAliveInterval=5", host, relay];
        let words = ssh.iter().map(String::as_str).chain(options).map(OsString::from).collect();
        Ok(Route { host: host.to_owned(), words, slurm_job: None })
    }
}

/// Each node has a step of its own, so that losing one ends no other.
fn by_slurm(job: &str, host: String, omptop: PathBuf) -> Route {
    let fixed = "srun --overlap --nodes=1 --ntasks=1 --cpus-per-task=1 --cpu-bind=none --gres=none --mpi=none \
                 --job-name=omptop --chdir=/ --quiet";
    let mut words: Vec<OsString> = fixed.split_whitespace().map(OsString::from).collect();
    words.extend([
        format!("--jobid={job}").into(),
        format!("--nodelist={host}").into(),
        omptop.into(),
        "relay".into(),
    ]);
    Route { host, words, slurm_job: Some(job.to_owned()) }
}

impl Route {
    pub fn command(&self) -> Command {
        let mut command = without_slurm_settings(Command::new(&self.words[0]));
        command.args(&self.words[1..]);
        command
    }

    /// A controller that does not answer says nothing about the job.
    pub fn is_over(&self) -> bool {
        let Some(job) = &self.slurm_job else { return false };
        match queue(job, "%T") {
            Ok(state) => !["RUNNING", "SUSPENDED"].contains(&state.trim()),
            Err(error) => error.to_string().contains("Invalid job id"),
        }
    }
}

/// The job's own id, which an array's task does not show in its name, and its hosts.
fn allocation(job: &str) -> Result<(String, Vec<String>)> {
    let line = queue(job, "%A %T %N")?;
    ensure!(line.lines().count() <= 1, "job {job} has several parts; name one, as in {job}_0");
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [id, "RUNNING" | "SUSPENDED", nodes] => Ok((
            id.to_owned(),
            slurm("scontrol", &["show", "hostnames", nodes])?.lines().map(str::to_owned).collect(),
        )),
        [_, state, ..] => bail!("job {job} is {}, not running", state.to_lowercase()),
        _ => bail!("job {job} has ended; open the profile that `omptop run` saved"),
    }
}

fn queue(job: &str, format: &str) -> Result<String> {
    slurm("squeue", &["--noheader", &format!("--jobs={job}"), "--format", format])
}

fn slurm(tool: &str, arguments: &[&str]) -> Result<String> {
    let output = without_slurm_settings(Command::new(tool)).args(arguments).output();
    let output = output
        .with_context(|| format!("cannot run {tool}; without Slurm, name the job's hosts with --hosts"))?;
    ensure!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The shell may be in another allocation, or set defaults that would change the relay's step or its output.
fn without_slurm_settings(mut command: Command) -> Command {
    for (name, _) in env::vars_os() {
        let starts =
            |prefixes: &[&str]| prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix));
        if starts(&["SLURM_", "SRUN_", "SQUEUE_"]) && !starts(&["SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT"])
        {
            command.env_remove(&name);
        }
    }
    command
}
