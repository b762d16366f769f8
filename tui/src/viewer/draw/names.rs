//! A row's name in as many columns as there are.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::fit;
use crate::analysis::Summary;
use crate::profile::{Kind, Place};
use crate::text::{self, printable};
use crate::viewer::theme;

fn style(kind: Kind) -> Style {
    match kind {
        Kind::Program | Kind::Function => theme::PLAIN,
        Kind::Region => theme::STRONG,
        Kind::Mpi => theme::PLAIN.fg(theme::PURPLE),
        _ => theme::PLAIN.fg(theme::TEAL),
    }
}

/// What it is and where. A schedule is the first thing to go, then the file, and a line is never cut.
pub fn label(place: &Place, room: usize) -> Vec<Span<'static>> {
    let (title, whereabouts) = (text::title(place), text::whereabouts(place).unwrap_or_default());
    let is_tight = title.width() + 1 + whereabouts.width() > room;
    let title = if is_tight && !place.is_named() { place.kind.name().to_owned() } else { title };
    let left = room.saturating_sub(title.width() + 1);
    let line = place.line.map_or_else(String::new, |line| format!(":{line}"));
    let whereabouts = match () {
        _ if whereabouts.is_empty() || left < line.len().max(1) => String::new(),
        _ if left < whereabouts.width() && left < line.len() + 5 => format!(" {line}"),
        _ => format!(" {}", fit::tail(&whereabouts, left)),
    };
    fit::spans(vec![Span::styled(title, style(place.kind)), whereabouts.into()], room)
}

/// With the function that holds a construct, if there is room.
pub fn full(place: &Place, room: usize) -> Vec<Span<'static>> {
    let mut spans = label(place, room);
    if let Some(function) = place.function().filter(|_| place.file.is_some())
        && fit::width(&spans) + 10 <= room
    {
        spans.push(Span::styled(format!(" in {}", printable(function)), theme::FAINT));
    }
    fit::spans(spans, room)
}

/// A row behind up to `count` of its ancestors.
pub fn chain(summary: &Summary, index: usize, count: usize, room: usize) -> Vec<Span<'static>> {
    let mut spans = label(&summary.rows[index].place, room);
    let callers = summary.ancestors(index).take(count).map(|above| &summary.rows[above].place);
    let callers = text::callers(callers, room.saturating_sub(fit::width(&spans)));
    spans.insert(0, Span::styled(callers, theme::FAINT));
    spans
}

/// How a row is reached: its parent, behind that one's ancestors.
pub fn path(summary: &Summary, index: usize, room: usize) -> Vec<Span<'static>> {
    let parent = summary.rows[index].parent.unwrap_or(index);
    chain(summary, parent, summary.rows[parent].depth.saturating_sub(1), room)
}
