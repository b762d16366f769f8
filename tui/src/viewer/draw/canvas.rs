//! The surface that panels draw on. It notes what a click on each spot means, and how far a list has scrolled.

use crossterm::event::{Event, MouseButton, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::fit::{self, Cut};
use crate::profile::RowId;
use crate::viewer::app::Cursor;
use crate::viewer::keys::{self, Action, Motion};
use crate::viewer::theme::{self, Theme};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Action(Action),
    /// A line of the view's list.
    Line(usize),
    /// The fold marker of a line.
    Fold(usize),
    Row(RowId),
    /// A title to sort by.
    Column(Option<usize>),
}

/// What a frame leaves for the keys and clicks that follow it.
#[derive(Clone, Debug, Default)]
pub struct Drawn {
    /// The first line of the view's list that is on screen.
    pub first: Option<usize>,
    /// How many lines of it fit.
    pub page: usize,
    targets: Vec<(Rect, Target)>,
}

impl Drawn {
    /// A click on the line that is selected already opens it.
    pub fn meaning(&self, event: &Event, selected: usize) -> Option<Target> {
        let mouse = match event {
            Event::Key(key) => return keys::action(*key).map(Target::Action),
            other => other.as_mouse_event()?,
        };
        let scroll = |lines| Some(Target::Action(Action::Move(Motion::Lines(lines))));
        match mouse.kind {
            MouseEventKind::ScrollUp => scroll(-3),
            MouseEventKind::ScrollDown => scroll(3),
            MouseEventKind::Down(MouseButton::Right) => Some(Target::Action(Action::Back)),
            MouseEventKind::Down(MouseButton::Left) => {
                let hit =
                    self.targets.iter().rfind(|(area, _)| area.contains((mouse.column, mouse.row).into()));
                let (_, target) = *hit?;
                Some(if target == Target::Line(selected) { Target::Action(Action::Enter) } else { target })
            }
            _ => None,
        }
    }
}

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    pub theme: Theme,
    drawn: Drawn,
}

impl Canvas<'_> {
    pub fn paint(buffer: &mut Buffer, theme: Theme, paint: impl FnOnce(&mut Canvas)) -> Drawn {
        let mut canvas = Canvas { buffer, theme, drawn: Drawn::default() };
        paint(&mut canvas);
        theme.adapt(canvas.buffer);
        canvas.drawn
    }

    pub fn area(&self) -> Rect {
        self.buffer.area
    }

    /// On the area's first line. What does not fit gives way to an ellipsis.
    pub fn put<'t>(&mut self, area: Rect, line: impl Into<Line<'t>>) {
        let mut line = line.into();
        line.spans = fit::spans(line.spans, area.width.into());
        line.render(area, self.buffer);
    }

    pub fn lines<'t>(&mut self, area: Rect, lines: impl IntoIterator<Item = impl Into<Line<'t>>>) {
        for (area, line) in area.rows().zip(lines) {
            self.put(area, line);
        }
    }

    /// A few words in place of a panel's content.
    pub fn note(&mut self, mut area: Rect, text: &str, style: Style) {
        area.cut_left(1);
        self.lines(
            area,
            fit::wrap(text, area.width.into()).into_iter().map(|line| Span::styled(line, style)),
        );
    }

    /// A rule across the area, with a title in it.
    pub fn rule(&mut self, area: Rect, title: Vec<Span>) {
        let mut spans = vec![Span::styled("─ ", theme::FAINT)];
        spans.extend(title);
        let rest = usize::from(area.width).saturating_sub(fit::width(&spans) + 1);
        spans.push(Span::styled(format!(" {}", "─".repeat(rest)), theme::FAINT));
        self.put(area, spans);
    }

    pub fn style(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, style);
    }

    /// Later targets lie above earlier ones.
    pub fn target(&mut self, area: Rect, target: Target) {
        self.drawn.targets.push((area, target));
    }

    /// Scrolls a list as little as keeps its cursor in sight, and gives each visible line its area.
    pub fn list(&mut self, area: Rect, cursor: Cursor, count: usize) -> Vec<(usize, Rect)> {
        let page = usize::from(area.height);
        let margin = usize::from(page > 4);
        let first = cursor.first.unwrap_or(0).min(cursor.index.saturating_sub(margin));
        let lines = self.scroll(area, first.max((cursor.index + margin + 1).saturating_sub(page)), count);
        lines.iter().for_each(|&(index, area)| self.target(area, Target::Line(index)));
        lines
    }

    /// Gives each visible line of a text its area.
    pub fn scroll(&mut self, area: Rect, first: usize, count: usize) -> Vec<(usize, Rect)> {
        let page = usize::from(area.height);
        let first = first.min(count.saturating_sub(page));
        (self.drawn.first, self.drawn.page) = (Some(first), page);
        (first..count).zip(area.rows()).collect()
    }

    pub fn text(&mut self, area: Rect, first: Option<usize>, lines: &[Line]) {
        for (index, area) in self.scroll(area, first.unwrap_or(0), lines.len()) {
            self.put(area, lines[index].clone());
        }
    }
}
