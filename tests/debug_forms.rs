//! Every form of debug information gives the same names and lines.

use crate::support::{Compiler, Lab, Report, output_of};

const SOURCE: &str = "naming/forms.cpp";

#[track_caller]
fn assert_lines(form: &str, report: &Report) {
    let context = format!("{form}\n{}", report.outline());
    let regions = report.at("parallel", "region");
    let paths = Vec::from_iter(regions.iter().map(|region| region.path("function").join(" ")));
    assert_eq!(paths, ["main step grid::Mesh::smooth", "main step inlined grid::Mesh::smooth"], "{context}");
    for (name, mark) in [("step", "step"), ("inlined", "inlined"), ("grid::Mesh::smooth", "smooth")] {
        assert!(report.at("function", mark).iter().any(|row| row.name == name), "{name} with {context}");
    }
    for (kind, mark) in [("task", "left"), ("task", "right"), ("taskwait", "taskwait")] {
        let rows = Vec::from_iter(report.at(kind, mark).iter().map(|row| (row.name.as_str(), row.visits())));
        assert_eq!(rows, [("add", 7)], "{mark} with {context}");
    }
}

fn each_form(compiler: Compiler, forms: &[&str]) {
    for form in forms {
        let lab = Lab::new();
        let flags = Vec::from_iter(form.split(' '));
        assert_lines(form, &lab.profile(&lab.build_with(SOURCE, compiler, &flags)));
    }
}

fn shell(lab: &Lab, script: &str) {
    output_of(lab.command("sh").args(["-ec", script]));
}

#[test]
fn gcc_may_write_any_form() {
    let forms = [
        "-O0 -gdwarf-2 -no-pie",
        "-O3 -gdwarf-3 -gz -Wl,--build-id=none",
        "-gdwarf-4 -gsplit-dwarf",
        "-gsplit-dwarf",
        "-flto",
        "-fdebug-types-section -Wl,--compress-debug-sections=zstd",
        "-fuse-ld=gold -ffunction-sections -Wl,--gc-sections,--icf=safe",
    ];
    each_form(Compiler::Gnu, &forms);
}

#[test]
fn clang_may_write_any_form() {
    let forms = [
        "-O0 -gdwarf-4",
        "-gsplit-dwarf",
        "-fuse-ld=lld -flto=thin",
        "-fuse-ld=lld -ffunction-sections -Wl,--gc-sections,--icf=all -gz",
    ];
    each_form(Compiler::Clang, &forms);
}

#[test]
fn split_units_may_be_in_a_package() {
    let lab = Lab::new();
    let program = lab.build_with(SOURCE, Compiler::Gnu, &["-gdwarf-4", "-gsplit-dwarf"]);
    shell(&lab, "dwp -e forms && rm *.dwo");
    assert_lines("dwp", &lab.profile(&program));
}

#[test]
fn what_binaries_share_may_be_in_a_file_of_its_own() {
    let lab = Lab::new();
    let program = lab.build(SOURCE, Compiler::Gnu);
    shell(&lab, "cp forms other && dwz -m shared.debug forms other");
    assert_lines("dwz", &lab.profile(&program));

    // GCC gives these no linkage names, so their scopes have to come from the shared file.
    let program = lab.build("naming/namesakes.cpp", Compiler::Gnu);
    shell(&lab, "cp namesakes other && dwz -m scopes.debug namesakes other");
    assert_eq!(lab.profile(&program).named("parallel", "ocean::step").visits(), 1);
}

#[test]
fn a_stripped_binary_may_carry_its_symbols_compressed() {
    let lab = Lab::new();
    let program = lab.build(SOURCE, Compiler::Gnu);
    shell(&lab, "objcopy --only-keep-debug forms mini && objcopy --strip-debug mini && xz mini");
    shell(&lab, "objcopy --strip-all --add-section .gnu_debugdata=mini.xz forms");
    let report = lab.profile(&program);
    assert_eq!(
        report.named("parallel", "grid::Mesh::smooth").path("function"),
        ["main", "step", "grid::Mesh::smooth"]
    );
}
