//! What is worth mending, the largest gain first, above the efficiencies that it explains.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::fit::{self, Cut};
use super::{Canvas, Target, bars, header, names};
use crate::analysis::{Finding, Summary};
use crate::text;
use crate::viewer::app::{App, View};
use crate::viewer::theme;

const INDENT: usize = 3;
/// Longer lines are hard to read.
const LONGEST_LINE: usize = 110;

pub fn draw(canvas: &mut Canvas, mut area: Rect, app: &App) {
    let entry = |finding| entry(app.summary(), finding, area.width.into());
    let entries: Vec<_> = app.picture.findings.iter().map(entry).collect();
    area.cut_top(1);
    // The header has room for all measures unless there are MPI's too, so only then do findings give way.
    let measures: Vec<_> = app.picture.efficiency.measures().collect();
    let kept = if measures.len() > 5 { 10 } else { 20 };
    if usize::from(area.height) > measures.len() + entries.iter().map(Vec::len).sum::<usize>().clamp(1, kept)
    {
        efficiency(canvas, area.cut_bottom(measures.len() + 1), &measures);
    }
    if entries.is_empty() {
        return canvas.note(area, "Nothing stands out as worth mending.", theme::FAINT);
    }
    // The list starts as early as leaves the selected entry whole.
    let selected = app.cursor(View::Findings).index.min(entries.len() - 1);
    let fits = |&first: &usize| {
        entries[first..=selected].iter().map(Vec::len).sum::<usize>() <= usize::from(area.height) + 1
    };
    for (index, entry) in entries.iter().enumerate().skip((0..selected).find(fits).unwrap_or(selected)) {
        let mut area = area.cut_top(entry.len());
        canvas.target(area, Target::Line(index));
        canvas.lines(area, entry.iter().cloned());
        if index == selected {
            canvas.style(area.cut_top(1), theme::SELECTED);
        }
    }
}

fn entry(summary: &Summary, finding: &Finding, width: usize) -> Vec<Line<'static>> {
    let share = bars::share(finding.gain_ns, summary.time_ns());
    let gain = format!(" {} to gain ({})  ", text::duration(finding.gain_ns), text::percent(100.0 * share));
    let mut title = vec![
        Span::styled(gain, theme::cost(share)),
        Span::styled(format!("{}  ", finding.title()), theme::STRONG),
    ];
    title.extend(names::full(&summary.rows[finding.row].place, width.saturating_sub(fit::width(&title))));
    let paragraphs = [finding.evidence.clone(), format!("try: {}", finding.advice)];
    let wrapped = paragraphs
        .iter()
        .flat_map(|text| fit::wrap(text, width.min(LONGEST_LINE).saturating_sub(INDENT + 1)));
    let body = wrapped.map(|line| Line::from(format!("{:INDENT$}{line}", "")));
    [title.into()].into_iter().chain(body).chain([Line::default()]).collect()
}

fn efficiency(canvas: &mut Canvas, mut area: Rect, measures: &[(usize, &str, f64)]) {
    canvas.rule(
        area.cut_top(1),
        vec![Span::styled("each efficiency is the product of those under it", theme::FAINT)],
    );
    for (&(depth, name, value), mut area) in measures.iter().zip(area.rows()) {
        canvas.put(area.cut_left(22), format!(" {}{name}", "  ".repeat(depth)));
        canvas.put(area.cut_left(4), Line::from(header::efficiency_value(value)).right_aligned());
        area.cut_left(1);
        let parts = [((value * 1000.0) as u64, '▆', bars::BUSY.1), (1000, '▁', theme::FAINT)];
        canvas.put(area, bars::stacked(parts, 1000, usize::from(area.width).min(40)));
    }
}
