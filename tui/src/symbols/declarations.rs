//! Which function a DWARF entry stands for. Its inlined copies, clones and outlined bodies all get one name.

use gimli::AttributeValue;

use super::die::Die;
use super::names::{Name, NameSource, Symbol, UnitLanguage, without_thunk};
use super::signatures::{Signature, is_lambda};
use super::units::Units;

/// What is known of a function besides its entry.
#[derive(Clone, Copy)]
pub struct CodeInfo<'a> {
    /// None for an inlined copy.
    pub symbol: Option<&'a str>,
    /// The file of the code at hand.
    pub file: Option<&'a str>,
}

impl Units {
    /// `entry` is the function's own, or its unit's root where the compiler gave it none.
    pub fn function(&self, entry: Die, code: CodeInfo) -> Option<Name> {
        // A thunk has no entry. When GCC finds that two functions have the same code, the second's has no address.
        let is_root = |entry: Die| entry.offset == entry.root().offset;
        let entry = match code.symbol {
            Some(symbol) if is_root(entry) => {
                entry.declared_function(&without_thunk(symbol)).unwrap_or(entry)
            }
            _ => entry,
        };
        let own = if is_root(entry) {
            None
        } else {
            entry.origins().find_map(Die::linkage_name).or_else(|| entry.name())
        };
        let symbol = Symbol::parse(code.symbol.or(own.as_deref())?);
        let function =
            if symbol.is_outlined { holder(entry, &symbol) } else { own.is_some().then_some(entry) };
        let described =
            function.and_then(|function| describe(function, code.symbol.is_some().then_some(&symbol)));
        let mut name = described.unwrap_or_else(|| Name::numbered(&symbol, language(entry)));
        name.file = name.file.or(code.file.map(str::to_owned));
        let name = match name.file.clone() {
            Some(file) => name.within(self.distinct_end(&file, function.unwrap_or(entry))),
            None => name,
        };
        Some(Name { is_outlined: symbol.is_outlined, ..name })
    }
}

/// The function from which a construct's body was cut. GCC nests the body in it, and Clang only names it.
fn holder<'a>(body: Die<'a>, symbol: &Symbol) -> Option<Die<'a>> {
    let is_holder = |entry: &Die| {
        entry.tag() == Some(gimli::DW_TAG_subprogram)
            && entry.name().is_some_and(|name| !Symbol::parse(&name).is_outlined)
    };
    let around = |body: Die<'a>| std::iter::successors(body.parent(), |entry| entry.parent()).find(is_holder);
    body.origins().find_map(around).or_else(|| body.function_called(symbol.function))
}

fn describe(function: Die, symbol: Option<&Symbol>) -> Option<Name> {
    let declaration = function.declaration();
    let (written, language) = (function.name()?, language(function));
    let has_types = function.origins().any(Die::unit_has_types);
    // GCC can give a clone a mangled name that the function's other copies lack, and all must get one id.
    let is_shared = |entry: &Die| !has_types || entry.value(gimli::DW_AT_abstract_origin).is_none();
    let linkage_name = function.origins().filter(is_shared).find_map(Die::linkage_name);
    let linkage_name = linkage_name.as_deref().map(Symbol::parse);
    // GCC states a lambda's file and line only in the entry of its class.
    let placed = function.origins().chain(declaration.parent().filter(|&class| is_lambda(class)));
    let line = placed.clone().find_map(Die::declared_line);
    let is_program = function.origins().any(|entry| entry.value(gimli::DW_AT_main_subprogram).is_some());

    // Without types, only the symbol tells a function's scope and parameters.
    let symbol = if has_types { linkage_name.as_ref() } else { linkage_name.as_ref().or(symbol) };
    let mangled = symbol.filter(|symbol| symbol.is_mangled()).map(|symbol| Name::of(symbol, language));
    let mut name = match mangled {
        _ if is_program && !Symbol::parse(&written).is_mangled() => Name::main(&written),
        Some(name) if language != UnitLanguage::Cpp || !has_types || name.is_complete() => name,
        _ if !has_types && matches!(language, UnitLanguage::Cpp | UnitLanguage::Fortran) => {
            // Functions of one name can then be told apart only by the offsets of their entries.
            let name = Name::of(&Symbol::parse(&written), language).within(&declaration.offset.0.to_string());
            return Some(Name { source: NameSource::Identifier, line, ..name });
        }
        _ if language == UnitLanguage::Fortran => Name::new(fortran_path(declaration)),
        _ if language == UnitLanguage::Cpp && !is_plain(function, &written, symbol) => {
            let Signature { text, lambda_scopes } = Signature::of(function);
            // Two lambdas can read alike, but their mangled names differ.
            mangled.map_or_else(
                || Name::new(text.clone()).within(&lambda_scopes),
                |name| name.shown_as(text.clone()),
            )
        }
        _ => Name::of(&Symbol::parse(&written), language),
    };
    // gfortran's own `main` only calls the program, and has the line of its first statement.
    let line = line.filter(|_| is_program || !name.is_main || language != UnitLanguage::Fortran);
    name.source = if has_types { NameSource::Declaration } else { NameSource::Symbol };
    (name.file, name.line) = (placed.clone().find_map(Die::declared_file), line);
    Some(name)
}

/// Whether a C++ function is `main`, is `extern "C"`, or was made by the compiler.
fn is_plain(function: Die, name: &str, symbol: Option<&Symbol>) -> bool {
    let is_external = function.origins().any(|entry| entry.value(gimli::DW_AT_external).is_some());
    let has_c_linkage = is_external && symbol.is_none_or(|symbol| !symbol.is_mangled());
    let is_global = function.declaration().parent().is_none() && !name.contains('<');
    has_c_linkage && is_global || Symbol::parse(name).initializes_statics()
}

/// `module::host::procedure`.
fn fortran_path(declaration: Die) -> String {
    const DEEPEST: usize = 8;
    let scopes = std::iter::successors(Some(declaration), |entry| entry.declaration().parent());
    let mut names: Vec<_> = scopes.take(DEEPEST).filter_map(Die::name).collect();
    // A submodule is called `module.submodule`, and an entry's procedure `master.0.name`.
    let own = names.first().map(|name| Name::of(&Symbol::parse(name), UnitLanguage::Other).full);
    if let Some(own) = own {
        names[0] = own;
    }
    names.reverse();
    names.join("::").replace('.', "::")
}

/// Takes the last origin whose unit states a language. With `-flto` only the declaration's unit states the source's,
/// and `dwz` can move a declaration into a unit that states none.
fn language(entry: Die) -> UnitLanguage {
    let stated = entry.origins().filter_map(|origin| origin.root().value(gimli::DW_AT_language)).last();
    let Some(AttributeValue::Language(language)) = stated else { return UnitLanguage::Unknown };
    match language.static_string() {
        Some(name) if name.contains("Fortran") => UnitLanguage::Fortran,
        Some(name) if name.contains("C_plus_plus") => UnitLanguage::Cpp,
        _ => UnitLanguage::Other,
    }
}
