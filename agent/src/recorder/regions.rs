//! Regions that the program names. A name goes by its content; a literal's address is only a short cut.

use std::hash::BuildHasher;

use omptop_shared::snapshot::Node;
use omptop_shared::{Kind, Phase};

use super::Recorder;
use super::cells::CellRef;

/// A name in the program's memory, whose bytes are read only if its address does not settle the matter.
pub trait Name: Copy {
    fn address(self) -> usize;
    /// With the address, this determines the text. It is zero for text that ends in a null byte.
    fn stated_length(self) -> usize;
    fn bytes(&self) -> &[u8];
}

impl Name for &[u8] {
    fn address(self) -> usize {
        self.as_ptr() as usize
    }

    fn stated_length(self) -> usize {
        self.len() + 1
    }

    fn bytes(&self) -> &[u8] {
        self
    }
}

const MAX_QUOTED_BYTES: usize = 200;

#[inline(always)]
fn address_key(name: impl Name) -> u64 {
    (name.address() as u64).wrapping_add((name.stated_length() as u64).wrapping_mul(0x1d8e_4e27_c47d_124f))
}

fn hash(name: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(name)
}

impl Recorder {
    /// A region that `leave(Kind::Region, tag)` ends if it has a tag, and otherwise `end_region`.
    #[inline(always)]
    pub fn begin_region(&mut self, name: impl Name, tag: Option<u64>) {
        let now = self.clock.now();
        let key = self.child_key(address_key(name));
        let (child, id) = match self.children.by_literal.get(key) {
            Some(&known) => known,
            None => self.region_by_content(name.bytes(), key),
        };
        if self.has_room() {
            self.visit(child, Kind::Region, Phase::Work, tag.unwrap_or(id), now);
        }
    }

    #[inline(always)]
    pub fn end_region(&mut self, name: impl Name) {
        let now = self.clock.now();
        let parent = self.scopes.all().iter().nth_back(1).map_or(0, |parent| parent.node);
        let id = match self.children.by_literal.get(super::children::key_under(parent, address_key(name))) {
            Some(&(_, id)) => id,
            None => hash(name.bytes()),
        };
        if self.innermost() == (Kind::Region, id) && self.scopes.refused_count == 0 {
            self.scopes.pop(now);
        } else {
            self.end_region_out_of_turn(name.bytes(), id);
        }
    }

    #[inline(never)]
    fn region_by_content(&mut self, name: &[u8], literal_key: u64) -> (CellRef, u64) {
        let id = hash(name);
        let key = self.child_key(id);
        let child = self.children.by_site.get(key).copied().unwrap_or_else(|| {
            self.add_child(key, |recorder, parent| {
                recorder.children.literals = crate::modules::literals();
                let name = String::from_utf8_lossy(name).into_owned();
                recorder.add_node(Node { parent, kind: Kind::Region, name, ..Node::root() })
            })
        });
        if self.children.literals.hold(name.as_ptr() as usize) {
            self.children.by_literal.insert(literal_key, (child, id));
        }
        (child, id)
    }

    #[cold]
    #[inline(never)]
    fn end_region_out_of_turn(&mut self, name: &[u8], id: u64) {
        let found = self.scopes.find(Kind::Region, id);
        let crosses = |depth| {
            self.scopes
                .outwards()
                .take_while(|&(inner, _)| inner > depth)
                .any(|(_, scope)| scope.kind == Kind::Region)
        };
        let fault = match found {
            _ if self.scopes.refused_count > 0 => None,
            None => Some("was ended without being open on that thread. The end is ignored"),
            Some(depth) if crosses(depth) => {
                Some("was ended while a region inside it was open. That one goes on beside it")
            }
            Some(_) => None,
        };
        // A mistake in a hot loop must not take a lock each time round.
        if let Some(fault) = fault.filter(|_| self.children.warned.get(id).is_none()) {
            self.children.warned.insert(id, ());
            let name = String::from_utf8_lossy(&name[..name.len().min(MAX_QUOTED_BYTES)]);
            self.process.warn(format!("Region \"{name}\" {fault}."));
        }
        self.leave_buried(Kind::Region, id);
    }
}
