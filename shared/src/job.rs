//! Which job a process belongs to, from what its launcher put into the environment.

use std::env;

use crate::host;
pub use crate::host::name as host;

/// Set by `omptop run`, so that all that it starts is one job.
pub const JOB_VARIABLE: &str = "OMPTOP_JOB";

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn first_of(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

/// The rank that `mpirun` or `srun` gave this process.
pub fn rank() -> Option<u32> {
    Some(launch()?.rank)
}

/// The number of ranks that were launched together with this process, if its launcher tells.
pub fn ranks() -> Option<u32> {
    launch()?.ranks
}

/// A name that all ranks of one `mpirun` or `srun` share, on every host. None in a process that is no rank.
pub fn launch_id() -> Option<String> {
    Some(launch()?.id.unwrap_or_else(hydra_id))
}

/// Whether this process's launcher sends `SIGKILL` when another rank fails, with no time to save before it.
pub fn may_be_killed_at_once() -> bool {
    launch().is_some_and(|launch| launch.kills_at_once)
}

/// What one launcher's variables say. A process also inherits those of the launchers that started its launcher, so
/// each is read as a whole: a mixture would, for example, count `srun`'s daemons as the ranks of `mpirun`.
struct Launch {
    rank: u32,
    ranks: Option<u32>,
    id: Option<String>,
    kills_at_once: bool,
}

impl Launch {
    fn new(rank: &[&str], ranks: &[&str], id: Option<String>) -> Option<Launch> {
        Some(Launch { rank: number(rank)?, ranks: number(ranks), id, kills_at_once: false })
    }
}

fn number(names: &[&str]) -> Option<u32> {
    first_of(names)?.parse().ok()
}

/// The innermost launcher. An MPI library's own runs inside a batch system's, so it is tried before that.
fn launch() -> Option<Launch> {
    [flux, open_mpi, hydra, mpirun_rsh, jsrun, srun, pals, any_pmi]
        .into_iter()
        .find_map(|launcher| launcher())
}

/// Flux is tried first, because it may itself have been started by `mpirun`. It clears that `mpirun`'s PMI variables,
/// so a size that differs from Flux's own comes from a launcher inside the Flux task.
fn flux() -> Option<Launch> {
    let id = first_of(&["FLUX_JOB_ID_PATH", "FLUX_JOB_ID"])?;
    let flux = Launch::new(&["FLUX_TASK_RANK"], &["FLUX_JOB_SIZE"], Some(format!("flux-{id}")))?;
    let of_open_mpi = variable("PMIX_RANK").and(number(&["OMPI_COMM_WORLD_SIZE"]));
    let has_inner_launcher =
        [of_open_mpi, number(&["PMI_SIZE"])].into_iter().flatten().any(|size| Some(size) != flux.ranks);
    if has_inner_launcher { None } else { Some(flux) }
}

fn open_mpi() -> Option<Launch> {
    // Open MPI 4's namespace comes from a process id and can repeat, so its random transport key is preferred.
    let id = first_of(&["OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE"]);
    let id = jsrun().and_then(|jsrun| jsrun.id).or(id).or_else(slurm_step);
    // Version 5 sends `SIGTERM` first, and `SIGKILL` some milliseconds later.
    let kills_at_once = variable("PRTE_LAUNCHED").is_some();
    Some(Launch { kills_at_once, ..Launch::new(&["OMPI_COMM_WORLD_RANK"], &["OMPI_COMM_WORLD_SIZE"], id)? })
}

/// The launcher of MPICH and its descendants, such as Intel MPI.
fn hydra() -> Option<Launch> {
    first_of(&["MPI_LOCALRANKID", "I_MPI_HYDRA_UUID"])?;
    let id = variable("I_MPI_HYDRA_UUID").map(|uuid| format!("hydra-{uuid}"));
    Some(Launch { kills_at_once: true, ..Launch::new(&["PMI_RANK", "PMI_ID"], &["PMI_SIZE"], id)? })
}

/// MVAPICH's other launcher.
fn mpirun_rsh() -> Option<Launch> {
    Launch::new(&["PMI_ID"], &["MPIRUN_NPROCS"], Some(format!("mpirun_rsh-{}", variable("MPIRUN_ID")?)))
}

/// LSF's launcher. Its namespaces may repeat between batch jobs, so the id includes the batch job's.
fn jsrun() -> Option<Launch> {
    let id = format!("jsrun-{}.{}", variable("LSB_JOBID")?, variable("PMIX_NAMESPACE")?);
    Launch::new(&["JSM_NAMESPACE_RANK"], &["JSM_NAMESPACE_SIZE"], Some(id))
}

/// Slurm's PMI plugins give the step's size and a namespace that begins with `slurm`. Any other size or namespace
/// comes from a launcher inside the step.
fn srun() -> Option<Launch> {
    let step = Launch::new(&["SLURM_PROCID"], &["SLURM_STEP_NUM_TASKS"], Some(slurm_step()?))?;
    let is_own = number(&["PMI_SIZE"]).is_none_or(|size| Some(size) == step.ranks)
        && variable("PMIX_NAMESPACE").is_none_or(|name| name.starts_with("slurm"));
    is_own.then_some(step)
}

/// A batch script has a Slurm rank but is in no step. Batch, external and interactive steps have the highest numbers.
fn slurm_step() -> Option<String> {
    let step = number(&["SLURM_STEP_ID"]).filter(|&step| step < u32::MAX - 16)?;
    Some(format!("slurm-{}.{step}", variable("SLURM_JOB_ID")?))
}

/// HPE's `mpiexec` and `aprun`.
fn pals() -> Option<Launch> {
    Launch::new(&["PALS_RANKID"], &["PMI_SIZE"], variable("PALS_APID"))
}

fn any_pmi() -> Option<Launch> {
    let id = variable("PMIX_NAMESPACE").or_else(slurm_step);
    Launch::new(&["PMIX_RANK", "PMI_RANK", "PMI_ID"], &["PMI_SIZE"], id)
}

/// MPICH's launcher names no job, but each of its proxies is told where the launcher listens.
fn hydra_id() -> String {
    match host::option_of_ancestor("--control-port") {
        Some(port) => format!("hydra-{port}"),
        None => process_id(std::os::unix::process::parent_id()),
    }
}

/// Names one process among all hosts. A later process with the same pid gets another name.
pub fn process_id(pid: u32) -> String {
    format!("{}-{}", host::name(), host::unique_pid(pid))
}
