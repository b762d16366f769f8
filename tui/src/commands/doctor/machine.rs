//! Checks of this host and of the environment.

use std::env;

use omptop_shared::clock::Clock;
use omptop_shared::discovery::FOLDER;
use rustix::fs::statvfs;

use super::Check;
use crate::symbols::inspect;
use crate::{embedded, text};

/// Enough for a large process, beside what the agent leaves to MPI.
const ENOUGH_BYTES: u64 = 32 << 20;

pub fn examine() -> Vec<Check> {
    let mut checks = vec![agent(), shared_memory(), clock()];
    let obstacles = obstacles();
    if obstacles.is_empty() {
        checks.push(Check::good("environment", "no setting or other tool is in the way"));
    }
    checks.extend(obstacles);
    checks
}

fn agent() -> Check {
    const CURE: &str = "set XDG_CACHE_HOME to a folder of your own that all nodes see";
    match embedded::agent() {
        Ok(path) if ["/tmp", "/var/tmp"].iter().any(|local| path.starts_with(local)) => {
            Check::note("agent", format!("{}, which other nodes do not see", path.display()), CURE)
        }
        Ok(path) => Check::good("agent", path.display().to_string()),
        Err(error) => Check::fault("agent", error.to_string().replace("\n ", ";"), CURE),
    }
}

fn shared_memory() -> Check {
    const SUBJECT: &str = "shared memory";
    let space = tempfile::tempfile_in(FOLDER).and_then(|_| Ok(statvfs(FOLDER)?));
    let space = match space {
        Ok(space) => space,
        Err(error) => {
            return Check::fault(SUBJECT, format!("{FOLDER}: {error}"), format!("mount a tmpfs on {FOLDER}"));
        }
    };
    let (free, all) = (space.f_bavail * space.f_frsize, space.f_blocks * space.f_frsize);
    let found = format!("{} of {} free in {FOLDER}", text::bytes(free), text::bytes(all));
    if all == 0 || free >= ENOUGH_BYTES {
        return Check::good(SUBJECT, found);
    }
    let check = if free <= all / 8 { Check::fault } else { Check::note };
    check(SUBJECT, found, "free some (`omptop clean`), or enlarge it (in Docker, --shm-size)")
}

fn clock() -> Check {
    match Clock::choose() {
        Clock::CycleCounter => Check::good("clock", "the processor's cycle counter"),
        Clock::System => Check::note(
            "clock",
            "the system clock, which is as right as the cycle counter but costs more",
            "unset OMPTOP_CLOCK, or see with `dmesg | grep -i clocksource` why the kernel distrusts the counter",
        ),
    }
}

fn obstacles() -> Vec<Check> {
    const SUBJECT: &str = "environment";
    let variable = |name| env::var(name).unwrap_or_default();
    let others = |name, separators: &[char]| {
        let list = variable(name);
        Vec::from_iter(
            list.split(separators)
                .filter(|item| !item.is_empty() && !item.contains("libomptop"))
                .map(str::to_owned),
        )
    };
    let mut checks = Vec::new();
    if variable("OMP_TOOL").eq_ignore_ascii_case("disabled") {
        checks.push(Check::fault(
            SUBJECT,
            "OMP_TOOL=disabled keeps all runtimes but GCC's from starting a tool",
            "unset OMP_TOOL",
        ));
    }
    if ["0", "off"].contains(&variable("OMPTOP_MODE").to_lowercase().as_str()) {
        checks.push(Check::fault(SUBJECT, "OMPTOP_MODE turns the agent off", "unset OMPTOP_MODE"));
    }
    for tool in others("OMP_TOOL_LIBRARIES", &[':']) {
        let found =
            format!("a runtime starts one tool, so {tool} in OMP_TOOL_LIBRARIES will not run beside omptop");
        checks.push(Check::note(SUBJECT, found, "use the two in separate runs"));
    }
    let is_tool = |library: &String| inspect(library.as_ref()).is_ok_and(|found| found.is_tool);
    for tool in others("LD_PRELOAD", &[':', ' ']).into_iter().filter(is_tool) {
        let found = format!("{tool} in LD_PRELOAD is an OMPT tool, and a runtime starts only the first");
        checks.push(Check::fault(SUBJECT, found, "take it out of LD_PRELOAD"));
    }
    checks
}
