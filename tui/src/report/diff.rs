//! Two profiles compared as text, with a verdict for CI.

use std::cmp::Reverse;
use std::fmt::Write;

use super::parts;
use super::table::Table;
use crate::analysis::{Diff, DiffRow, Metric, Summary};
use crate::text::{self, duration, or_unknown};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "diff")]
pub struct Options {
    /// Fail if the run, or any row that matters, became more than PERCENT slower
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub threshold: Option<f64>,
    /// Show the N rows that changed most, or all for 0
    #[arg(long, value_name = "N", default_value_t = Options::default().top)]
    pub top: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options { threshold: None, top: 50 }
    }
}

impl Options {
    /// Whether the comparison stays within the threshold.
    pub fn accepts(&self, diff: &Diff) -> bool {
        self.threshold.is_none_or(|threshold| diff.regressions(threshold).next().is_none())
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or("give a percentage from 0 up, such as 5")
}

pub fn text(diff: &Diff, options: &Options) -> String {
    let mut order: Vec<_> = (0..diff.rows.len()).collect();
    order.sort_by_key(|&row| Reverse(diff.rows[row].change_ns().abs()));
    let mut shown = vec![false; diff.rows.len()];
    for &row in order.iter().take(super::limit(options.top)) {
        std::iter::successors(Some(row), |&row| diff.rows[row].parent).for_each(|row| shown[row] = true);
    }
    let mut table = Table::new(["Before", "After", "Change", "%", "Diff before", "Diff after", "<Region"]);
    for (row, _) in diff.rows.iter().zip(&shown).filter(|(_, shown)| **shown) {
        table.add(line(diff, row));
    }
    let mut text = format!("before  {}\nafter   {}\n\n{table}", heading(&diff.before), heading(&diff.after));
    text += &parts::left_out(shown.iter().filter(|&&shown| !shown).count());
    if let Some(threshold) = options.threshold {
        let mut slower: Vec<_> = diff.regressions(threshold).collect();
        let verdict = if slower.is_empty() { "Passed" } else { "Failed" };
        let _ = writeln!(
            text,
            "\n{verdict}: {} slower by more than {threshold}%.",
            text::plural(slower.len(), "row")
        );
        slower.truncate(super::limit(options.top));
        for row in slower {
            let _ = writeln!(text, "{:>7}  {}", change_pct(row), text::label(&row.place));
        }
    }
    text
}

fn heading(summary: &Summary) -> String {
    parts::heading(summary) + &parts::parallel_efficiency(summary)
}

fn line(diff: &Diff, row: &DiffRow) -> [String; 7] {
    let sides = diff.sides(row);
    let [before, after] = sides.map(|side| or_unknown(side, |side| duration(side.time_ns())));
    let [imbalance_before, imbalance_after] = sides
        .map(|side| or_unknown(side.and_then(|side| side.threads(Metric::Busy).diff_pct), text::percent));
    let mut label = "  ".repeat(row.depth) + &text::label(&row.place);
    if let Some(earlier) =
        sides[0].map(|side| text::label(&side.place)).filter(|earlier| !label.ends_with(earlier))
    {
        label += &format!("  (was {earlier})");
    }
    [before, after, text::change(row.change_ns()), change_pct(row), imbalance_before, imbalance_after, label]
}

pub fn change_pct(row: &DiffRow) -> String {
    match (row.before, row.after) {
        (None, _) => "new".to_owned(),
        (_, None) => "gone".to_owned(),
        _ => or_unknown(row.change_pct(), |change| format!("{change:+.1}%")),
    }
}
