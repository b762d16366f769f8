//! The tree as a flame graph that hangs from its root. Width is Time, and colour the cost of imbalance.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Canvas, bars, names};
use crate::viewer::app::{App, RowRef, children};
use crate::viewer::intent::Intent;
use crate::viewer::theme;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (summary, Some(RowRef::Tree(selected))) = (app.summary(), app.row_ref()) else { return };
    let root = app.tree.root(summary);
    // Scroll the top levels away if the selected row would otherwise lie below the area.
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
            if frame.width >= 4 {
                spans.extend(names::label(&row.place, usize::from(frame.width) - 1));
            }
            canvas.put(frame, spans);
            canvas.on_click(frame, Intent::Row(row.id));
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
