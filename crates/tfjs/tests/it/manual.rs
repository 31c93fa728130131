//! The tables in docs/tfjs.md come from the code. `TENSORITE_UPDATE_DOCS=1` rewrites them.

use std::path::Path;

#[test]
fn the_manual_lists_every_op_and_layer() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/tfjs.md");
    let page = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let mut wanted = page.split("## Ops\n").next().unwrap().to_owned();
    for (title, groups) in [("Ops", tensorite_tfjs::ops::names()), ("Layers", tensorite_tfjs::layer_names())] {
        wanted += &format!("## {title}\n\n| Group | {title} |\n|---|---|\n");
        wanted.extend(groups.iter().map(|(group, names)| format!("| {group} | {} |\n", names.join(", "))));
        wanted += "\n";
    }
    wanted.pop();
    if std::env::var_os("TENSORITE_UPDATE_DOCS").is_some() {
        std::fs::write(path, &wanted).unwrap();
    }
    assert_eq!(page, wanted);
}
