//! Finds what each module of a crate imports from the crate's other modules. Test code is left out.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the crate's root, as in `["viewer", "app", "App"]`.
pub type ItemPath = Vec<String>;

pub struct Import {
    pub from: ItemPath,
    pub to: ItemPath,
}

#[derive(Default)]
pub struct Crate {
    src: PathBuf,
    /// Each module that has a file, and whether it is a folder.
    pub modules: Vec<(ItemPath, bool)>,
    pub imports: Vec<Import>,
    /// For each name that a `use` brings into a module, the path that it stands for.
    aliases: HashMap<ItemPath, ItemPath>,
}

impl Crate {
    /// Reads `lib.rs` in `src`, and the modules that it declares.
    pub fn read(src: &Path) -> Crate {
        let mut found = Crate { src: src.to_owned(), ..Crate::default() };
        found.read_file(&src.join("lib.rs"), &[]);
        let mut imports = std::mem::take(&mut found.imports);
        for import in &mut imports {
            import.to = found.behind_reexport(&import.to);
        }
        Crate { imports, ..found }
    }

    /// An import through a parent's `pub use` depends on the module that the item comes from.
    fn behind_reexport(&self, path: &[String]) -> ItemPath {
        let is_module = |start: &[String]| self.modules.iter().any(|(module, _)| module == start);
        let first_item = (1..=path.len()).map(|length| &path[..length]).find(|start| !is_module(start));
        first_item.and_then(|item| self.aliases.get(item)).map_or_else(|| path.to_vec(), Clone::clone)
    }

    fn read_file(&mut self, file: &Path, module: &[String]) {
        let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.scan(file, text.parse().unwrap(), module);
    }

    /// Reads a module that `declared_in` declares, from each file that `path` attributes name, or its usual one.
    fn read_module(&mut self, declared_in: &Path, module: &[String], paths: Vec<String>) {
        let stem = self.src.join(module.join("/"));
        self.modules.push((module.to_vec(), stem.is_dir()));
        if paths.is_empty() {
            let file = Some(stem.join("mod.rs")).filter(|file| file.exists());
            self.read_file(&file.unwrap_or(stem.with_extension("rs")), module);
        }
        for path in paths {
            self.read_file(&declared_in.with_file_name(path), module);
        }
    }

    /// Works on tokens rather than a syntax tree, so that it also sees the paths inside macros.
    fn scan(&mut self, file: &Path, stream: TokenStream, module: &[String]) {
        let tokens = Vec::from_iter(stream);
        let (mut rest, mut paths) = (&tokens[..], Vec::new());
        while !rest.is_empty() {
            rest = match rest {
                [hash, TokenTree::Group(attribute), item @ ..]
                    if is(hash, "#") && attribute.stream().to_string().replace(' ', "") == "cfg(test)" =>
                {
                    after_item(item)
                }
                [hash, TokenTree::Group(attribute), rest @ ..] if is(hash, "#") => {
                    paths.extend(path_in(attribute.stream()));
                    rest
                }
                [keyword, TokenTree::Ident(name), body, rest @ ..] if is(keyword, "mod") => {
                    let child = [module, &[name.to_string()]].concat();
                    match body {
                        TokenTree::Group(body) => self.scan(file, body.stream(), &child),
                        _ => self.read_module(file, &child, std::mem::take(&mut paths)),
                    }
                    rest
                }
                [keyword, tree @ ..] if is(keyword, "use") => {
                    self.note_paths(tree, module, module.to_vec(), true)
                }
                [root, colon, ..] if (is(root, "crate") || is(root, "super")) && is(colon, ":") => {
                    self.note_paths(rest, module, module.to_vec(), false)
                }
                [TokenTree::Group(group), rest @ ..] => {
                    self.scan(file, group.stream(), module);
                    rest
                }
                _ => &rest[1..],
            };
        }
    }

    /// Notes a path that continues `path`, or all those of a tree such as `a::{b, c::d}`. Returns what follows.
    fn note_paths<'a>(
        &mut self,
        mut tokens: &'a [TokenTree],
        module: &[String],
        mut path: ItemPath,
        is_use: bool,
    ) -> &'a [TokenTree] {
        loop {
            match tokens {
                [TokenTree::Group(branches), rest @ ..] if branches.delimiter() == Delimiter::Brace => {
                    let branches = Vec::from_iter(branches.stream());
                    for branch in branches.split(|token| is(token, ",")).filter(|branch| !branch.is_empty()) {
                        self.note_paths(branch, module, path.clone(), is_use);
                    }
                    return rest;
                }
                [TokenTree::Ident(name), ..] => match name.to_string().as_str() {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "self" => {}
                    name => path.push(name.to_owned()),
                },
                _ => break,
            }
            match tokens {
                [_, first, second, rest @ ..] if is(first, ":") && is(second, ":") => tokens = rest,
                _ => {
                    tokens = &tokens[1..];
                    break;
                }
            }
        }
        let name = match tokens {
            [keyword, name, ..] if is(keyword, "as") => Some(name.to_string()),
            _ => path.last().cloned(),
        };
        if is_use && let Some(name) = name {
            self.aliases.insert([module, &[name]].concat(), path.clone());
        }
        self.imports.push(Import { from: module.to_vec(), to: path });
        tokens
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// The file that `path = "…"` names, also inside `cfg_attr`.
fn path_in(attribute: TokenStream) -> Option<String> {
    match &Vec::from_iter(attribute)[..] {
        [.., key, _, TokenTree::Literal(file)] if is(key, "path") => Some(file.to_string().replace('"', "")),
        [name, TokenTree::Group(inner)] if is(name, "cfg_attr") => path_in(inner.stream()),
        _ => None,
    }
}

/// Skips an item, which ends with a semicolon or a block.
fn after_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let is_block =
        |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    let end = tokens.iter().position(|token| is(token, ";") || is_block(token));
    end.map_or(&[], |end| &tokens[end + 1..])
}
