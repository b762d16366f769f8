//! Columns of text that line up.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// A longer cell does not widen its column, and so shifts only its own line.
const MAX_COLUMN_WIDTH: usize = 100;

pub(super) struct Table {
    left_aligned: Vec<bool>,
    lines: Vec<Vec<String>>,
}

impl Table {
    /// A column whose heading starts with `<` is aligned to the left.
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Table {
        let heading = |heading: &str| (heading.starts_with('<'), heading.trim_start_matches('<').to_owned());
        let (left_aligned, headings) = headings.into_iter().map(heading).unzip();
        Table { left_aligned, lines: vec![headings] }
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>) {
        self.lines.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut widths = vec![0; self.left_aligned.len()];
        for (column, cell) in self.lines.iter().flat_map(|line| line.iter().enumerate()) {
            widths[column] = cell.width().clamp(widths[column], MAX_COLUMN_WIDTH);
        }
        for line in &self.lines {
            let mut text = String::new();
            for (column, cell) in line.iter().enumerate() {
                let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
                text.extend(if self.left_aligned[column] {
                    [cell, &*padding, "  "]
                } else {
                    [&*padding, cell, "  "]
                });
            }
            writeln!(out, "{}", text.trim_end())?;
        }
        Ok(())
    }
}
