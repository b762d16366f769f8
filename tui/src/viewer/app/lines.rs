//! Lays the tree or the flat view out as lines.

use crate::analysis::{RowSummary, Summary};
use crate::profile::{Kind, RowId};
use crate::viewer::sort::SortOrder;

/// A row of a summary, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowRef {
    Tree(usize),
    Flat(usize),
}

impl RowRef {
    pub fn find(summary: &Summary, id: RowId) -> Option<RowRef> {
        summary.find(id).map(RowRef::Tree).or_else(|| summary.find_flat(id).map(RowRef::Flat))
    }

    pub fn row(self, summary: &Summary) -> &RowSummary {
        match self {
            RowRef::Tree(index) => &summary.rows[index],
            RowRef::Flat(index) => &summary.flat[index],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Open,
    Closed,
}

#[derive(Clone, Copy, Debug)]
pub struct OutlineLine {
    pub row_ref: RowRef,
    /// How many of the row's callers share its line.
    pub chain: usize,
    pub depth: usize,
    pub fold: Fold,
}

fn fold(row: &RowSummary, is_open: &impl Fn(RowId) -> bool) -> Fold {
    match row.children[..] {
        [] => Fold::Leaf,
        _ if is_open(row.id) => Fold::Open,
        _ => Fold::Closed,
    }
}

pub fn children(summary: &Summary, row: &RowSummary, order: SortOrder) -> Vec<usize> {
    let mut children = row.children.clone();
    order.sort(summary, &summary.rows, &mut children);
    children
}

pub fn tree(
    summary: &Summary,
    root: usize,
    order: SortOrder,
    is_open: impl Fn(RowId) -> bool,
) -> Vec<OutlineLine> {
    let mut lines = Vec::new();
    let mut stack = if summary.rows.is_empty() { vec![] } else { vec![(root, 0)] };
    while let Some((first, depth)) = stack.pop() {
        let last = summary.chain_end(first);
        let row = &summary.rows[last];
        let fold = fold(row, &is_open);
        lines.push(OutlineLine {
            row_ref: RowRef::Tree(last),
            chain: row.depth - summary.rows[first].depth,
            depth,
            fold,
        });
        if fold == Fold::Open {
            stack.extend(children(summary, row, order).into_iter().rev().map(|child| (child, depth + 1)));
        }
    }
    lines
}

/// The flat view. An unfolded row is followed by its occurrences in the tree.
pub fn flat(summary: &Summary, order: SortOrder, is_open: impl Fn(RowId) -> bool) -> Vec<OutlineLine> {
    let mut indices: Vec<_> = (0..summary.flat.len()).collect();
    indices.sort_by_key(|&index| summary.flat[index].children.first());
    order.sort(summary, &summary.flat, &mut indices);
    let mut lines = Vec::new();
    for index in indices {
        let row = &summary.flat[index];
        let fold = fold(row, &is_open);
        lines.push(OutlineLine { row_ref: RowRef::Flat(index), chain: 0, depth: 0, fold });
        if fold == Fold::Open {
            let caller =
                |index| OutlineLine { row_ref: RowRef::Tree(index), chain: 0, depth: 1, fold: Fold::Leaf };
            lines.extend(children(summary, row, order).into_iter().map(caller));
        }
    }
    lines
}

/// Where the hot path from a row ends: at a construct that keeps most of its time to itself. Waiting in a
/// barrier is a symptom of its neighbours, so the path never leads there.
pub fn hot_path_end(summary: &Summary, mut index: usize) -> usize {
    loop {
        let row = &summary.rows[index];
        let min_ns = if row.team.is_some() { row.time_ns() / 4 } else { 0 };
        let candidates = row.children.iter().copied().filter(|&child| {
            let child = &summary.rows[child];
            child.time_ns() > min_ns && !matches!(child.place.kind, Kind::Barrier | Kind::Taskwait)
        });
        match candidates.max_by_key(|&child| summary.rows[child].time_ns()) {
            Some(child) => index = child,
            None => return index,
        }
    }
}
