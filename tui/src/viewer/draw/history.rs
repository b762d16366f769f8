//! Two charts of the selected row over time: its share of the time, and the share that imbalance costs.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Canvas;
use crate::analysis::RowSummary;
use crate::history::Point;
use crate::text;
use crate::viewer::app::{App, RowRef};
use crate::viewer::theme;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App, row: &RowSummary) {
    let row = match (app.row_ref(), &row.children[..]) {
        (Some(RowRef::Flat(_)), &[only]) => &app.summary().rows[only],
        (Some(RowRef::Flat(_)), _) => {
            return canvas.note(area, "Each caller has its own history.", theme::FAINT);
        }
        _ => row,
    };
    let Some((start_ns, end_ns)) = app.history.span_ns() else {
        return canvas.note(area, "The history grows while you watch a running program.", theme::FAINT);
    };
    let lower_height = area.height.saturating_sub(1) / 2;
    let [upper, lower, last_line] = Layout::vertical([Fill(1), Length(lower_height), Length(1)]).areas(area);
    let [_, axis] = labels_and_plot(last_line);
    canvas.put(axis, Span::styled(text::clock(start_ns), theme::FAINT));
    canvas.put(axis, Line::from(Span::styled(text::clock(end_ns), theme::FAINT)).right_aligned());
    let points = app.history.sample(row, axis.width.into());
    chart(canvas, upper, "time", theme::PLAIN.fg(theme::BLUE), &points, |point| point.time);
    chart(canvas, lower, "imbalance", theme::NOTICE, &points, |point| point.gain);
}

fn labels_and_plot(area: Rect) -> [Rect; 2] {
    Layout::horizontal([Length(11), Fill(1)]).areas(area)
}

fn chart(
    canvas: &mut Canvas,
    area: Rect,
    name: &str,
    style: Style,
    points: &[Option<Point>],
    of: fn(Point) -> f32,
) {
    let values: Vec<_> = points.iter().map(|point| point.map_or(0.0, of)).map(f64::from).collect();
    let peak = values.iter().copied().fold(0.0, f64::max);
    // The scale ends at a round value of at least 5%, so that noise does not fill the chart.
    let top = [0.05, 0.1, 0.25, 0.5].into_iter().find(|&top| peak <= top).unwrap_or(1.0);
    let scale = Span::styled(format!(" 0 to {}", text::percent(100.0 * top)), theme::FAINT);
    let [labels, area] = labels_and_plot(area);
    canvas.lines(labels, [Span::styled(format!(" {name}"), style), scale]);
    let height = f64::from(area.height);
    let line = |above_floor: u16| {
        let bar =
            |value: &f64| theme::level((value / top * height * 8.0).round() / 8.0 - f64::from(above_floor));
        Span::styled(values.iter().map(bar).collect::<String>(), style)
    };
    canvas.lines(area, (0..area.height).rev().map(line));
}
