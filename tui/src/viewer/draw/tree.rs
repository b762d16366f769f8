//! The tree and the flat view: a name, the columns that fit, and a strip of threads in each line.

use std::ops::RangeInclusive;

use ratatui::layout::Rect;
use ratatui::text::{Line as Text, Span};

use super::fit::{self, Cut};
use super::{Canvas, Target, bars, names};
use crate::analysis::RowSummary;
use crate::analysis::columns::{self, RowContext, ViewerColumn};
use crate::profile::Kind;
use crate::viewer::app::{App, Cursor, Fold, Line, Node, View};
use crate::viewer::{sort, theme};

/// Columns give way until names have the room that they need, within these bounds.
const LEAST_NAME: RangeInclusive<usize> = 22..=33;
/// What is left of a name however deep its row lies.
const SHORTEST_NAME: usize = 24;
/// Beyond this, names only push the numbers away from themselves.
const LONGEST_NAME: usize = 84;

struct Layout {
    name: usize,
    columns: Vec<ViewerColumn>,
    strip: usize,
}

impl Layout {
    fn new(app: &App, width: usize) -> Self {
        let threads = app.summary().thread_count();
        let strip =
            if width < 44 { 0 } else { (3 * threads).clamp(8, (width.saturating_sub(64) / 3).max(8)) };
        let room = width.saturating_sub(strip + 1);
        // Folded rows count too, so that the columns stay put.
        let name = |row: &RowSummary| 2 + row.depth + fit::width(&names::label(&row.place, LONGEST_NAME));
        let longest = app.summary().rows.iter().take(200).map(name).max().unwrap_or(0);
        let least_name = longest.clamp(*LEAST_NAME.start(), *LEAST_NAME.end());
        let mut columns: Vec<_> = columns::for_viewer(app.summary()).collect();
        let needed =
            |columns: &[ViewerColumn]| columns.iter().map(|column| column.heading.width + 1).sum::<usize>();
        let importance =
            |column: &ViewerColumn| (Some(column.index) == app.order.column, column.heading.importance);
        while let Some(least) = columns.iter().copied().min_by_key(importance) {
            // The least important are worth less than a whole name.
            let name = if least.heading.importance < 6 { least_name + 12 } else { least_name };
            if columns.len() == 1 || needed(&columns) + name <= room {
                break;
            }
            columns.retain(|column| column.index != least.index);
        }
        // Chains of callers and wide steps make use of more.
        let name = room.saturating_sub(needed(&columns)).min(2 * longest.max(20)).min(LONGEST_NAME);
        Self { name, columns, strip }
    }

    /// The areas of the name, the columns and the strip.
    fn split(&self, mut line: Rect) -> (Rect, Vec<(ViewerColumn, Rect)>, Rect) {
        let name = line.cut_left(self.name);
        let columns =
            self.columns.iter().map(|&column| (column, line.cut_left(column.heading.width + 1))).collect();
        line.cut_left(1);
        (name, columns, line.cut_left(self.strip))
    }
}

pub fn draw(canvas: &mut Canvas, mut area: Rect, app: &App) {
    let (summary, outline) = (app.summary(), app.outline());
    let layout = Layout::new(app, area.width.into());
    titles(canvas, area.cut_top(1), app, &layout);
    let visible =
        canvas.list(area, Cursor { index: outline.index, ..app.cursor(app.view) }, outline.lines.len());
    let depths = visible.iter().map(|&(index, _)| outline.lines[index].depth);
    // A deep tree gets narrow steps, and then slides to the left.
    let (most_indent, deepest) =
        (layout.name.saturating_sub(SHORTEST_NAME).max(4), depths.max().unwrap_or(0));
    let step = if layout.name >= 40 && 2 * deepest <= most_indent { 2 } else { 1 };
    let hidden = deepest.saturating_sub(most_indent).min(outline.line().map_or(0, |line| line.depth));
    for (index, area) in visible {
        let line = &outline.lines[index];
        let row = line.node.row(summary);
        let (mut name_area, columns, strip) = layout.split(area);
        name_area.cut_left(1 + (step * line.depth.saturating_sub(hidden)).min(most_indent));
        let marker = name_area.cut_left(2);
        canvas.put(marker, Span::styled(marker_of(app, line), theme::FAINT));
        canvas.target(marker, Target::Fold(index));
        let mut name = Text::from(name(app, line, name_area.width.into()));
        if app.search.matches(summary, line) {
            name.spans.iter_mut().for_each(|span| span.style = span.style.patch(theme::MATCH));
        }
        canvas.put(name_area, name);
        for (column, area) in columns {
            let value = (column.value)(RowContext { summary, row, metric: app.order.metric });
            canvas.put(area, Text::from(value.short_text(summary)).right_aligned());
        }
        canvas.put(strip, bars::strip(summary, row, app.order.metric, layout.strip));
        let text = Rect { width: strip.x - area.x, ..area };
        if index == outline.index {
            canvas.style(text, theme::SELECTED);
        } else if row.is_empty() {
            canvas.style(text, theme::FAINT);
        }
    }
}

fn marker_of(app: &App, line: &Line) -> &'static str {
    match (line.fold, line.node) {
        (Fold::Open, _) => "▾",
        (Fold::Closed, _) => "▸",
        (Fold::Leaf, Node::Tree(_)) if app.view == View::Flat => "←",
        (Fold::Leaf, _) => "",
    }
}

fn name(app: &App, line: &Line, room: usize) -> Vec<Span<'static>> {
    let summary = app.summary();
    let row = line.node.row(summary);
    match line.node {
        Node::Flat(_) => names::full(&row.place, room),
        Node::Tree(index) if app.view == View::Flat => names::path(summary, index, room),
        Node::Tree(index) => {
            // A construct's function is worth naming unless the line above does.
            let above = row.parent.map(|parent| &summary.rows[parent].place);
            let holder = above.and_then(|above| {
                if above.kind == Kind::Function { Some(&*above.name) } else { above.function() }
            });
            match row.place.function() {
                Some(function) if Some(function) != holder => names::full(&row.place, room),
                _ => names::chain(summary, index, line.chain, room),
            }
        }
    }
}

fn titles(canvas: &mut Canvas, area: Rect, app: &App, layout: &Layout) {
    let (name, columns, strip) = layout.split(area);
    let style = |column| if column == app.order.column { theme::MATCH } else { theme::STRONG };
    let root = app.outline().root(app.summary());
    let mut title = vec![" ".into(), Span::styled(if root > 0 { "Zoom" } else { "Region" }, style(None))];
    if root > 0 {
        title.push(": ".into());
        title.extend(names::path(app.summary(), root, layout.name.saturating_sub(fit::width(&title))));
    }
    canvas.put(name, title);
    canvas.target(name, Target::Column(None));
    for (column, area) in columns {
        canvas.put(
            area,
            Text::from(Span::styled(column.heading.title, style(Some(column.index)))).right_aligned(),
        );
        if sort::is_sortable(app.summary(), &column) {
            canvas.target(area, Target::Column(Some(column.index)));
        }
    }
    canvas.put(strip, Span::styled("Threads", theme::STRONG));
}
