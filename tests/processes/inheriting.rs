//! The program inherits exactly what `omptop run` has inherited.

use std::fs;

use crate::support::{Compiler, Lab, OMPTOP, output_of};

#[test]
fn signals_streams_and_limits_are_those_of_a_plain_run() {
    let lab = Lab::new();
    lab.build("processes/inherited.c", Compiler::Gnu);
    for (before, after, sign) in [
        ("", "", "open 0\nopen 1\nopen 2\n"),
        ("env --ignore-signal=PIPE", "", "ignored 13\n"),
        ("env --ignore-signal=CHLD", "", "ignored 17\n"),
        ("env --ignore-signal", "", "ignored 11\n"),
        ("env --block-signal=PIPE,TERM,CHLD", "", "blocked 15\n"),
        ("umask 057; ulimit -Sn 100; ulimit -Ss 4000;", "", "umask 57\n"),
        ("", "<&- 7>&2", "open 7\n"),
        ("", ">&-", "open 0\nopen 2\n"),
        ("", "<&- >&- 2>&-", "limit"),
    ] {
        let [plain, launched] = ["", "$0 run -qfo saved --"].map(|launcher| {
            let script = format!("{before} {launcher} ./inherited state {after}");
            output_of(lab.command("sh").args(["-c", &script, OMPTOP]));
            fs::read_to_string(lab.path("state")).unwrap()
        });
        assert!(plain.contains(sign), "{before} {after}: {plain}");
        assert_eq!(launched, plain, "{before} {after}");
        fs::remove_file(lab.path("saved")).expect("the profile is saved");
    }
}
