use proptest::prelude::*;

use super::*;

#[test]
fn symbols_become_the_names_in_the_source() {
    for (symbol, full, short, is_outlined) in [
        ("f", "f", "f", false),
        ("smooth.constprop.0.isra.0", "smooth", "smooth", false),
        ("main.cold", "main", "main", false),
        ("memcpy@GLIBC_2.14", "memcpy", "memcpy", false),
        ("smooth._omp_fn.12", "smooth", "smooth", true),
        ("main.omp_outlined_debug__.3", "main", "main", true),
        (".omp_outlined..7", "", "", true),
        (".omp_task_entry.", "", "", true),
        ("_ZL9CalcForceR6Domain._omp_fn.0", "CalcForce(Domain&)", "CalcForce", true),
        (
            "_ZN4grid4MeshIdE6smoothIiEEvT_",
            "grid::Mesh<double>::smooth<int>(int)",
            "grid::Mesh::smooth",
            false,
        ),
        ("_ZN12_GLOBAL__N_14stepEv", "step()", "step", false),
        ("_ZN4MeshlsEi", "Mesh::operator<<(int)", "Mesh::operator<<", false),
        ("_ZThn16_N4Mesh4stepEv", "Mesh::step()", "Mesh::step", false),
        ("_ZGVbN2v_scale", "scale", "scale", false),
        ("_ZZ4stepiENKUliE_clEi", "step(int)::lambda(int) const", "step::lambda", false),
        ("_ZZ4mainENK3$_0clEi", "main::lambda(int) const", "main::lambda", false),
        ("_Z4nameB5cxx11v", "name()", "name", false),
        ("_GLOBAL__sub_I_mesh.cpp", "static initialization", "static initialization", false),
        ("_Z", "C++ function", "C++ function", false),
        ("each<(lambda at /src/a.cpp:7:5)>", "each<lambda at a.cpp:7>", "each", false),
        ("__physics_MOD_radiation._omp_fn.0", "physics::radiation", "radiation", true),
        ("__ocean.mixing_MOD_step._omp_fn.0", "ocean::mixing::step", "step", true),
        ("master.0.begin_._omp_fn.0", "begin", "begin", true),
        (
            "__ocean_MOD___final_ocean_Grid",
            "ocean::finalizer of ocean_Grid",
            "finalizer of ocean_Grid",
            false,
        ),
        ("dgemm_", "dgemm", "dgemm", false),
        ("inner.0", "inner", "inner", false),
        ("MAIN__", "main", "main", false),
        ("_QMphysicsPradiation..omp_par", "physics::radiation", "radiation", true),
        ("_QMoceanSmixingFstepPinner", "ocean::mixing::step::inner", "inner", false),
        ("physics_mp_radiation_.DIR.OMP.PARALLEL.2", "physics::radiation", "radiation", true),
        ("step_IP_inner_", "step::inner", "inner", false),
        ("__omp_offloading_fd01_3c2a_add_fields_l5_debug__", "add_fields", "add_fields", true),
        ("L_smooth_12__par_region0_2_0", "smooth", "smooth", true),
        ("__nv_smooth_F1L12_1", "smooth", "smooth", true),
    ] {
        let name = Name::of_symbol_alone(symbol);
        let found = (&*name.full, &*name.short(), name.is_outlined, name.is_main);
        assert_eq!(found, (full, short, is_outlined, full == "main"), "{symbol}");
    }
}

#[test]
fn copies_of_a_function_share_its_id_and_namesakes_do_not() {
    let id = |symbol| Name::of_symbol_alone(symbol).id;
    for (one, copy) in [("f", "f.part.0"), ("f.1", "f.1._omp_fn.3"), ("_ZN1AC1Ev", "_ZN1AC2Ev")] {
        assert_eq!(id(one), id(copy), "{copy}");
    }
    for (one, other) in [
        ("inner.0", "inner.1"),
        ("f.lto_priv.0", "f.lto_priv.1"),
        ("_Z1fi", "_Z1fd"),
        ("_ZZ4mainENK3$_0clEi", "_ZZ4mainENK3$_1clEi"),
    ] {
        assert_ne!(id(one), id(other), "{other}");
    }
}

#[test]
fn the_language_decides_what_an_underscore_is() {
    assert_eq!(Name::of(&Symbol::parse("step_"), UnitLanguage::Other).full, "step_");
    assert_eq!(Name::of(&Symbol::parse("Step_"), UnitLanguage::Fortran).full, "Step");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_name_keeps_a_compiler_suffix(
        stem in r"(_Z|__nv_|L_|_Q|\(lambda at |<lambda\()?[a-zA-Z0-9_<>()é$]{0,20}",
        number in 0..99,
    ) {
        let name = Name::of_symbol_alone(&format!("{stem}._omp_fn.{number}"));
        prop_assert!(name.is_outlined);
        prop_assert!(!name.short().contains("._omp_fn"));
    }
}
