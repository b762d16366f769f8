//! Fitting pieces into an area and text into a width.

use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

/// Takes strips off an area one at a time, for pieces whose number or size depends on their content. Earlier
/// pieces stay whole when room runs out, whereas ratatui's `Layout`, which splits the panels, would shrink them all.
pub trait Cut {
    fn cut_top(&mut self, height: usize) -> Rect;
    fn cut_bottom(&mut self, height: usize) -> Rect;
    fn cut_left(&mut self, width: usize) -> Rect;
    fn cut_right(&mut self, width: usize) -> Rect;
}

impl Cut for Rect {
    fn cut_top(&mut self, height: usize) -> Rect {
        let strip = Rect { height: height.min(self.height.into()) as u16, ..*self };
        (self.y, self.height) = (strip.bottom(), self.height - strip.height);
        strip
    }

    fn cut_bottom(&mut self, height: usize) -> Rect {
        let rest = self.cut_top(usize::from(self.height).saturating_sub(height));
        std::mem::replace(self, rest)
    }

    fn cut_left(&mut self, width: usize) -> Rect {
        let strip = Rect { width: width.min(self.width.into()) as u16, ..*self };
        (self.x, self.width) = (strip.right(), self.width - strip.width);
        strip
    }

    fn cut_right(&mut self, width: usize) -> Rect {
        let rest = self.cut_left(usize::from(self.width).saturating_sub(width));
        std::mem::replace(self, rest)
    }
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// Shortens styled text to `room` columns by cutting its end.
pub fn spans(mut spans: Vec<Span>, room: usize) -> Vec<Span> {
    if width(&spans) <= room {
        return spans;
    }
    // The last column is for the ellipsis.
    let (mut left, mut whole) = (room.saturating_sub(1), 0);
    while spans[whole].width() <= left {
        left -= spans[whole].width();
        whole += 1;
    }
    spans.truncate(whole + 1);
    if let Some(last) = spans.last_mut() {
        last.content = format!("{}…", last.content.unicode_truncate(left).0).into();
    }
    spans
}

/// Shortens text to `room` columns by cutting its start.
pub fn tail(text: &str, room: usize) -> String {
    if text.width() <= room {
        text.to_owned()
    } else {
        format!("…{}", text.unicode_truncate_start(room.saturating_sub(1)).0)
    }
}

/// Ends a long sentence at a comma, if that makes it fit.
pub fn clauses(text: &str, room: usize) -> &str {
    let shorter = text.rmatch_indices(", ").map(|(end, _)| &text[..end]);
    [text].into_iter().chain(shorter).find(|text| text.width() <= room).unwrap_or(text)
}

pub fn wrap(text: &str, room: usize) -> Vec<String> {
    let options = textwrap::Options::new(room.max(1)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(String::from).collect()
}
