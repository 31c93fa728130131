"""Holds our headers and exports against TFLite's own headers, and calls every function with nulls.

    python abi.py UPSTREAM_INCLUDE OUR_INCLUDE LIBRARY
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

HEADERS = ["c_api.h", "c_api_experimental.h", "c_api_opaque.h", "common.h"]
DELEGATES = "".join(
    f'#include "tensorflow/lite/delegates/{name}.h"\n' for name in ("xnnpack/xnnpack_delegate", "gpu/delegate")
)
# Null is a proper argument for these, or they take none.
TAKE_NULL = (
    r"Version$|Delete$|^TfLiteIntArray|^TfLite(XNNPack|Gpu)|(Options|Operator)Create|TypeGetName|ContextReportError"
)


def run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command[0]} gave {done.returncode}: {done.stderr}"
    return done


def preprocess(source, *flags):
    return run("c++", "-E", "-P", "-xc++", "-", *flags, text=source).stdout


def execute(source, *flags):
    with tempfile.TemporaryDirectory() as folder:
        run("c++", "-xc++", "-", "-xnone", "-o", f"{folder}/program", *flags, text=source)
        return run(f"{folder}/program")


def functions(text):
    return set(re.findall(r"\b((?:TfLite|Tensorite)\w+)\((?!\*)", text))


def facts(ours, upstream):
    """C++ expressions for every size, offset, field type, constant and prototype that we declare."""
    found = {"structs": [], "fields": [], "constants": [], "prototypes": []}
    for name, body in re.findall(r"(?:struct|union) (TfLite\w+) \{(.*?)\}", ours, re.DOTALL):
        found["structs"].append(f"sizeof({name}) << ' ' << alignof({name})")
        for member in body.split(";")[:-1]:
            field = (re.search(r"\(\*(\w+)\)", member) or re.search(r"(\w+)(\[\])?$", member))[1]
            found["fields"].append(f"offsetof({name}, {field}) << typeid(decltype({name}::{field})).name()")
    # A few names are from other releases than these headers'.
    known = set(re.findall(r"\w+", upstream))
    found["constants"] = [f"(long){name}" for name in sorted(set(re.findall(r"\bkTfLite\w+", ours)) & known)]
    found["prototypes"] = [f"typeid({name}).name()" for name in sorted(functions(ours) & known)]
    return found


def compare_headers(includes, ours, upstream):
    found = facts(preprocess(includes, *ours), preprocess(includes, *upstream))
    expressions = [expression for group in found.values() for expression in group]
    lines = "".join(f'std::cout << {expression} << "\\n";' for expression in expressions)
    source = f"{includes}#include <iostream>\n#include <typeinfo>\nint main() {{ {lines} }}"
    results = [execute(source, *flags).stdout.splitlines() for flags in (ours, upstream)]
    different = [row for row in zip(expressions, *results, strict=True) if row[1] != row[2]]
    assert not different, different
    assert results[0][expressions.index("sizeof(TfLiteTensor) << ' ' << alignof(TfLiteTensor)")] == "112 8"
    assert sum("offsetof(TfLitePtrUnion," in expression for expression in expressions) == 18
    print("same as upstream:", ", ".join(f"{len(group)} {name}" for name, group in found.items()))


def compare_exports(declared, library, upstream):
    exported = set(run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split())
    assert exported == declared, exported ^ declared
    operator, both = (
        functions(preprocess(f'#include "tensorflow/lite/core/c/{name}"', *upstream))
        for name in ("operator.h", "c_api.h")
    )
    assert both <= exported, both - exported
    assert (len(both - operator), len(operator)) == (51, 17)
    print(f"{len(exported)} exports, all declared: the 51 of c_api.h and the 17 of operator.h among them")


def call_with_nulls(includes, declared, ours, library):
    """Each call must return, with a message that names it, and with an error if it gives a status."""
    calls = "".join(f"wrong += succeeds({name}) && {int(not re.search(TAKE_NULL, name))};" for name in sorted(declared))
    source = f"""{includes}#include <type_traits>
        template <class R, class... A> bool succeeds(R (*function)(A...)) {{
            if constexpr (std::is_same_v<R, TfLiteStatus>) return function(A{{}}...) == kTfLiteOk;
            else return function(A{{}}...), false;
        }}
        template <class A, class B> bool succeeds(void (*function)(A, B, ...)) {{ return function(0, 0), false; }}
        int main() {{ int wrong = 0; {calls} return wrong; }}"""
    messages = execute(source, "-std=c++17", *ours, library, f"-Wl,-rpath,{Path(library).parent}").stderr
    refusing = [name for name in declared if not re.search(TAKE_NULL, name)]
    silent = [name for name in refusing if f"{name.removesuffix('WithErrorReporter')}: " not in messages]
    assert not silent, silent
    print(f"{len(declared)} functions survive nulls, and the {len(refusing)} that need a handle say so")


def main(upstream_folder, our_folder, library):
    includes = "".join(f'#include "tensorflow/lite/core/c/{name}"\n' for name in HEADERS)
    everything = f'{includes}{DELEGATES}#include "tensorite.h"\n'
    with tempfile.TemporaryDirectory() as links:
        # The copy of the upstream headers lacks the folder that only forwards to core/c.
        Path(links, "tensorflow/lite").mkdir(parents=True)
        Path(links, "tensorflow/lite/c").symlink_to(Path(upstream_folder, "tensorflow/lite/core/c"))
        ours, upstream = [f"-I{our_folder}"], [f"-I{upstream_folder}", f"-I{links}"]
        declared = functions(preprocess(everything, *ours))
        compare_headers(includes, ours, upstream)
        compare_exports(declared, library, upstream)
        call_with_nulls(everything, declared, ours, library)


if __name__ == "__main__":
    main(*sys.argv[1:])
