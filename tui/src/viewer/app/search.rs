//! Finding rows by name, function or file, whatever the case.

use super::lines::{Line, Node};
use crate::analysis::Summary;
use crate::profile::Place;
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Search {
    pub text: String,
    pub is_typing: bool,
    pub has_failed: bool,
}

impl Search {
    pub fn matches(&self, summary: &Summary, line: &Line) -> bool {
        if self.text.is_empty() {
            return false;
        }
        let wanted = self.text.to_lowercase();
        let matches = |place: &Place| {
            let words = [text::title(place), text::whereabouts(place).unwrap_or_default()].join(" ");
            [&words, place.function().unwrap_or("")].iter().any(|text| text.to_lowercase().contains(&wanted))
        };
        matches(&line.node.row(summary).place)
            || match line.node {
                Node::Tree(index) => {
                    summary.ancestors(index).take(line.chain).any(|above| matches(&summary.rows[above].place))
                }
                Node::Flat(_) => false,
            }
    }
}
