//! How the compilers spell scopes and lambdas in a name, and how the source does.

use cpp_demangle::DemangleOptions;

use super::{Name, Symbol, UnitLanguage};
use crate::profile::function_names::LAMBDA;

/// Stands for a C++ name that the demangler cannot read.
pub const UNREADABLE: &str = "C++ function";

pub const ANONYMOUS: &str = "(anonymous namespace)::";

/// The symbol of the function that a thunk, `_ZThn16_name` or `_ZTv0_n24_name`, leads to. Any other stays as it is.
pub fn without_thunk(symbol: &str) -> String {
    let is_thunk = symbol.starts_with("_ZTh") || symbol.starts_with("_ZTv");
    let start = symbol.find("_N").filter(|_| is_thunk);
    start.map_or_else(|| symbol.into(), |start| format!("_Z{}", &symbol[start + 1..]))
}

pub fn cpp(symbol: &str, language: UnitLanguage) -> Name {
    // A SIMD clone is `_ZGVbN4v_name`.
    if let Some((_, function)) = symbol.strip_prefix("_ZGV").and_then(|rest| rest.split_once('_')) {
        return Name::of(&Symbol::parse(function), language);
    }
    let symbol = &*without_thunk(symbol);
    let options = DemangleOptions::new().no_return_type();
    match cpp_demangle::Symbol::new(symbol)
        .ok()
        .and_then(|parsed| parsed.demangle_with_options(&options).ok())
    {
        // The id comes from the text, because a constructor has several symbols.
        Some(text) => Name::new(text.replace(ANONYMOUS, "").replace("[abi:cxx11]", "")).with_plain_lambdas(),
        None => Name::new(symbol.into()).shown_as(UNREADABLE.into()),
    }
}

/// `module::procedure`, or the symbol itself if it is not Fortran's.
pub fn fortran(symbol: &str, language: UnitLanguage) -> String {
    if let Some((module, procedure)) = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        // gfortran writes procedures of its own for derived types.
        let procedure = procedure.replace("__final_", "finalizer of ").replace("__copy_", "copy of ");
        return format!("{}::{procedure}", module.replace('.', "::"));
    }
    // Flang writes names in lower case, each after a capital that says what it is.
    if let Some(parts) = symbol.strip_prefix("_Q").filter(|parts| parts.contains('P')) {
        return Vec::from_iter(parts.split(char::is_uppercase).filter(|part| !part.is_empty())).join("::");
    }
    let external = symbol.strip_suffix('_').filter(|name| match language {
        UnitLanguage::Fortran => true,
        UnitLanguage::Unknown => {
            !name.starts_with('_') && !name.replace("_IP_", "").contains(char::is_uppercase)
        }
        UnitLanguage::Cpp | UnitLanguage::Other => false,
    });
    // Intel puts `_mp_` after a module and `_IP_` after a host procedure.
    external.map_or(symbol.into(), |name| name.replace("_mp_", "::").replace("_IP_", "::"))
}

/// Replaces the compilers' spellings of a lambda: `{lambda(int)#1}`, `<lambda(int)>` and `$_0` by `lambda`, and
/// `(lambda at /src/a.cpp:7:5)` by `lambda at a.cpp:7`.
pub fn with_plain_lambdas(name: &str) -> String {
    let (mut plain, mut rest) = (String::new(), name);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("{lambda(") || rest.starts_with("<lambda(") {
            plain += LAMBDA;
            bracket_length(rest)
        } else if let Some(place) = rest.strip_prefix("(lambda at ") {
            let place = &place[..bracket_length(rest).saturating_sub(rest.len() - place.len())];
            let file_and_line = place.rsplit_once(':').map_or(place, |(before_column, _)| before_column);
            plain += &format!("{LAMBDA} at {}", file_and_line.rsplit('/').next().unwrap_or_default());
            bracket_length(rest)
        } else if let Some(number) = rest.strip_prefix("$_")
            && !plain.ends_with(char::is_alphanumeric)
        {
            plain += LAMBDA;
            rest.len() - number.trim_start_matches(|digit: char| digit.is_ascii_digit()).len()
        } else {
            plain.push(first);
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    ["::operator()", "::_FUN", "::__invoke"]
        .iter()
        .fold(plain, |plain, member| plain.replace(&format!("{LAMBDA}{member}"), LAMBDA))
}

/// The length of the bracket that `text` starts with, or of all of it if that never closes.
fn bracket_length(text: &str) -> usize {
    let mut depth = 0;
    for (at, sign) in text.char_indices() {
        match sign {
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return at + 1;
        }
    }
    text.len()
}
