//! Which job a process belongs to, from what its launcher put into the environment.

use std::env;

/// Set by `omptop run`, so that all that it starts is one job.
pub const JOB_VARIABLE: &str = "OMPTOP_JOB";

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn first_of(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The rank that `mpirun` or `srun` gave this process. A batch script has a Slurm rank but is in no step.
pub fn rank() -> Option<u32> {
    let of_mpi = first_of(&["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID"]);
    of_mpi.or_else(|| slurm_step().and(variable("SLURM_PROCID")))?.parse().ok()
}

/// The number of ranks that were launched together with this process.
pub fn ranks() -> Option<u32> {
    let of_mpi = first_of(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"]);
    of_mpi.or_else(|| slurm_step().and(variable("SLURM_STEP_NUM_TASKS")))?.parse().ok()
}

/// The batch system's id of the job.
pub fn batch_job() -> Option<String> {
    first_of(&["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"])
}

/// Slurm gives its batch, external and interactive steps the highest numbers.
fn slurm_step() -> Option<String> {
    let step = variable("SLURM_STEP_ID")?.parse::<u32>().ok().filter(|&step| step < u32::MAX - 16)?;
    Some(format!("slurm-{}.{step}", variable("SLURM_JOB_ID")?))
}

/// A name that all ranks of one `mpirun` or `srun` share. None in a process that is no rank.
pub fn launch_id() -> Option<String> {
    rank()?;
    // Open MPI 4 derives its job number from a process id, and this key is random.
    let named = first_of(&["OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE", "PALS_APID"]);
    if is_under_hydra() && named.is_none() {
        Some(hydra_id())
    } else {
        named.or_else(slurm_step).or_else(|| Some(hydra_id()))
    }
}

/// Whether the launcher of MPICH and its descendants, such as Intel MPI, started this process.
pub fn is_under_hydra() -> bool {
    first_of(&["PMI_RANK", "PMI_ID"]).is_some() && variable("MPI_LOCALRANKID").is_some()
}

/// MPICH's launcher names no job, but each of its proxies is told where the launcher listens.
fn hydra_id() -> String {
    let parent = std::os::unix::process::parent_id();
    let ancestors =
        std::iter::successors(Some(parent), |&pid| stat_field(pid, 1)?.parse().ok().filter(|&pid| pid > 1));
    let control_port = |pid: u32| {
        let command = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        command.split('\0').skip_while(|&word| word != "--control-port").nth(1).map(str::to_owned)
    };
    ancestors
        .take(8)
        .find_map(control_port)
        .map_or_else(|| process_id(parent), |port| format!("hydra-{port}"))
}

/// A name for one process that a later one with the same id does not get.
pub fn process_id(pid: u32) -> String {
    format!("{}-{pid}-{}", host(), stat_field(pid, 19).unwrap_or_default())
}

/// Counts from the field after the command's name, which is the state.
pub fn stat_field(pid: u32, index: usize) -> Option<String> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(index).map(str::to_owned)
}
