//! Writes the Java methods of the table's ops.
//!
//! Java has neither defaults nor unions, so an op gets an overload for each number of arguments and each form of each
//! kind. Parameters of one kind take the same form.

use crate::op::{Kind, Op, Parameter, Results};

const HEAD: &str = "// The build writes this file from bindings/dispatch/src/table.rs.
package org.tensorite;

/** The chained ops of {@link Tensor}, under their names in TF.js. */
abstract class ChainedOps {
    /** Calls an op by its place in the table. A null argument takes its default. */
    abstract Tensor[] ops(int op, Object... arguments);

    private static int[] orAll(int[] axes) {
        return axes == null || axes.length == 0 ? null : axes;
    }
";

/// The source of `org.tensorite.ChainedOps`.
pub fn class() -> String {
    crate::all().enumerate().flat_map(overloads).fold(HEAD.to_owned(), |text, method| text + &method) + "}\n"
}

/// One way to take the parameter `@`.
#[derive(Clone, Copy)]
struct Form {
    declaration: &'static str,
    argument: &'static str,
}

/// The forms of a kind. A list that is a method's only parameter is variadic.
fn forms(kind: Kind, is_alone: bool) -> Vec<Form> {
    use Kind::*;
    let form = |declaration, argument| Form { declaration, argument };
    let plain = |declarations: &[_]| declarations.iter().map(|&declaration| form(declaration, "@")).collect();
    match kind {
        Tensor | Statistic | MaybeStatistic => plain(&["Tensor @"]),
        Indices => plain(&["Tensor @", "int[] @"]),
        Tensors => plain(&["Tensor @", "Tensor[] @"]),
        Operand => plain(&["Tensor @", "long @", "double @"]),
        Number => plain(&["long @", "double @"]),
        Real | NormOrder => plain(&["double @"]),
        Flag => plain(&["boolean @"]),
        Int | Size => plain(&["int @"]),
        Shape | Extents if is_alone => plain(&["int... @"]),
        Ints | MaybeInts | Sizes | Shape | Extents => plain(&["int[] @"]),
        Axes if is_alone => vec![form("int... @", "orAll(@)")],
        Axes => vec![form("int @", "@"), form("int[] @", "orAll(@)")],
        Pair | Parts => plain(&["int @", "int[] @"]),
        ImageSize => vec![form("int[] @", "@"), form("int height, int width", "new int[] {height, width}")],
        Pairs => plain(&["int[][] @"]),
        Padding => plain(&["String @", "int[][] @"]),
        Mirror | Pooling => plain(&["String @"]),
        DType => plain(&["DataType @"]),
        CastMode => plain(&["CastMode @"]),
        Layout => Vec::new(),
    }
}

fn overloads((place, op): (usize, &Op)) -> Vec<String> {
    let offered: Vec<_> = op.offered().collect();
    let required = offered.iter().filter(|parameter| parameter.default.is_none()).count();
    // Variadic axes already serve a call without any.
    let fewest = if offered.first().is_some_and(|first| first.kind == Kind::Axes) { 1 } else { required };
    let mut methods = Vec::new();
    for count in fewest..=offered.len() {
        let mut choices: Vec<Vec<(Kind, Form)>> = vec![Vec::new()];
        for Parameter { kind, .. } in &offered[..count] {
            if choices[0].iter().all(|(chosen, _)| chosen != kind) {
                let forms = forms(*kind, count == 1);
                let extend = |choice: &Vec<_>, form: &Form| [choice, &[(*kind, *form)][..]].concat();
                choices = choices.iter().flat_map(|choice| forms.iter().map(|form| extend(choice, form))).collect();
            }
        }
        methods.extend(choices.iter().map(|choice| method(place, op, offered.split_at(count), choice)));
    }
    methods
}

fn method(place: usize, op: &Op, (taken, left_out): (&[&Parameter], &[&Parameter]), choice: &[(Kind, Form)]) -> String {
    let spell = |parameter: &Parameter, part: fn(&Form) -> &str| {
        let (_, form) = choice.iter().find(|(kind, _)| *kind == parameter.kind)?;
        Some(part(form).replace('@', &camel_case(parameter.name)))
    };
    let declarations: Vec<_> = taken.iter().filter_map(|parameter| spell(parameter, |form| form.declaration)).collect();
    let last = taken.last().and_then(|last| op.parameters.iter().position(|parameter| parameter.name == last.name));
    let passed = op.parameters.iter().take(last.map_or(0, |last| last + 1));
    let arguments: Vec<_> = passed.map(|it| spell(it, |form| form.argument).unwrap_or("null".into())).collect();
    let default =
        |it: &&Parameter| Some(format!("`{} = {}`", camel_case(it.name), it.default.filter(|it| *it != "None")?));
    let defaults: Vec<_> = left_out.iter().filter_map(default).collect();
    let doc = if defaults.is_empty() { op.doc.into() } else { format!("{} With {}.", op.doc, defaults.join(", ")) };
    let (result, pick) = if op.results == Results::One { ("Tensor", "[0]") } else { ("Tensor[]", "") };
    let (name, doc, declarations, arguments) = (op.name, javadoc(&doc), declarations.join(", "), arguments.join(", "));
    format!(
        "
    /** {doc} */
    public {result} {name}({declarations}) {{
        return ops({place}, new Object[] {{{arguments}}}){pick};
    }}
"
    )
}

fn javadoc(text: &str) -> String {
    let spell = |(at, part): (usize, &str)| if at % 2 == 0 { part.into() } else { format!("{{@code {part}}}") };
    text.split('`').enumerate().map(spell).collect()
}

fn camel_case(name: &str) -> String {
    let capitalize =
        |(at, word): (usize, &str)| if at == 0 { word.into() } else { word[..1].to_uppercase() + &word[1..] };
    name.split('_').enumerate().map(capitalize).collect()
}
