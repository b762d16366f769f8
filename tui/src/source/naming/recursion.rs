//! Folds recursion, so that the tree's size follows the source and not the orders in which it ran.
//!
//! The rows that lie on a cycle become one row each, under their immediate dominator: the nearest row that
//! every way to them passes. So nesting that always holds is kept, and sites that take turns become siblings.
//! What a recursion calls without being called back keeps its own paths.

use std::collections::{BTreeMap, HashMap};

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;

use super::tree::ROOT;
use crate::profile::{Row, RowId};

/// Equal for rows that may fold into each other.
type FoldKey = RowId;

/// The folded rows, and the index of each given row among them.
pub fn fold(rows: &[Row]) -> (Vec<Row>, Vec<u32>) {
    let mut folding = Folding::new(rows);
    let mut pending = vec![(ROOT, folding.children[ROOT as usize].clone())];
    while let Some((parent, children)) = pending.pop() {
        // Sibling tasks call each other in every order, so they are taken together.
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for child in children {
            let group = if rows[child].place.kind.is_tasking() { None } else { Some(folding.keys[child]) };
            groups.entry(group).or_default().push(child);
        }
        pending.extend(groups.into_values().flat_map(|entries| folding.place(parent, entries)));
    }
    (folding.folded, folding.moved_to)
}

struct Folding<'a> {
    rows: &'a [Row],
    keys: Vec<FoldKey>,
    children: Vec<Vec<usize>>,
    /// Whether the row, or one below it, is repeated further down.
    recurses: Vec<bool>,
    folded: Vec<Row>,
    moved_to: Vec<u32>,
}

impl Folding<'_> {
    fn new(rows: &[Row]) -> Folding<'_> {
        let count = rows.len();
        let (mut keys, mut children) = (vec![FoldKey::default(); count], vec![Vec::new(); count]);
        let mut recurses = vec![false; count];
        let parent_of = |index: &usize| rows[*index].parent.map(|parent| parent as usize);
        for (index, row) in rows.iter().enumerate().skip(1) {
            let ancestors = std::iter::successors(parent_of(&index), parent_of);
            let boundary =
                ancestors.clone().find(|&above| !row.place.kind.folds_across(rows[above].place.kind));
            keys[index] = boundary.map_or(FoldKey::default(), |boundary| keys[boundary]).child(&row.place);
            for above in ancestors.skip_while(|&above| keys[above] != keys[index]) {
                recurses[above] = true;
            }
            children[parent_of(&index).unwrap_or_default()].push(index);
        }
        Folding { rows, keys, children, recurses, folded: rows[..1].to_vec(), moved_to: vec![ROOT; count] }
    }

    /// Puts `entries` and the cycles through them under `parent`. Gives the new rows, each with its children.
    fn place(&mut self, parent: u32, entries: Vec<usize>) -> Vec<(u32, Vec<usize>)> {
        let cycles = self.cycles(&entries);
        let entry_keys = Vec::from_iter(entries.iter().map(|&entry| self.keys[entry]));
        // The vertex `None` is `parent`.
        let mut graph = DiGraphMap::<_, ()>::from_edges(entry_keys.iter().map(|&key| (None, Some(key))));
        let (mut members, mut exits, mut next) = (entries, HashMap::<_, Vec<_>>::new(), 0);
        while let Some(&member) = members.get(next) {
            let from = self.keys[member];
            for &child in &self.children[member] {
                let to = self.keys[child];
                // A recursive task also runs the other task sites of its function, which the first call ran.
                let is_sibling = || self.rows[child].place.kind.is_tasking() && entry_keys.contains(&to);
                if cycles.get(&from).is_some_and(|cycle| cycles.get(&to) == Some(cycle) || is_sibling()) {
                    graph.add_edge(Some(from), Some(to), ());
                    members.push(child);
                } else {
                    exits.entry(from).or_default().push(child);
                }
            }
            next += 1;
        }

        // Members are in breadth-first order, so a dominator comes before all that it dominates.
        let (dominators, mut placed) = (dominators::simple_fast(&graph, None), BTreeMap::new());
        for member in members {
            let (key, row) = (self.keys[member], &self.rows[member]);
            let above =
                dominators.immediate_dominator(Some(key)).flatten().map_or(parent, |above| placed[&above]);
            let index = *placed.entry(key).or_insert_with(|| {
                let id = self.folded[above as usize].id.child(&row.place);
                self.folded.push(Row { id, parent: Some(above), ..row.clone() });
                self.folded.len() as u32 - 1
            });
            self.folded[index as usize].place.complete(&row.place);
            self.moved_to[member] = index;
        }
        placed.into_iter().filter_map(|(key, index)| Some((index, exits.remove(&key)?))).collect()
    }

    /// Numbers the cycles at and below `entries`, and gives each key on one that cycle's number.
    fn cycles(&self, entries: &[usize]) -> HashMap<FoldKey, usize> {
        if !entries.iter().any(|&entry| self.recurses[entry]) {
            return HashMap::new();
        }
        let (mut graph, mut pending) = (DiGraphMap::<_, ()>::new(), entries.to_vec());
        while let Some(row) = pending.pop() {
            graph.extend(self.children[row].iter().map(|&child| (self.keys[row], self.keys[child])));
            pending.extend(&self.children[row]);
        }
        let is_cycle = |keys: &Vec<FoldKey>| keys.len() > 1 || graph.contains_edge(keys[0], keys[0]);
        let numbered = kosaraju_scc(&graph).into_iter().filter(is_cycle).enumerate();
        numbered.flat_map(|(number, keys)| keys.into_iter().map(move |key| (key, number))).collect()
    }
}
