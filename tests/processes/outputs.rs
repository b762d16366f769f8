//! The profile and the log never take the place of a file that the run needs.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use super::lab_with_step;

#[test]
fn force_replaces_no_program_and_no_file_that_the_command_names() {
    let (lab, _) = lab_with_step();
    fs::write(lab.path("input"), "1").unwrap();
    fs::write(lab.path("job.sh"), "./step 1").unwrap();
    symlink("step", lab.path("soft")).unwrap();
    symlink("input", lab.path("soft-input")).unwrap();
    fs::hard_link(lab.path("input"), lab.path("hard-input")).unwrap();
    let contents = || Vec::from_iter(lab.files().iter().map(|name| fs::read(lab.path(name)).unwrap()));
    let before = contents();
    let cases: [(&str, &[&str]); 9] = [
        ("./step", &["./step", "1"]),
        ("step", &["./soft", "1"]),
        ("soft", &["./step", "1"]),
        ("step", &["sh", "job.sh"]),
        ("job.sh", &["sh", "./job.sh"]),
        ("input", &["./step", "1", "--from=input"]),
        ("input", &["sh", "-c", "./step 1 <input"]),
        ("soft-input", &["./step", "1", "input"]),
        ("hard-input", &["./step", "1", "-iinput"]),
    ];
    for option in ["--output", "--log"] {
        for (file, command) in cases {
            let refusal = lab.refusal(&[&["run", "--force", option, file, "--"], command].concat());
            assert!(refusal.contains(&format!("{option} would overwrite {file}")), "{refusal}");
        }
        let mut run = lab.omptop(&["run", "--force", option, "input", "./step", "1"]);
        assert_eq!(
            run.stdin(File::open(lab.path("input")).unwrap()).output().unwrap().status.code(),
            Some(2)
        );
    }
    assert!(lab.refusal(&["run", "-o", "both", "--log", "./both", "./step", "1"]).contains("both name"));
    assert!(contents() == before);
}

#[test]
fn force_replaces_no_file_that_the_run_has_written() {
    let (lab, step) = lab_with_step();
    lab.ask(&["run", "-fo", "result", "sh", "-c", "./step 1; echo 42 > result"]);
    assert_eq!(fs::read_to_string(lab.path("result")).unwrap(), "42\n");
    lab.report("result.2", &step).one("parallel", "region");
    lab.ask(&["run", "-fo", "result", "./step", "1"]);
    lab.report("result", &step).one("parallel", "region");
}

#[test]
fn a_name_that_cannot_be_a_file_s_is_refused_before_the_run() {
    let (lab, _) = lab_with_step();
    for name in ["new/", "new/.", "new/..", "step/", ".", &"n".repeat(300)] {
        assert!(lab.refusal(&["run", "-o", name, "touch", "ran"]).contains("cannot save to"), "{name}");
    }
    assert_eq!(lab.files(), ["step"]);
}
