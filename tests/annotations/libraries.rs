//! Caliper, Kokkos and NVTX.

use std::path::Path;

use super::{regions, total_s};
use crate::support::{Compiler, Lab, near, on_both_runtimes, output_of, retry};

#[test]
fn caliper_regions_are_shown_and_still_reach_caliper() {
    on_both_runtimes(|lab, compiler| {
        let mock = lab.build_with("annotations/caliper_mock.cpp", compiler, &["-shared", "-fPIC"]);
        let program =
            lab.build_with("annotations/caliper.cpp", compiler, &["-DMOCK", mock.path.to_str().unwrap()]);
        let report = lab.profile(&program);
        assert_eq!(report.stdout, output_of(&mut lab.command(&program)));
        assert_eq!(
            regions(&report),
            [
                "run 1",
                "run/solve 1",
                "run/solve/steps 1",
                "run/solve/steps/inside 2",
                "run/sweeps 1",
                "run/sweeps/sweep 1"
            ]
        );
        for (name, seconds) in [("run", 0.3), ("solve", 0.25), ("steps", 0.2), ("sweeps", 0.05)] {
            near(name, total_s(&report, name), seconds);
        }
    });
}

#[test]
fn kokkos_regions_and_kernels_are_shown() {
    let lab = Lab::new();
    let flags = ["-isystem/usr/include/trilinos", "-ltrilinos_kokkoscore"];
    let program = lab.build_with("annotations/kokkos.cpp", Compiler::Gnu, &flags);
    retry(|| {
        let report = lab.profile(&program);
        assert_eq!(report.stdout, "10\n");
        assert_eq!(regions(&report), ["step 1", "step/fill 1", "step/offsets 1", "step/sum 1"]);
        near("fill", total_s(&report, "fill"), 0.1);
        near("step", total_s(&report, "step"), 0.1);
    });
}

/// NVIDIA's headers are in no free Debian package, so they come from its wheel, once.
fn nvtx_headers(lab: &Lab) -> String {
    let wheel = Path::new(env!("CARGO_TARGET_TMPDIR")).join("nvtx");
    let include = wheel.join("nvidia/nvtx/include");
    if !include.exists() {
        let install = ["-m", "pip", "install", "--no-deps", "nvidia-nvtx-cu12==12.9.79", "--target"];
        output_of(lab.command("python3").args(install).arg(wheel));
    }
    format!("-isystem{}", include.display())
}

#[test]
fn nvtx_ranges_are_shown_with_a_stack_for_each_domain() {
    on_both_runtimes(|lab, compiler| {
        let report = lab.profile(&lab.build_with("annotations/nvtx.c", compiler, &[&nvtx_headers(lab)]));
        assert_eq!(regions(&report), ["extended 1", "outer 1", "outer/océan 2", "outer/registered 1"]);
        for (name, seconds) in [("outer", 0.15), ("registered", 0.15), ("extended", 0.0)] {
            near(name, total_s(&report, name), seconds);
        }
    });
}

#[test]
fn the_agent_gives_way_to_a_tool_that_the_user_chose() {
    let lab = Lab::new();
    let tools = |mode: &str, script: &str| {
        let output = output_of(lab.preloaded("bash").args(["-c", script]).env("OMPTOP_MODE", mode));
        let lines = output.lines().filter(|line| line.starts_with("KOKKOS_") || line.starts_with("NVTX_"));
        let mut tools = Vec::from_iter(lines.map(|line| line.replace(&lab.agent(), "agent")));
        tools.sort();
        tools.join(" ")
    };
    assert_eq!(tools("profile", "env"), "KOKKOS_TOOLS_LIBS=agent NVTX_INJECTION64_PATH=agent");
    assert_eq!(tools("off", "env"), "");
    assert_eq!(
        tools("profile", "KOKKOS_PROFILE_LIBRARY=one NVTX_INJECTION64_PATH=other env"),
        "KOKKOS_PROFILE_LIBRARY=one NVTX_INJECTION64_PATH=other"
    );
}
