//! Takes C++ names apart, and cuts them down to the template arguments and parameters in which they differ.

use std::collections::{BTreeMap, BTreeSet};

use super::function_names::PLACED_LAMBDA;

/// Arguments that are nested more deeply are not compared, which bounds the recursion.
const DEEPEST: usize = 24;

/// The offset in `Parsed::bare` at which a bracket stood, and whether it holds parameters.
type Bracket = (usize, bool);

/// The brackets that a name needs, each with the arguments that it needs, by their position.
type Needed = BTreeMap<Bracket, BTreeMap<usize, String>>;

pub struct Parsed<'a> {
    /// Without its outermost brackets, and without the qualifiers that follow parameters.
    pub bare: String,
    arguments: BTreeMap<Bracket, Vec<&'a str>>,
}

impl<'a> Parsed<'a> {
    pub fn new(name: &'a str) -> Parsed<'a> {
        const OPERATORS: [&str; 8] = ["()", "[]", "<=>", "<<", ">>", "->", "<", ">"];
        const QUALIFIERS: [&str; 4] = [" const", " volatile", " &&", " &"];
        let (mut bare, mut arguments, mut rest) = (String::new(), BTreeMap::new(), name);
        while let Some(next) = rest.chars().next() {
            let is_operator = name[..name.len() - rest.len()].ends_with("operator");
            let sign = OPERATORS.into_iter().find(|sign| is_operator && rest.starts_with(sign));
            if sign.is_some() || !"<([".contains(next) {
                let (text, after) = rest.split_at(sign.map_or(next.len_utf8(), str::len));
                bare += text;
                rest = after;
                continue;
            }
            let (inside, after) = split_bracket(rest);
            bare.truncate(bare.trim_end().len());
            arguments.entry((bare.len(), next == '(')).or_insert(inside);
            rest = after;
            if next == '(' {
                rest = QUALIFIERS.iter().fold(rest, |rest, word| rest.trim_start_matches(word));
            }
        }
        Parsed { bare, arguments }
    }

    /// Where the scope or name that holds `offset` starts in `bare`.
    fn start_of_word(&self, offset: usize) -> usize {
        self.bare[..offset].rfind("::").map_or(0, |colons| colons + 2)
    }

    fn last_word(&self) -> &str {
        &self.bare[self.start_of_word(self.bare.len())..]
    }

    /// The name from `start` on, or from the first scope that has needed arguments.
    fn spell(&self, start: usize, needed: &Needed) -> String {
        let mut from = needed.keys().fold(start, |start, &(offset, _)| start.min(self.start_of_word(offset)));
        let mut text = String::new();
        for (&bracket @ (offset, are_parameters), needed) in needed {
            text += &self.bare[from..offset];
            from = offset;
            if !are_parameters {
                text += &format!("<{}>", Vec::from_iter(needed.values().map(String::as_str)).join(", "));
                continue;
            }
            // A list of parameters would mislead if some were missing.
            let parameters = self.arguments[&bracket].iter().enumerate().map(|(position, parameter)| {
                needed.get(&position).cloned().unwrap_or_else(|| Parsed::new(parameter).last_word().into())
            });
            let gap =
                if self.bare[self.start_of_word(offset)..].starts_with(PLACED_LAMBDA) { " " } else { "" };
            text += &format!("{gap}({})", Vec::from_iter(parameters).join(", "));
        }
        text + &self.bare[from..]
    }
}

/// The arguments in the bracket that `text` starts with, and what follows it.
fn split_bracket(text: &str) -> (Vec<&str>, &str) {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, sign) in text.char_indices() {
        depth += i32::from("<([".contains(sign)) - i32::from(">)]".contains(sign));
        if depth == 0 || depth == 1 && sign == ',' {
            arguments.push(text[start..at].trim());
            start = at + 1;
        }
        if depth == 0 {
            return (arguments, &text[start..]);
        }
    }
    (arguments, "")
}

/// Each function with only the arguments that tell it from the others, as in `mul<Matrix<float>>`.
pub fn differences(functions: &[&str]) -> Vec<String> {
    shorten(functions, 0)
}

/// `depth` is 0 for functions, which keep their scopes. Arguments and lambdas lose those that they do not need.
fn shorten(names: &[&str], depth: usize) -> Vec<String> {
    let parsed = Vec::from_iter(names.iter().map(|name| Parsed::new(name)));
    let mut alike = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (index, name) in parsed.iter().enumerate() {
        alike.entry(name.last_word()).or_default().entry(&name.bare).or_default().push(index);
    }
    let mut shortened = vec![String::new(); names.len()];
    for (word, by_scope) in alike {
        let needs_scope = by_scope.len() > 1 || depth == 0 && !word.starts_with(PLACED_LAMBDA);
        for (bare, indices) in by_scope {
            let start = if needs_scope { 0 } else { bare.len() - word.len() };
            let group = Vec::from_iter(indices.iter().map(|&index| &parsed[index]));
            for (index, needed) in indices.into_iter().zip(needed_arguments(&group, depth)) {
                shortened[index] = parsed[index].spell(start, &needed);
            }
        }
    }
    shortened
}

/// Goes through the template arguments and then the parameters. One is needed by the names that it tells from
/// others which have agreed with them so far.
fn needed_arguments(names: &[&Parsed], depth: usize) -> Vec<Needed> {
    let mut needed = vec![Needed::new(); names.len()];
    let slots = names.iter().flat_map(|name| &name.arguments).filter(|_| depth < DEEPEST);
    let slots = slots.flat_map(|(&bracket, all)| (0..all.len()).map(move |at| (bracket.1, bracket, at)));
    let mut agreeing = vec![Vec::from_iter(0..names.len())];
    for (_, bracket, position) in BTreeSet::from_iter(slots) {
        let argument = |&index: &usize| {
            names[index].arguments.get(&bracket).and_then(|all| all.get(position)).copied().unwrap_or("")
        };
        for group in std::mem::take(&mut agreeing) {
            let arguments = Vec::from_iter(group.iter().map(argument));
            if arguments.iter().all(|other| *other == arguments[0]) {
                agreeing.push(group);
                continue;
            }
            let mut parts = BTreeMap::<_, Vec<_>>::new();
            for (index, brief) in group.into_iter().zip(shorten(&arguments, depth + 1)) {
                if names[index].arguments.contains_key(&bracket) {
                    let kept = needed[index].entry(bracket).or_default();
                    kept.extend((!brief.is_empty()).then(|| (position, brief.clone())));
                }
                parts.entry(brief).or_default().push(index);
            }
            agreeing.extend(parts.into_values());
        }
    }
    needed
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn shortening_keeps_the_bare_name_of_any_text(names in proptest::collection::vec(r"f([<>(), é]|::|operator){0,12}", 1..5)) {
        let names = Vec::from_iter(names.iter().map(String::as_str));
        for (name, brief) in names.iter().zip(differences(&names)) {
            proptest::prop_assert!(brief.starts_with('f') && brief.len() >= Parsed::new(name).bare.len());
        }
    }
}
