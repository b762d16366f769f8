//! The limits on left-over segments cost a starting program next to nothing.

use std::fs;

use super::{lab_with_step, with_shared_memory};

/// Other programs' files take nothing, and then more than the limit.
#[test]
fn a_program_looks_at_no_left_over_segment_while_they_are_within_the_limits() {
    let (lab, _) = lab_with_step();
    for others in ["true", "fallocate -l 20M /dev/shm/mpi"] {
        let script = format!(
            "agent=$($0 paths --agent); {others}
             for _ in $(seq 30); do LD_PRELOAD=$agent ./step 0; done; ls /dev/shm | grep omptop
             strace -f -o calls -e trace=%file -E LD_PRELOAD=$agent ./step 0"
        );
        let left = with_shared_memory(&lab, "64m", &script);
        let calls = fs::read_to_string(lab.path("calls")).unwrap();
        assert!(left.lines().count() == 30 && calls.contains("/dev/shm/omptop-"), "{left}{calls}");
        assert!(left.lines().all(|name| !calls.contains(name)), "{others}: {calls}");
    }
}

#[test]
fn other_programs_files_do_not_hide_that_the_limits_are_passed() {
    let (lab, _) = lab_with_step();
    let script = "agent=$($0 paths --agent); fallocate -l 2M /dev/shm/mpi; ln /dev/shm/mpi /dev/shm/link
                  for _ in $(seq 40); do LD_PRELOAD=$agent ./step 0; done; du -ck /dev/shm/omptop-* | tail -1";
    let total = with_shared_memory(&lab, "8m", script);
    assert!(total.split('\t').next().unwrap().parse::<u32>().unwrap() <= 1024 + 64, "{total}");
}
