"""Compares src/backend/metal/api.h with Apple's metal-cpp headers, whose folder
is the argument: each selector and its prototype, each constant, each struct."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

API = Path("src/backend/metal/api.h")
Prototype = tuple[str, ...]

# metal-cpp sends these from templates, in a form that is not read here.
FROM_TEMPLATES: dict[str, Prototype] = {"alloc": ("pointer",), "init": ("pointer",)}


def kind_of(declaration: str, enums: dict[str, str]) -> str:
    """How the calling convention sees a type, which may be followed by a name."""
    if "*" in declaration or "^" in declaration or "Handler" in declaration:
        return "pointer"
    name = declaration.replace("const ", "").split()[0].rpartition("::")[2]
    name = enums.get(name, name)
    if name in ("Id", "SEL"):
        return "pointer"
    is_word = name in ("UInteger", "Integer", "uint64_t", "int64_t", "GPUAddress")
    return "word" if is_word else name


def prototype_of(result: str, parameters: str, enums: dict[str, str]) -> Prototype:
    listed = re.sub(r"\(\^\w*\)\([^)]*\)", "^", parameters).split(",")
    return tuple(kind_of(part, enums) for part in [result, *listed] if part.strip())


def their_methods(text: str) -> dict[str, set[Prototype]]:
    enums = {
        name: base.rpartition("::")[2]
        for base, name in re.findall(r"_(?:ENUM|OPTIONS)\(([\w:]+), (\w+)\)", text)
    }
    selectors = dict(re.findall(r'_PRIVATE_DEF_SEL\((\w+),\s*"([^"]+)"\)', text))
    methods = {name: {kinds} for name, kinds in FROM_TEMPLATES.items()}
    for parameters, result, symbol in re.findall(
        r"_INLINE [^(\n]*\((.*)\)(?: const)?\n\{[^}]*?"
        r"sendMessage(?:Safe)?<([^>]+)>\([^;]*?_PRIVATE_SEL\((\w+)\)",
        text,
    ):
        selector = selectors.get(symbol, "")
        kinds = prototype_of(result, parameters, enums)
        # A few take the receiver as their first parameter.
        if selector == "respondsToSelector:":
            kinds = (kinds[0], *kinds[2:])
        methods.setdefault(selector, set()).add(kinds)
    return {
        name: kinds for name, kinds in methods.items() if name in selectors.values()
    }


def fields_of(struct: str, text: str) -> list[tuple[str, str]]:
    body = re.search(rf"^struct {struct}\s*\{{(.*?)^\}}", text, re.M | re.S)
    return re.findall(r"(\w+) +(\w+);", body[1]) if body else []


def checks(ours: str, theirs: str) -> Iterator[tuple[str, bool]]:
    methods = their_methods(theirs)
    # A long selector is written in pieces.
    ours = re.sub(r'"\s+"', "", ours)
    found = re.findall(r'Method<([^(]+)\(([^)]*)\)>\s+\w+\{\s*"([^"]+)"', ours)
    yield "every method is read", len(found) == ours.count("constexpr Method<")
    for result, parameters, selector in found:
        wanted = prototype_of(result, parameters, {})
        yield f"selector {selector} {wanted}", wanted in methods.get(selector, ())
    for name, value in re.findall(r"constexpr UInteger (\w+) = (\d+);", ours):
        given = re.search(rf"^\s+{name} = (\d+)(?: << (\d+))?,", theirs, re.M)
        is_equal = given and int(given[1]) << int(given[2] or 0) == int(value)
        yield f"constant {name} = {value}", bool(is_equal)
    for struct in ("Size", "Origin", "Range"):
        fields = fields_of(struct, ours)
        yield f"struct {struct}", bool(fields) and fields == fields_of(struct, theirs)
    for source in sorted(API.parent.glob("*.cpp")):
        for name in re.findall(r'"((?:MTL|NS)\w+)"', source.read_text("utf-8")):
            yield f"symbol {name}", bool(re.search(rf"\b{name}[()]", theirs))


def main(folder: Path) -> int:
    headers = [*folder.glob("Metal/*.hpp"), *folder.glob("Foundation/*.hpp")]
    theirs = "\n".join(path.read_text("utf-8") for path in sorted(headers))
    results = list(checks(API.read_text("utf-8"), theirs))
    faults = [name for name, holds in results if not holds]
    version = ".".join(re.findall(r"define METALCPP_VERSION_[MP]\w+ (\d+)", theirs))
    print(*(f"differs from metal-cpp: {name}" for name in faults), sep="\n")
    print(f"metal-cpp {version}: {len(faults)} faults in {len(results)} checks")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
