//! What the recording could not do, merged or dropped.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::Canvas;
use super::fit::{self, Cut};
use crate::viewer::app::App;
use crate::viewer::theme;
use crate::viewer::view::View;

pub fn draw(canvas: &mut Canvas, mut area: Rect, app: &App) {
    area.cut_top(1);
    let mut lines = Vec::new();
    for warning in app.warnings() {
        let marks = [" ! "].into_iter().chain(std::iter::repeat("   "));
        let wrapped = fit::wrap(&warning, usize::from(area.width).saturating_sub(4));
        lines.extend(
            marks
                .zip(wrapped)
                .map(|(mark, text)| Line::from(vec![Span::styled(mark, theme::NOTICE), text.into()])),
        );
    }
    if lines.is_empty() {
        return canvas.note(area, "No warnings: nothing was merged or dropped.", theme::FAINT);
    }
    canvas.text(area, app.cursor(View::Warnings).first, &lines);
}
