//! Which function holds a construct. The stack alone cannot say: a tail call leaves the function no frame, and
//! a loose line can put the call inside something that was inlined just before it.

use omptop_shared::snapshot::Node;

use super::constructs::Ident;
use super::mapper::{Mapper, Placement};
use crate::symbols::{Location, Name};

impl Mapper<'_> {
    /// What the construct's outlined body or Clang's note says. `calling` is the function at its site.
    pub fn holder(
        &self,
        above: Placement,
        node: &Node,
        outlined: Option<&Name>,
        calling: Option<&Name>,
    ) -> Option<Name> {
        let Some(noted) = noted_function(node) else { return outlined.cloned() };
        // A note has only a name. A linker that folds equal code can give a body another function's symbol.
        let resolved = node.source.as_ref().and_then(|source| self.tree.noted_functions.get(source));
        let known = [outlined, calling, resolved, self.tree.function(self.tree.holder(above.row))];
        let found = known.into_iter().flatten().find(|function| function.may_be(&noted));
        Some(found.or(outlined).cloned().unwrap_or(noted))
    }

    /// Remembers which function a note means, for the copies of the construct that are tail calls.
    pub fn resolve_note(&mut self, node: &Node) -> Option<()> {
        let (noted, site) = (noted_function(node)?, self.site_of(node)?);
        // The instances of a template share their notes.
        let calling = function(&site).filter(|calling| calling.may_be(&noted) && !calling.is_template())?;
        self.tree.noted_functions.entry(node.source.clone()?).or_insert_with(|| calling.clone());
        Some(())
    }

    /// The holder's row on the stack of frames that ends at `above`, which is added if it is missing.
    pub fn holder_row(&mut self, above: Placement, holder: &Name, built_unix_s: Option<u64>) -> u32 {
        let frames = self.tree.ancestry(above.row).take_while(|&row| row != above.base);
        let is_holder = |&row: &u32| self.tree.function(row).is_some_and(|function| function.may_be(holder));
        let found = frames.chain([above.base]).find(is_holder);
        match found {
            Some(row) => {
                self.tree.equate(row, holder);
                row
            }
            None if holder.is_main => above.base,
            None => {
                let place = self.tree.function_place(holder, built_unix_s);
                self.tree.child(above.row, place)
            }
        }
    }
}

fn noted_function(node: &Node) -> Option<Name> {
    let noted = Ident::parse(node.source.as_ref()?)?.function;
    (!["", "unknown"].contains(&noted)).then(|| Name::of_note(noted))
}

/// The user's function at a location, if it has a name.
pub fn function(location: &Location) -> Option<&Name> {
    let mut functions = location.frames.iter().rev().filter_map(|frame| frame.function.as_ref());
    functions.find(|name| !name.full.is_empty())
}
