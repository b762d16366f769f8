//! Spells a C++ function from its DWARF entries. GCC gives no mangled name to one that stays in its file, and
//! a mangled name does not say where a lambda is.

use gimli::{DwAt, DwTag};

use super::die::Die;
use super::names::{ANONYMOUS, Name, with_plain_lambdas};
use crate::profile::function_names::LAMBDA;

/// Bounds the work for one signature. Types can refer to each other in a circle, or to one type thousands of times.
const MOST_STEPS: usize = 400;

pub struct Signature {
    /// As in `grid::for_each<lambda at a.cpp:7>(int, lambda at a.cpp:7)`.
    pub text: String,
    /// The scopes of the lambdas that `text` mentions. Few are shown, but all keep lambdas that read alike apart.
    pub lambda_scopes: String,
}

#[derive(Default)]
struct SignatureWriter {
    lambda_scopes: String,
    steps: usize,
}

impl Signature {
    pub fn of(function: Die) -> Signature {
        let mut writer = SignatureWriter::default();
        Signature { text: writer.function(function), lambda_scopes: writer.lambda_scopes }
    }
}

impl SignatureWriter {
    fn function(&mut self, function: Die) -> String {
        let declaration = function.declaration();
        let name = match declaration.parent().filter(|&parent| is_lambda(parent)) {
            // All members of a lambda's class are the lambda, such as the one behind a function pointer.
            Some(lambda) => self.scope(lambda) + &place_of(lambda),
            None => self.scope(declaration) + &self.name(function),
        };
        let is_written = |entry: &Die| entry.value(gimli::DW_AT_artificial).is_none();
        let parameters =
            members(declaration, &[gimli::DW_TAG_formal_parameter]).into_iter().filter(is_written);
        format!("{name}({})", Vec::from_iter(parameters.map(|at| self.type_of(at))).join(", "))
    }

    /// What stands before the entry's name, with its `::`.
    fn scope(&mut self, entry: Die) -> String {
        self.steps += 1;
        if self.steps >= MOST_STEPS {
            return String::new();
        }
        match entry.declaration().parent() {
            None => String::new(),
            Some(parent) if is_blank(parent) => mangled_scope(entry).unwrap_or_default(),
            Some(parent) if parent.tag() == Some(gimli::DW_TAG_subprogram) => self.function(parent) + "::",
            Some(parent) if parent.tag() == Some(gimli::DW_TAG_namespace) && parent.name().is_none() => {
                self.scope(parent)
            }
            Some(parent) => self.scope(parent) + &self.name(parent) + "::",
        }
    }

    /// With its template arguments, but no scope.
    fn name(&mut self, entry: Die) -> String {
        let name = match entry.name() {
            Some(name) if !is_lambda(entry) => name,
            _ => return place_of(entry),
        };
        // The name says that an argument is a lambda, and only the argument's own entry says exactly which.
        let tags = [gimli::DW_TAG_template_type_parameter, gimli::DW_TAG_template_value_parameter];
        let listed = || entry.origins().map(|origin| members(origin, &tags)).find(|found| !found.is_empty());
        if (name.contains("<lambda(") || name.contains("(lambda at "))
            && let Some((template, _)) = name.split_once('<')
            && let Some(arguments) = listed()
        {
            self.lambda_scopes += &name;
            let arguments = arguments.into_iter().map(|argument| self.argument(argument));
            return format!("{template}<{}>", Vec::from_iter(arguments).join(", "));
        }
        with_plain_lambdas(&name.replace(ANONYMOUS, ""))
    }

    fn argument(&mut self, argument: Die) -> String {
        let value = argument.value(gimli::DW_AT_const_value);
        let number =
            value.and_then(|value| value.udata_value().map(u64::cast_signed).or(value.sdata_value()));
        match (number, self.type_of(argument)) {
            (Some(number), kind) if kind == "bool" => (number != 0).to_string(),
            (Some(number), _) => number.to_string(),
            (None, kind) => kind,
        }
    }

