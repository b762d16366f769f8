//! Functions that each do nothing but call the next have the same numbers, and so share a line.

use super::{Summary, TimeMetric};
use crate::profile::Kind;

impl Summary {
    /// The function to which a row passes all of its time.
    pub fn only_callee(&self, index: usize) -> Option<usize> {
        let row = &self.rows[index];
        let [only] = row.children[..] else { return None };
        let passes_on = matches!(row.place.kind, Kind::Program | Kind::Function)
            && self.rows[only].place.kind == Kind::Function
            && row.threads(TimeMetric::SelfTime).max_ns == 0;
        passes_on.then_some(only)
    }

    /// The last row of the chain that starts at this one.
    pub fn chain_end(&self, mut index: usize) -> usize {
        while let Some(callee) = self.only_callee(index) {
            index = callee;
        }
        index
    }
}
