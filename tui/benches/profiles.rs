//! Times the analysis, the saved file and each report on generated profiles, as rows of a Markdown table.

use std::hint::black_box;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;
use omptop::analysis::{Diff, Scope, Summary};
use omptop::profile::Profile;
use omptop::profile::file::Existing;
use omptop::profile::generated::generate;
use omptop::report::{self, Format, Options};

/// Ranks, threads of each, and rows.
const SIZES: [(u32, u32, usize); 4] = [(1, 8, 100), (1, 256, 5000), (1, 256, 50_000), (256, 16, 500)];

/// Past this, one run is measure enough.
const PATIENCE: Duration = Duration::from_secs(1);

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut columns = Vec::new();
    print!("| Ranks × threads × rows |");
    for (ranks, threads, rows) in SIZES {
        print!(" {ranks} × {threads} × {rows} |");
        columns.push(measure(generate(0..ranks, threads, rows), &folder.path().join("profile"))?);
    }
    println!("\n|---|{}", "--:|".repeat(SIZES.len()));
    for (line, (task, _)) in columns[0].iter().enumerate() {
        let cells: Vec<_> = columns.iter().map(|column| column[line].1.as_str()).collect();
        println!("| {task} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn measure(profile: Profile, path: &Path) -> Result<Vec<(String, String)>> {
    let brief = Summary::brief(&profile);
    let flat = Scope { flat: true, ..Scope::default() };
    let mut lines = vec![
        time("Summary", || Ok(Summary::brief(&profile)))?,
        time("Summary with every thread's values", || Ok(Summary::of(&profile)))?,
        time("The same with the flat view", || Ok(Summary::new(&profile, &flat)))?,
        time("Findings and efficiency", || Ok((brief.findings(), brief.efficiency())))?,
        time("Diff of two summaries", || Ok(Diff::new(brief.clone(), brief.clone())))?,
        time("Save", || profile.save(path, Existing::Replace))?,
        ("Size of the file".to_owned(), omptop::text::bytes(path.metadata()?.len())),
        time("Open", || Profile::load(path))?,
    ];
    drop(profile);
    for &format in Format::value_variants() {
        let name = format.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let options = Options { format, ..Options::default() };
        let task = format!("Open and `--format {name}`");
        lines.push(time(&task, || report::write(&Profile::load(path)?, &options, &mut io::sink()))?);
    }
    Ok(lines)
}

/// The best of up to five runs.
fn time<T>(task: &str, mut run: impl FnMut() -> Result<T>) -> Result<(String, String)> {
    let (first, mut best) = (Instant::now(), Duration::MAX);
    for _ in (0..5).take_while(|_| first.elapsed() < PATIENCE) {
        let start = Instant::now();
        let result = black_box(run()?);
        best = best.min(start.elapsed());
        drop(result);
    }
    Ok((task.to_owned(), omptop::text::duration(best.as_nanos() as u64)))
}
