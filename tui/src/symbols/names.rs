//! From a linker's symbol to the name that its author wrote.

use cpp_demangle::{DemangleOptions, Symbol};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// For an outlined function, the name of the one that it was cut from, or empty if the symbol hides it.
    pub text: String,
    /// `text` is `main`, or Fortran's main program.
    pub is_main: bool,
    /// The compiler made it from a construct's body.
    pub is_outlined: bool,
}

/// The language of the code that holds a symbol.
#[derive(Debug, Default)]
pub enum Origin {
    #[default]
    Unknown,
    Fortran {
        program: Option<String>,
    },
    Other,
}

/// What GCC, clang, flang and Intel's compilers put after the first dot of an outlined function's name.
const OUTLINED_SUFFIXES: [&str; 4] = ["omp_", ".omp.", "DIR.OMP", "extracted"];

impl Name {
    pub fn of(symbol: &str, origin: &Origin) -> Name {
        let symbol = symbol.split('@').next().unwrap_or(symbol);
        let (stem, suffix) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
        let holder = holder(stem);
        let is_outlined = holder.is_some() || OUTLINED_SUFFIXES.iter().any(|mark| suffix.contains(mark));
        let stem = holder.unwrap_or(stem);

        let is_program = ["MAIN__", "MAIN_", "_QQmain"].contains(&stem);
        let (text, is_main) = match origin {
            // Where it is inlined, a main program goes by its own name.
            Origin::Fortran { program: Some(name) } if is_program || name == stem => (name.clone(), true),
            _ if is_program || stem == "main" => ("main".into(), true),
            _ => (cpp(stem).unwrap_or_else(|| bare(fortran(stem, origin))), false),
        };
        Name { text, is_main, is_outlined }
    }
}

/// The function inside the outlined names that wrap it: clang's target regions, classic Intel's and NVHPC's.
fn holder(stem: &str) -> Option<&str> {
    if let Some(rest) = stem.strip_prefix("__omp_offloading_") {
        return Some(rest.splitn(3, '_').nth(2)?.rsplit_once("_l")?.0);
    }
    if let Some(rest) = stem.strip_prefix("__nv_") {
        return Some(rest.rsplit_once("_F")?.0);
    }
    Some(stem.strip_prefix("L_")?.split_once("__par_")?.0.rsplit_once('_')?.0)
}

fn cpp(stem: &str) -> Option<String> {
    // The demangler would also read a plain `f` as the type `float`.
    let symbol = Symbol::new(Some(stem).filter(|stem| stem.starts_with("_Z"))?).ok()?;
    Some(bare(&symbol.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()?))
}

fn fortran<'a>(stem: &'a str, origin: &Origin) -> &'a str {
    if let Some((_, procedure)) = stem.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        return procedure;
    }
    // Flang writes names in lower case and marks the procedure with a `P`.
    if let Some((_, procedure)) = stem.strip_prefix("_Q").and_then(|rest| rest.rsplit_once('P')) {
        return procedure;
    }
    let external = stem.strip_suffix('_').filter(|name| match origin {
        Origin::Fortran { .. } => true,
        Origin::Unknown => !name.starts_with('_') && !name.contains(char::is_uppercase),
        Origin::Other => false,
    });
    // Intel joins module and procedure with `_mp_`.
    external.map_or(stem, |name| name.split_once("_mp_").map_or(name, |(_, procedure)| procedure))
}

/// Drops template arguments, parameters, ABI tags and anonymous namespaces.
fn bare(name: &str) -> String {
    let (mut kept, mut depth, mut rest) = (String::new(), 0_u32, name);
    while let Some(next) = rest.chars().next() {
        let operator =
            ["()", "[]", "<=>", "<<", ">>", "->", "<", ">"].into_iter().find(|sign| rest.starts_with(sign));
        if let Some(sign) = operator.filter(|_| depth == 0 && kept.ends_with("operator")) {
            kept += sign;
            rest = &rest[sign.len()..];
            continue;
        }
        match next {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 => kept.push(next),
            _ => {}
        }
        rest = &rest[next.len_utf8()..];
    }
    let parts =
        kept.split("::").map(|part| part.trim_end_matches(" const").trim()).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("::")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn symbols_become_bare_names() {
        for (symbol, text, is_outlined) in [
            ("f", "f", false),
            ("smooth.constprop.0.isra.0", "smooth", false),
            ("main.cold", "main", false),
            ("memcpy@GLIBC_2.14", "memcpy", false),
            ("smooth._omp_fn.12", "smooth", true),
            ("main.omp_outlined_debug__.3", "main", true),
            (".omp_outlined..7", "", true),
            (".omp_task_entry.", "", true),
            ("_ZL9CalcForceR6Domain._omp_fn.0", "CalcForce", true),
            ("_ZN4grid4MeshIdE6smoothIiEEvT_", "grid::Mesh::smooth", false),
            ("_ZN12_GLOBAL__N_14stepEv", "step", false),
            ("_ZN4MeshlsEi", "Mesh::operator<<", false),
            ("_ZZ4stepiENKUliE_clEi", "step::{lambda#1}::operator()", false),
            ("_Z4nameB5cxx11v", "name", false),
            ("__physics_MOD_radiation._omp_fn.0", "radiation", true),
            ("dgemm_", "dgemm", false),
            ("inner.0", "inner", false),
            ("MAIN__", "main", false),
            ("_QMphysicsPradiation..omp_par", "radiation", true),
            ("physics_mp_radiation_.DIR.OMP.PARALLEL.2", "radiation", true),
            ("__omp_offloading_fd01_3c2a_add_fields_l5_debug__", "add_fields", true),
            ("L_smooth_12__par_region0_2_0", "smooth", true),
            ("__nv_smooth_F1L12_1", "smooth", true),
        ] {
            assert_eq!(
                Name::of(symbol, &Origin::Unknown),
                Name { text: text.into(), is_main: text == "main", is_outlined },
                "{symbol}"
            );
        }
    }

    #[test]
    fn the_language_decides_what_an_underscore_and_the_main_program_are() {
        let fortran = Origin::Fortran { program: Some("model".into()) };
        assert_eq!(Name::of("step_", &Origin::Other).text, "step_");
        assert_eq!(Name::of("step_", &fortran).text, "step");
        assert_eq!(Name::of("MAIN__._omp_fn.0", &fortran).text, "model");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_name_keeps_a_compiler_suffix(stem in "(_Z|__nv_|L_|_Q)?[a-zA-Z0-9_<>()é]{0,20}", number in 0..99) {
            let name = Name::of(&format!("{stem}._omp_fn.{number}"), &Origin::Unknown);
            prop_assert!(name.is_outlined);
            prop_assert!(!name.text.contains("._omp_fn"));
        }
    }
}
