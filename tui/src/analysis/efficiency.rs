//! The POP efficiencies, in the multiplicative hybrid model that TALP uses.

use serde::Serialize;

use super::{Activity, ProcessSummary};

/// Each is from 0 to 1, or none where it does not apply. `parallel` is the product of `openmp` and `mpi`,
/// and each of those is the product of its factors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Efficiency {
    /// Useful time over all threads' time.
    pub parallel: Option<f64>,
    pub openmp: Option<f64>,
    pub openmp_serial: Option<f64>,
    pub openmp_load_balance: Option<f64>,
    pub openmp_scheduling: Option<f64>,
    pub mpi: Option<f64>,
    pub mpi_load_balance: Option<f64>,
    pub mpi_communication: Option<f64>,
}

impl Efficiency {
    pub(super) fn of(processes: &[ProcessSummary]) -> Efficiency {
        let sum = |chosen: fn(Activity) -> bool| {
            processes.iter().map(|process| process.sum_ns(chosen)).sum::<f64>()
        };
        let all: f64 = processes.iter().map(ProcessSummary::capacity_ns).sum();
        let outside_mpi = all - processes.iter().map(ProcessSummary::mpi_loss_ns).sum::<f64>();
        let device_wait: f64 = processes.iter().map(ProcessSummary::device_wait_ns).sum();
        let useful = sum(Activity::is_useful) + device_wait;
        let imbalance = sum(|activity| activity.is_barrier() || activity == Activity::Taskwait) - device_wait;
        let absent: f64 = processes.iter().map(|process| process.idleness().absent_ns).sum();
        let scheduling = absent + sum(|activity| activity.is_overhead() || activity.is_lock_wait());
        let useful_or_idle = outside_mpi - imbalance - scheduling;
        let mut efficiency = Efficiency { parallel: ratio(useful, all), ..Efficiency::default() };
        if sum(|activity| !matches!(activity, Activity::Serial | Activity::Mpi | Activity::Idle)) > 0.0 {
            efficiency.openmp = ratio(useful, outside_mpi);
            efficiency.openmp_serial = ratio(useful, useful_or_idle);
            efficiency.openmp_load_balance = ratio(useful_or_idle, useful_or_idle + imbalance);
            efficiency.openmp_scheduling = ratio(useful_or_idle + imbalance, outside_mpi);
        }
        if sum(|activity| activity == Activity::Mpi) > 0.0 {
            // A helper process that never calls MPI would hide all communication.
            let ranks = processes.iter().filter(|process| process.mpi_loss_ns() > 0.0);
            let shares = ranks.filter_map(|rank| ratio(rank.mpi_loss_ns(), rank.capacity_ns()));
            efficiency.mpi = ratio(outside_mpi, all);
            efficiency.mpi_communication = shares.reduce(f64::min).map(|least| 1.0 - least);
            efficiency.mpi_load_balance = efficiency
                .mpi
                .zip(efficiency.mpi_communication)
                .and_then(|(mpi, communication)| ratio(mpi, communication));
        }
        efficiency
    }

    /// The measures that apply, each with its depth in the hierarchy and its name.
    pub fn measures(&self) -> impl Iterator<Item = (usize, &'static str, f64)> + use<> {
        [
            (0, "parallel efficiency", self.parallel),
            (1, "OpenMP", self.openmp),
            (2, "serial", self.openmp_serial),
            (2, "load balance", self.openmp_load_balance),
            (2, "scheduling", self.openmp_scheduling),
            (1, "MPI", self.mpi),
            (2, "load balance", self.mpi_load_balance),
            (2, "communication", self.mpi_communication),
        ]
        .into_iter()
        .filter_map(|(depth, name, value)| Some((depth, name, value?)))
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| (part / whole).clamp(0.0, 1.0))
}
