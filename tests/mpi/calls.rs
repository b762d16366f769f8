//! Each call's row, count and bytes.

use std::fs;

use super::{MPICH, Mpi, by_rank, on_both_libraries};
use crate::support::{Lab, Node, Program, near};

fn check_bytes(lab: &Lab, mpi: Mpi, flags: &[&str]) {
    let report = mpi.profile(lab, &lab.build_with("mpi/bytes.c", mpi.compiler, flags), 3);
    let forms = if report.stdout.trim() == "3" { 2 } else { 3 };
    let source = fs::read_to_string(&report.source).unwrap();
    let rows = report.all("mpi");
    assert!(rows.iter().all(|row| row.line.is_some()), "{}", report.outline());
    for (number, line) in (1..).zip(source.lines()) {
        let here = Vec::from_iter(rows.iter().filter(|row| row.line == Some(number)));
        let sent =
            here.iter().map(|row| Vec::from_iter(by_rank(&report, row).iter().filter_map(|cell| cell.1)));
        let is_any = |bytes: &Vec<u64>| bytes.iter().any(|&bytes| bytes > 0);
        let sent = Vec::from_iter(sent.filter(is_any));
        let wanted = line.split_once("/* sends ").map_or(Vec::new(), |(_, numbers)| {
            let bytes = Vec::from_iter(numbers.split(' ').map_while(|number| number.parse::<u64>().ok()));
            vec![bytes; if line.contains("FORMS") { forms } else { 1 }]
        });
        assert_eq!(sent, Vec::from_iter(wanted.into_iter().filter(is_any)), "{line}");
        assert!(!line.contains("File_") || here.len() == 1, "{line}");
    }
}

#[test]
fn bytes_are_what_each_rank_sends() {
    on_both_libraries(|lab, mpi| check_bytes(lab, mpi, &[]));
}

#[test]
fn large_count_forms_send_the_same() {
    check_bytes(&Lab::new(), MPICH, &["-DLARGE"]);
}

#[test]
fn every_fortran_interface_counts_once_on_its_line() {
    on_both_libraries(|lab, mpi| {
        let report = mpi.profile(lab, &lab.build("mpi/bindings.f90", mpi.compiler), 2);
        assert_eq!(report.stdout, "1\n".repeat(6));
        let calls = [
            ("send", "MPI_Isend", Some(12)),
            ("receive", "MPI_Recv", Some(0)),
            ("wait", "MPI_Wait", Some(0)),
            ("gather", "MPI_Allgather", Some(8)),
        ];
        for interface in ["header", "module", "f08"] {
            for (mark, name, bytes) in calls {
                let holder = format!("with_{interface}");
                let is_it = |row: &&Node| row.name == name && row.path("function") == ["bindings", &holder];
                let row = report.all("mpi").into_iter().find(is_it).expect(name);
                // gfortran gives a call that takes no array through an explicit interface a loose line.
                assert!(mark == "wait" || row.line == Some(report.line(&format!("{mark}_{interface}"))));
                assert_eq!(by_rank(&report, row), [(1, bytes); 2]);
            }
        }
        assert_eq!(report.all("mpi").iter().map(|row| row.visits()).sum::<u64>(), 2 * (12 + 2));
    });
}

#[test]
fn mpi4py_is_recorded() {
    let lab = Lab::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/programs/mpi/exchange.py");
    let script = Program { path: source.into(), source: source.into() };
    let report =
        lab.profile_with(&script, &[], |run| run.args(["mpirun", "-n", "2", "/usr/bin/python3", source]));
    assert_eq!(report.stdout, "8.0\n");
    assert_eq!(by_rank(&report, report.named("mpi", "MPI_Allreduce")), [(3, Some(96)); 2]);
    assert_eq!(by_rank(&report, report.named("mpi", "MPI_Bcast")), [(1, Some(0)), (1, Some(32))]);
}

#[test]
fn counts_are_exact_with_many_threads_in_mpi() {
    on_both_libraries(|lab, mpi| {
        let report = mpi.profile(lab, &lab.build("mpi/threads.c", mpi.compiler), 2);
        let cells =
            |mark| Vec::from_iter(report.at("mpi", mark).iter().flat_map(|row| by_rank(&report, row)));
        assert_eq!(cells("start"), [(2000, Some(16_000)); 10]);
        assert_eq!(cells("wait"), [(2000, Some(0)); 10]);
    });
}

#[test]
fn regions_span_init_and_finalize_and_pcontrol_pauses() {
    on_both_libraries(|lab, mpi| {
        let report = mpi.profile(lab, &lab.build("mpi/phases.c", mpi.compiler), 2);
        let barrier = report.one("mpi", "barrier");
        assert_eq!(by_rank(&report, barrier), [(2, Some(0)); 2]);
        assert_eq!(barrier.path("region"), ["whole", "step"]);
        for mark in ["init", "finalize"] {
            assert_eq!(report.one("mpi", mark).above.last().unwrap().1, "whole");
        }
        near("time after MPI_Finalize", report.named("region", "whole").sum(|cell| cell.self_s), 0.2);
        assert_eq!((report.stdout.as_str(), report.warnings().as_str()), ("", "[]"));
    });
}

#[test]
fn a_call_has_its_site_with_call_paths_off() {
    on_both_libraries(|lab, mpi| {
        let program = lab.build("mpi/bindings.f90", mpi.compiler);
        let report = lab.profile_with(&program, &["--depth", "0"], |run| {
            run.args([mpi.launcher, "-n", "2"]).arg(&program)
        });
        for mark in ["send_header", "send_module", "send_f08"] {
            assert_eq!(report.one("mpi", mark).visits(), 2);
        }
        assert_eq!(report.warnings(), "[]");
    });
}

#[test]
fn a_failed_call_raises_one_error_and_ends_however_it_is_left() {
    on_both_libraries(|lab, mpi| {
        let report = mpi.profile(lab, &lab.build("mpi/errors.cpp", mpi.compiler), 1);
        assert_eq!(report.stdout, "3\n");
        assert!(report.one("parallel", "caught").path("mpi").is_empty());
        for mark in ["returns", "throws", "deeper", "jumps", "after"] {
            let row = report.one("mpi", mark);
            assert_eq!((row.visits(), row.path("mpi")), (1, vec![]), "{mark}");
            assert_eq!(row.cells[0].bytes.unwrap_or(0), 0, "{mark}");
        }
    });
}
