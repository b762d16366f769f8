//! Draws the app: a header, one view and a footer. Each panel has a file.

mod bars;
mod canvas;
mod comparison;
mod detail;
mod findings;
mod fit;
mod flame;
mod footer;
mod header;
mod help;
mod history;
mod hot;
mod names;
mod picker;
mod ranks;
mod row;
mod source;
mod states;
mod threads;
mod tree;
mod warnings;

pub use self::canvas::{Canvas, Drawn, Target};
pub use self::comparison::draw as comparison;
use self::fit::Cut;
pub use self::picker::draw as picker;
use super::app::{App, Pane, View};
use super::theme;

/// Below this height the tree keeps all of the screen.
const LEAST_HEIGHT_FOR_PANE: u16 = 14;

pub fn app(canvas: &mut Canvas, app: &App) {
    let mut area = canvas.area();
    footer::draw(canvas, area.cut_bottom(1), app);
    header::draw(canvas, &mut area, app);
    match app.view {
        View::Help => help::draw(canvas, area, app.cursor(View::Help).first),
        View::Warnings => warnings::draw(canvas, area, app),
        _ if app.summary().rows.is_empty() => {
            canvas.note(area, "Nothing has been recorded yet.", theme::FAINT)
        }
        View::Threads => threads::draw(canvas, area, app),
        View::Findings => findings::draw(canvas, area, app),
        View::Row => row::draw(canvas, area, app),
        View::Source => hot::draw(canvas, area, app),
        View::Ranks => ranks::draw(canvas, area, app),
        View::Tree | View::Flat | View::Flame => {
            if app.pane != Pane::Hidden && area.height >= LEAST_HEIGHT_FOR_PANE {
                let height = (usize::from(area.height) * 2 / 5).max(9).min(usize::from(area.height) / 2);
                detail::draw(canvas, area.cut_bottom(height), app);
            }
            if app.view == View::Flame {
                flame::draw(canvas, area, app)
            } else {
                tree::draw(canvas, area, app)
            }
        }
    }
}
