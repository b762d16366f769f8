//! A thread's states as a stacked bar. Related states share a colour, and a letter for terminals without colour.

use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::bars;
use crate::analysis::{Activity, States};
use crate::viewer::theme::{self, Theme};

#[derive(Clone, Copy, PartialEq)]
pub struct StateGroup {
    pub name: &'static str,
    letter: char,
    color: Color,
}

impl StateGroup {
    /// Groups of useful work have capital letters, and are drawn as solid bars.
    pub fn of(activity: Activity) -> StateGroup {
        use Activity::*;
        let (name, letter, color) = match activity {
            Serial => ("serial", 'S', theme::BLUE),
            Distribute | StaticLoop | DynamicLoop | Loop => ("loops", 'L', theme::TEAL),
            Task => ("tasks", 'T', Color::Indexed(142)),
            Critical | Lock | Ordered | Atomic => ("holding locks", 'H', Color::Indexed(131)),
            Target => ("device", 'D', Color::Indexed(62)),
            Taskwait => ("taskwait", 't', Color::Indexed(142)),
            Mpi => ("MPI", 'm', theme::PURPLE),
            Idle => ("idle", '.', theme::GREY),
            _ if activity.is_overhead() => ("fork and join", 'f', theme::BLUE),
            _ if activity.is_lock_wait() => ("lock wait", 'w', theme::RED),
            _ if activity.is_barrier() => ("barrier", 'b', theme::ORANGE),
            _ => ("parallel", 'P', theme::GREEN),
        };
        StateGroup { name, letter, color }
    }

    pub fn style(self) -> Style {
        theme::PLAIN.fg(self.color)
    }

    fn glyph(self, theme: Theme) -> char {
        match self.letter {
            letter if theme.ascii || !theme.color => letter,
            'A'..='Z' => '█',
            '.' => '░',
            _ => '▒',
        }
    }

    pub fn swatch(self, theme: Theme) -> Span<'static> {
        Span::styled(format!(" {}", self.glyph(theme)), self.style())
    }
}

pub fn name(activity: Activity) -> String {
    activity.key().replace('_', " ")
}

pub fn bar(states: &States, theme: Theme, width: usize) -> Vec<Span<'static>> {
    let part = |(activity, ns)| (ns, StateGroup::of(activity).glyph(theme), StateGroup::of(activity).style());
    bars::stacked(states.iter().map(part), states.sum_ns(|_| true), width)
}
