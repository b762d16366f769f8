//! The tree as a flame graph that hangs from its root. Width is Time, and colour the cost of imbalance.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Canvas, Target, bars, names};
use crate::viewer::app::{App, Node, children};
use crate::viewer::theme;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (summary, Some(Node::Tree(selected))) = (app.summary(), app.node()) else { return };
    let root = app.tree.root(summary);
    // The top slides out of sight when the selection would lie below the bottom.
    let top =
        summary.rows[root].depth.max((summary.rows[selected].depth + 2).saturating_sub(area.height.into()));
    let mut stack = vec![(root, 0.0_f64, f64::from(area.width))];
    while let Some((index, left, width)) = stack.pop() {
        let row = &summary.rows[index];
        let (x, right) = (left.round() as u16, (left + width).round() as u16);
        if right == x || row.depth >= top + usize::from(area.height) {
            continue;
        }
        if let Some(level) = row.depth.checked_sub(top) {
            let frame = Rect::new(area.x + x, area.y + level as u16, right - x, 1).intersection(area);
            let mut spans = vec![Span::raw("│")];
            spans.extend(names::label(&row.place, usize::from(frame.width).saturating_sub(1)));
            spans.truncate(if frame.width < 4 { 1 } else { spans.len() });
            canvas.put(frame, spans);
            canvas.target(frame, Target::Row(row.id));
            if index == selected {
                canvas.style(frame, theme::SELECTED.patch(theme::STRONG));
            } else if canvas.theme.color {
                canvas.style(frame, theme::cost_behind(bars::cost(summary, row), row.depth % 2 == 1));
            }
        }
        // Children that run side by side on different threads can add up to more than their parent.
        let time = |index: usize| summary.rows[index].time_ns() as f64;
        let whole = row.children.iter().map(|&child| time(child)).sum::<f64>().max(time(index)).max(1.0);
        let mut left = left;
        for child in children(summary, row, app.order) {
            stack.push((child, left, width * time(child) / whole));
            left += width * time(child) / whole;
        }
    }
}
