use std::io::Write;

use tensorite_cpu::Isa;

#[test]
fn the_widest_paths_run_on_any_processor() {
    let levels = Isa::available();
    let runs = |lanes, dot| levels.iter().any(|isa| isa.lanes() == lanes && isa.has_byte_dot() == dot);
    assert!(runs(16, false) && runs(16, true) && runs(8, true) == runs(8, false));

    let names: Vec<_> = levels.iter().map(Isa::to_string).collect();
    let ran = |name: &str| names.iter().any(|own| own == name);
    let others = [
        ("avx2", runs(8, false)),
        ("avx2+vnni", runs(8, true)),
        ("the table lookup and casts of avx512", ran("avx512")),
        ("neon", ran("neon")),
        ("neon+sdot", ran("neon+sdot")),
        ("neon+sdot+i8mm", ran("neon+sdot+i8mm")),
    ];
    let skipped: Vec<_> = others.into_iter().filter(|(_, ran)| !ran).map(|(name, _)| name).collect();
    // Unlike `eprintln!`, this shows when the test passes.
    writeln!(std::io::stderr(), "levels tested: {}; skipped: {}", names.join(", "), skipped.join(", ")).unwrap();
}
