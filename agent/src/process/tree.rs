//! The call tree that all threads share. It follows the program's source, not the length of its run.

use std::collections::HashMap;
use std::sync::Arc;

use omptop_shared::Kind;
use omptop_shared::entry::{Entry, Limit};
use omptop_shared::layout::{MAX_DEPTH, MAX_NODES};
use omptop_shared::snapshot::Node;
use omptop_shared::writer::Writer;

pub const ROOT: u32 = 0;

/// Regions and call paths get only a share of each limit, so that constructs still find room after them.
const MAX_REGIONS: usize = 20_000;
const MAX_REGION_TEXT_BYTES: usize = 8 << 20;
const MAX_REGION_DEPTH: usize = MAX_DEPTH / 2;
const MAX_FUNCTIONS: usize = MAX_NODES / 2;
const MAX_FUNCTION_DEPTH: usize = MAX_DEPTH - 20;

pub struct Tree {
    nodes: Vec<Stored>,
    indices: HashMap<Arc<Node>, u32>,
    regions: usize,
    region_text_bytes: usize,
    functions: usize,
}

struct Stored {
    node: Arc<Node>,
    depth: usize,
    /// The entries of the functions that were running when the node was first entered.
    callers: Arc<[usize]>,
}

impl Tree {
    pub fn new() -> Tree {
        let root = Stored { node: Arc::new(Node::root()), depth: 0, callers: Arc::default() };
        Tree { nodes: vec![root], indices: HashMap::new(), regions: 0, region_text_bytes: 0, functions: 0 }
    }

    pub fn get(&self, index: u32) -> Option<&Node> {
        self.nodes.get(index as usize).map(|stored| &*stored.node)
    }

    pub fn callers(&self, index: u32) -> Arc<[usize]> {
        self.nodes.get(index as usize).map(|stored| Arc::clone(&stored.callers)).unwrap_or_default()
    }

    /// Remembers who was running, so that call paths under the node start from there and not from `main`.
    pub fn set_callers(&mut self, index: u32, callers: &[usize]) {
        let index = index as usize;
        if self.nodes[index].callers.is_empty() {
            let previous = Some(&self.nodes[index - 1].callers).filter(|previous| ***previous == *callers);
            self.nodes[index].callers = previous.map_or_else(|| callers.into(), Arc::clone);
        }
    }

    /// The ancestor that `node` would repeat, if any.
    pub fn recursion(&self, node: &Node) -> Option<u32> {
        let ancestors = std::iter::successors(Some(node.parent), |&index| {
            (index != ROOT).then(|| self.nodes[index as usize].node.parent)
        });
        let mut reachable = ancestors
            .map(|index| (index, &self.nodes[index as usize].node))
            .take_while(|(_, above)| folds_across(node.kind, above.kind));
        reachable.find(|(_, above)| is_same_construct(node, above)).map(|(index, _)| index)
    }

    /// None if a limit leaves no room for it.
    pub fn find_or_add(&mut self, writer: &Writer, node: Node) -> Option<u32> {
        if let Some(known) = self.indices.get(&node).copied().or_else(|| self.recursion(&node)) {
            return Some(known);
        }
        let depth = self.nodes[node.parent as usize].depth + 1;
        if let Some(limit) = self.limit_for(&node, depth) {
            writer.reached(limit);
            return None;
        }
        if !writer.append(&Entry::Node(node.clone())) {
            return None;
        }
        match node.kind {
            Kind::Region => {
                (self.regions, self.region_text_bytes) =
                    (self.regions + 1, self.region_text_bytes + node.name.len())
            }
            Kind::Function => self.functions += 1,
            _ => {}
        }
        let (index, node) = (self.nodes.len() as u32, Arc::new(node));
        self.indices.insert(Arc::clone(&node), index);
        self.nodes.push(Stored { node, depth, callers: Arc::default() });
        Some(index)
    }

    fn limit_for(&self, node: &Node, depth: usize) -> Option<Limit> {
        let text_bytes = self.region_text_bytes + node.name.len();
        match node.kind {
            Kind::Region if depth > MAX_REGION_DEPTH => Some(Limit::Nesting),
            Kind::Region if self.regions >= MAX_REGIONS || text_bytes > MAX_REGION_TEXT_BYTES => {
                Some(Limit::Names)
            }
            Kind::Function if depth > MAX_FUNCTION_DEPTH || self.functions >= MAX_FUNCTIONS => {
                Some(Limit::Nodes)
            }
            _ if depth > MAX_DEPTH => Some(Limit::Nesting),
            _ if self.nodes.len() >= MAX_NODES => Some(Limit::Nodes),
            _ => None,
        }
    }
}

/// Folding must not move a thread's time into another state, or out of its team.
fn folds_across(kind: Kind, ancestor: Kind) -> bool {
    match kind {
        Kind::Parallel => true,
        Kind::Function => ancestor == Kind::Function,
        Kind::Region => ancestor == Kind::Region,
        _ => !ancestor.opens_team(),
    }
}

fn is_same_construct(a: &Node, b: &Node) -> bool {
    let is_identified_without_site = a.outlined.is_some() || a.source.is_some();
    (a.kind, &a.name, a.outlined, &a.source) == (b.kind, &b.name, b.outlined, &b.source)
        && (is_identified_without_site || a.site == b.site)
}
