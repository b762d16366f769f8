//! Key press to frame in every view, through a pseudo-terminal, at 200 by 50. The target is 16 ms.

#[path = "../../tests/viewer/terminal.rs"]
mod terminal;

use std::process::Command;
use std::time::{Duration, Instant};

use omptop::profile::file::Existing;
use omptop::profile::{Spot, generated};
use terminal::Terminal;

const PRESSES: usize = 12;
/// Every frame ends by hiding the cursor.
const END_OF_FRAME: &[u8] = b"\x1b[?25l";
/// Longer than the viewer takes to fetch the detail that a key has brought into snapshot.
const QUIET: Duration = Duration::from_millis(100);

/// What is measured, the keys that lead there, and the keys that are then pressed in turn.
const CASES: &[(&str, &str, &[&str])] = &[
    ("tree: move", "1g+", &["j"]),
    ("tree: page", "", &["\x06"]),
    ("tree: fold and unfold all", "g", &["-", "+"]),
    ("tree: sort", "", &["s"]),
    ("tree: search without a match", "/", &["z", "\x7f"]),
    ("tree: next match", "kernel\r", &["n"]),
    ("flat", "b+", &["\x06", "s"]),
    ("row", "1H", &["v", "\x06", "1"]),
    ("source", "g", &["c", "l", "1"]),
    ("threads", "t", &["\x06", "g"]),
    ("findings", "", &["f", "j", "1"]),
    ("flame", "F", &["j", "l", "k"]),
    ("ranks", "", &["r", "m", "1"]),
    ("help", "", &["?"]),
];

fn main() {
    measure(4, 64, 5000);
    measure(1024, 16, 60);
}

fn measure(ranks: u32, threads: u32, rows: usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.omptop");
    let mut profile = generated::generate(0..ranks, threads, rows);
    for row in profile.rows.iter_mut().filter(|row| !row.cells.is_empty()) {
        let (function, file) = (row.place.name.clone(), row.place.file.clone());
        let samples = 1 + row.id.0 % 99;
        row.spots.extend([((0, Spot { function, file, line: row.place.line, in_runtime: false }), samples)]);
    }
    profile.save(&path, Existing::Keep).unwrap();
    let mut viewer = Terminal::start(Command::new(env!("CARGO_BIN_EXE_omptop")).arg(path), 80, 24);
    let threads = format!("{} threads", ranks * threads);
    viewer.shows(&threads).resize(200, 50).shows("R.Mean");

    println!("{:32}{:>10}{:>10}", format!("{threads}, {rows} rows"), "median ms", "worst ms");
    for (name, lead, keys) in CASES {
        viewer.press(lead);
        let mut times: Vec<_> =
            keys.iter().cycle().take(PRESSES).map(|key| time_ms(&mut viewer, key)).collect();
        times.sort_by(f64::total_cmp);
        println!("{name:32}{:10.1}{:10.1}", times[PRESSES / 2], times[PRESSES - 1]);
    }
    assert!(viewer.press("\x03").finish().success());
}

fn time_ms(viewer: &mut Terminal, key: &str) -> f64 {
    while viewer.read(QUIET).is_some() {}
    let (start, mut frame) = (Instant::now(), Vec::new());
    viewer.press(key);
    while !frame.windows(END_OF_FRAME.len()).any(|bytes| bytes == END_OF_FRAME) {
        frame.extend(viewer.read(Duration::from_secs(10)).expect("no frame came"));
    }
    start.elapsed().as_secs_f64() * 1e3
}
