//! A process that ends cleanly in any way was not killed, even where no launcher waits for it.

use super::{each, profile_of_script};
use crate::support::{Compiler, Lab, output_of};

#[test]
fn every_clean_ending_is_an_exit_that_keeps_the_time_until_it() {
    let lab = Lab::new();
    let program = lab.build("processes/ends.c", Compiler::Gnu);
    let exits = ["_exit", "_Exit", "quick_exit", "pthread_exit", "handler", "daemon"];
    for how in exits.into_iter().chain(["execv", "execvp", "execve", "fexecve", "execle", "long", "again"]) {
        let report = profile_of_script(&lab, &program, &format!("./ends {how} && true"));
        let found = ["state", "program", "steps", "killed_steps"].map(|key| each(&report, key)).join(" ");
        let steps = 1 + u8::from(how == "again");
        assert_eq!(found, format!(r#"["exited"] ["ends"] [{steps}] [0]"#), "{how}");
        assert_eq!(report.warnings(), "[]", "{how}");
        assert!(report.processes()[0]["elapsed_s"].as_f64().unwrap() > 0.099 * f64::from(steps), "{how}");
    }
}

#[test]
fn a_failed_exec_and_a_child_of_vfork_do_not_end_the_process() {
    let lab = Lab::new();
    let program = lab.build("processes/ends.c", Compiler::Gnu);
    for how in ["failed", "vfork"] {
        let report = profile_of_script(&lab, &program, &format!("./ends {how}; [ $? = 137 ]"));
        assert_eq!(each(&report, "state"), r#"["killed"]"#, "{how}");
        assert_eq!(report.all("parallel").iter().map(|row| row.visits()).sum::<u64>(), 2, "{how}");
    }
}

/// Such a process has its own `/dev/shm` and host name, as on another node.
#[test]
fn a_process_that_its_launcher_cannot_see_is_saved_after_any_clean_ending() {
    let lab = Lab::new();
    let program = lab.build("processes/ends.c", Compiler::Gnu);
    let elsewhere = "hostname other; mount -t tmpfs tmpfs /dev/shm
                     for how in _exit quick_exit execv again failed; do ./ends $how; done; true";
    output_of(&mut lab.omptop(&["run", "-o", "saved", "unshare", "-rmu", "sh", "-c", elsewhere]));
    let report = lab.report("saved", &program);
    assert_eq!(
        ["host", "steps", "killed_steps"].map(|key| each(&report, key)),
        [r#"["other"]"#, "[5]", "[0]"]
    );
}
