//! The selected row in full: one line for each thread of its team.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::fit::{self, Cut};
use super::{Canvas, bars, detail, names};
use crate::analysis::columns::thread_tag;
use crate::analysis::{Amount, TimeMetric};
use crate::profile::Kind;
use crate::text::{self, duration, or_unknown};
use crate::viewer::app::{App, RowRef};
use crate::viewer::theme;
use crate::viewer::view::View;

const TAG: usize = 11;

pub fn draw(canvas: &mut Canvas, mut area: Rect, app: &App) {
    let (summary, Some(row)) = (app.summary(), app.row()) else { return };
    detail::heading(canvas, &mut area, app, row);
    if let Some(RowRef::Tree(index @ 1..)) = app.row_ref() {
        let path = names::path(summary, index, usize::from(area.width).saturating_sub(7));
        canvas.put(area.cut_top(1), [vec![Span::styled(" under ", theme::FAINT)], path].concat());
    }
    let amount = match (Amount::of(row.place.kind), row.place.kind) {
        (Amount::Bytes, _) => Some(("Bytes", text::bytes as fn(u64) -> String)),
        (_, Kind::Parallel | Kind::Loop | Kind::Distribute) => Some(("Iters", text::count as _)),
        _ => None,
    };
    let metrics = [TimeMetric::Busy, TimeMetric::Wait, TimeMetric::SelfTime, TimeMetric::Total];
    let numbers = |cells: Vec<String>| cells.iter().map(|cell| format!(" {cell:>7}")).collect::<String>();
    let titles =
        ["Busy", "Wait", "Self", "Total", "Visits"].into_iter().chain(amount.map(|(title, _)| title));
    let titles = numbers(titles.map(String::from).collect());
    let bar = usize::from(area.width).saturating_sub(TAG + titles.len() + 1).min(100);
    let mut header = area.cut_top(1);
    canvas.put(header.cut_left(TAG), Span::styled(" Thread", theme::STRONG));
    canvas.put(header.cut_left(bar), fit::spans(bars::legend(), bar));
    canvas.put(header, Span::styled(titles, theme::STRONG));
    let values = summary.team_values(row).unwrap_or_default();
    for (index, mut area) in canvas.scroll(area, app.cursor(View::Row).first.unwrap_or(0), values.len()) {
        let value = &values[index];
        let is_slowest = values.len() > 1 && row.threads(TimeMetric::Busy).slowest == Some(value.who);
        let style = if is_slowest { theme::STRONG } else { theme::PLAIN };
        canvas.put(area.cut_left(TAG), Span::styled(format!(" {}", thread_tag(summary, value.who)), style));
        canvas.put(area.cut_left(bar), bars::busy_and_wait(value, row, bar));
        let mut cells = Vec::from(metrics.map(|metric| duration(value.ns(metric))));
        cells.push(or_unknown(row.counts_visits().then_some(value.visits), text::count));
        cells.extend(amount.map(|(_, text)| or_unknown(value.amount(), text)));
        canvas.put(area, Span::styled(numbers(cells), style));
    }
}
