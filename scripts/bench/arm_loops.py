"""Gives llvm-mca's cycles for the inner loops of the AArch64 kernels. A stand-in for speed, not a timing.

    python scripts/bench/arm_loops.py LIBRARY.so [--all]

LIBRARY.so is built with RUSTFLAGS=-Csymbol-mangling-version=v0, so that its names give each tile's size. It needs
networkx and Debian's llvm-22. Each figure is a loop's products a cycle, as a share of what the core's model reaches with nothing
but those instructions. The result is a Markdown table, of each kernel's longest loop unless `--all` is given.
The exit status is 1 if a loop spills a vector, but for Winograd's transforms, whose 36 points outnumber the registers.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import networkx

CORES = ["cortex-a53", "cortex-a55", "cortex-a72", "neoverse-n1", "neoverse-n2"]

# The cores that lack an instruction.
LACKING = {"sdot": ["cortex-a53", "cortex-a72"], "smmla": CORES[:-1]}

PRODUCTS = ("fmla", "sdot", "smmla", "smull", "smlal", "sadalp")

TURNS = 50


@dataclass
class Loop:
    function: str
    instructions: list[str]

    @property
    def products(self) -> list[str]:
        return [line for line in self.instructions if line.startswith(PRODUCTS)]

    @property
    def spills(self) -> bool:
        return any(re.match(r"(ld|st)\w+\s+[qv{].*\[(sp|x29)\b", line) for line in self.instructions)

    @property
    def kernel(self) -> str:
        """The module, the instructions that multiply, and a tile's pixels and vectors."""
        owner = re.search(r"tensorite_kernels::(\w+::\w+)", self.function.split("::<", 1)[-1])
        kinds = ", ".join(product for product in PRODUCTS if product in "".join(self.products))
        size = re.search(r", (\d+), (\d+)>", self.function)
        return f"{owner[1] if owner else ''} ({kinds})" + (f" {size[1]} x {size[2]}" if size else "")


def innermost(flow: networkx.DiGraph, within: set[int]) -> Iterator[list[int]]:
    """For each loop that has no other inside, the addresses along its longest way round."""
    for loop in list(networkx.strongly_connected_components(flow.subgraph(within))):
        if len(loop) > 1:
            entry = min((address for address in loop if set(flow.pred[address]) - loop), default=min(loop))
            inner = list(innermost(flow, loop - {entry}))
            yield from inner or [[entry, *networkx.dag_longest_path(flow.subgraph(loop - {entry}))]]


def loops(library: str) -> Iterator[Loop]:
    """Every innermost loop of the kernels that has at least four products."""
    command = ["llvm-objdump-22", "-d", "-C", "--no-show-raw-insn", "--mattr=+dotprod,+i8mm", library]
    listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    for function in listing.split("\n\n"):
        title, *lines = function.strip().splitlines() or [""]
        if "tensorite_kernels" not in title or not any(product in function for product in PRODUCTS):
            continue
        flow, code = networkx.DiGraph(), {}
        for line in lines:
            address, text = line.split(":", 1)
            here, text = int(address, 16), text.split("//")[0].strip()
            if branch := re.match(r"(?:b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+) <", text):
                flow.add_edge(here, int(branch[1], 16))
            if text.split()[0] not in ("b", "br", "ret"):
                flow.add_edge(here, here + 4)
            # llvm-mca follows no branch, and knows no addresses.
            code[here] = "b.ne ." if branch else re.sub(r"0x[0-9a-f]+ <.*", ".", text)
        for addresses in innermost(flow, set(code)):
            loop = Loop(title, [code[address] for address in addresses])
            if len(loop.products) >= 4:
                yield loop


def cycles(instructions: list[str], core: str) -> float:
    command = [
        "llvm-mca-22",
        "-mtriple=aarch64",
        f"-mcpu={core}",
        f"-iterations={TURNS}",
        "-all-views=0",
        "-summary-view",
    ]
    report = subprocess.run(command, input="\n".join(instructions), check=True, capture_output=True, text=True).stdout
    return int(report.split("Total Cycles:")[1].split()[0]) / TURNS


def peak_cycles(loop: Loop, core: str) -> float:
    """The least that a turn could take: the same products, with none waiting for another."""
    kinds = sorted(re.sub(r"\bv\d+\.", "v0.", line) for line in loop.products)
    mixed = [kinds[index * 7 % len(kinds)] for index in range(len(kinds))] if len(kinds) % 7 else kinds
    rounds = -(-96 // len(mixed))
    free = [line.replace("v0.", f"v{1 + index % 31}.", 1) for index, line in enumerate(mixed * rounds)]
    return cycles(free, core) / rounds


def row(loop: Loop) -> str:
    lacking = LACKING.get(loop.products[0].split()[0], [])
    shares = [
        "" if core in lacking else f"{peak_cycles(loop, core) / cycles(loop.instructions, core):.0%}" for core in CORES
    ]
    counts = f"{len(loop.products)} of {len(loop.instructions)}" + (", spills" if loop.spills else "")
    return f"| {loop.kernel} | {counts} | {' | '.join(shares)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library")
    parser.add_argument("--all", action="store_true")
    args = parser.parse_args()
    found = sorted(loops(args.library), key=lambda loop: (loop.kernel, len(loop.products)))
    if not found:
        sys.exit(f"{args.library} has no loops of AArch64 kernels")
    longest = {loop.kernel: loop for loop in found}.values()
    print(f"| Loop | Products | {' | '.join(CORES)} |\n|---|--:|{'--:|' * len(CORES)}")
    for loop in found if args.all else longest:
        print(row(loop))
    spilling = [loop.kernel for loop in found if loop.spills]
    print(f"\n{len(spilling)} of {len(found)} loops spill a vector", *spilling, sep="\n")
    sys.exit(any("winograd" not in kernel for kernel in spilling))


if __name__ == "__main__":
    main()