    fn type_of(&mut self, entry: Die) -> String {
        self.steps += 1;
        let kind = match inherited(entry, gimli::DW_AT_type) {
            Some(kind) if self.steps < MOST_STEPS => kind,
            _ => return "void".into(),
        };
        match kind.tag() {
            Some(gimli::DW_TAG_pointer_type) => self.type_of(kind) + "*",
            Some(gimli::DW_TAG_reference_type) => self.type_of(kind) + "&",
            Some(gimli::DW_TAG_rvalue_reference_type) => self.type_of(kind) + "&&",
            Some(gimli::DW_TAG_const_type) => self.type_of(kind) + " const",
            Some(gimli::DW_TAG_array_type) => self.type_of(kind) + "[]",
            Some(gimli::DW_TAG_subroutine_type) => self.type_of(kind) + "()",
            Some(gimli::DW_TAG_volatile_type | gimli::DW_TAG_restrict_type) => self.type_of(kind),
            _ if is_lambda(kind) => {
                let scope = self.scope(kind);
                self.lambda_scopes += &scope;
                if is_in_template(kind) { scope + &place_of(kind) } else { place_of(kind) }
            }
            _ => self.scope(kind) + &self.name(kind),
        }
    }
}

/// Whether each instance of a template around the entry has its own copy of it, which its place cannot tell apart.
fn is_in_template(entry: Die) -> bool {
    let is_instance = |scope: Die| match scope.parent() {
        Some(parent) if is_blank(parent) => mangled_scope(scope).is_some_and(|scope| scope.contains('<')),
        _ => !is_lambda(scope) && scope.name().is_some_and(|name| name.ends_with('>')),
    };
    std::iter::successors(Some(entry), |entry| entry.declaration().parent()).take(MOST_STEPS).any(is_instance)
}

/// Clang puts the local types of a function that it inlined everywhere into an entry that says nothing.
fn is_blank(entry: Die) -> bool {
    entry.tag() == Some(gimli::DW_TAG_subprogram) && entry.name().is_none()
}

/// What stands before a lambda in the mangled name of its call operator.
fn mangled_scope(lambda: Die) -> Option<String> {
    let full = Name::of_symbol_alone(&lambda.member_symbol()?).full;
    Some(full[..full.rfind(&format!("::{LAMBDA}"))? + 2].to_owned())
}

fn inherited<'a>(entry: Die<'a>, name: DwAt) -> Option<Die<'a>> {
    entry.origins().find_map(|origin| origin.follow(name))
}

/// The children that have one of the tags, with parameter packs unpacked.
fn members<'a>(entry: Die<'a>, tags: &[DwTag]) -> Vec<Die<'a>> {
    let unpack = |child: Die<'a>| match child.tag() {
        Some(gimli::DW_TAG_GNU_template_parameter_pack | gimli::DW_TAG_GNU_formal_parameter_pack) => {
            child.children()
        }
        _ => vec![child],
    };
    let is_wanted = |child: &Die| child.tag().is_some_and(|tag| tags.contains(&tag));
    entry.children().into_iter().flat_map(unpack).filter(is_wanted).collect()
}

/// The children of a scope and of the blocks in it.
fn locals(scope: Die) -> Vec<Die> {
    let (mut found, mut next) = (scope.children(), 0);
    while let Some(&entry) = found.get(next) {
        if entry.tag() == Some(gimli::DW_TAG_lexical_block) {
            found.extend(entry.children());
        }
        next += 1;
    }
    found
}

pub fn is_lambda(class: Die) -> bool {
    let marks_lambda = |name: String| name.starts_with("operator()") || name.contains("<lambda");
    matches!(class.tag(), Some(gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type))
        && class.name().is_none_or(|name| name.starts_with("<lambda") || name.starts_with("__lambda"))
        && class.children().into_iter().filter_map(Die::name).any(marks_lambda)
}

/// For a type without a name: `lambda at a.cpp:7`, and `lambda at a.cpp:7 #2` for the next on that line.
fn place_of(class: Die) -> String {
    let word = if is_lambda(class) { LAMBDA } else { "unnamed type" };
    let Some((file, line)) = class.declared_file().zip(class.declared_line()) else { return word.into() };
    let earlier = class.parent().map_or_else(Vec::new, locals).into_iter().filter(|&other| {
        other.declared_line() == Some(line) && is_lambda(other) && order_in_line(other) < order_in_line(class)
    });
    let place = format!("{word} at {}:{line}", file.rsplit('/').next().unwrap_or_default());
    match earlier.count() {
        0 => place,
        earlier => format!("{place} #{}", earlier + 1),
    }
}

/// GCC gives a lambda its column, and Clang a number in its mangled name, `$_2`. The entries can be in any order.
fn order_in_line(lambda: Die) -> (Option<u64>, usize) {
    let column = lambda.value(gimli::DW_AT_decl_column).and_then(|column| column.udata_value());
    let number =
        || lambda.member_symbol()?.rsplit_once("$_")?.1.split(char::is_alphabetic).next()?.parse().ok();
    (column.or_else(number), lambda.offset.0)
}
