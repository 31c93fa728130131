"""Runs the Python examples of the READMEs on whatever `tensorite` is installed. `check` calls it."""

import contextlib
import io
import re
import sys
from pathlib import Path

import tensorite

package = Path(__file__).resolve().parents[1]
assert Path(tensorite.__file__).is_relative_to(sys.prefix)
assert (Path(tensorite.__file__).parent / "py.typed").exists()
pages = [
    page.read_text(encoding="utf-8")
    for page in (package / "README.md", package.parents[1] / "README.md")
    if page.exists()
]
examples = re.findall(r"^```python\n(.*?)^```", "\n".join(pages), re.MULTILINE | re.DOTALL)
printed = []
for code in examples:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {})
    printed.append(output.getvalue().strip())
assert printed[0] == "square", printed
print(f"{sys.argv[1]}: {len(examples)} README examples ran, and printed {printed}")
