"""Checks that a folder under src/ includes only itself and folders on lower lines."""
import re
import sys
from pathlib import Path
from typing import Iterator

LINES = [
    ["base"],
    ["model"],
    ["store", "track"],
    ["query", "collect", "import", "fleet"],
    ["report"],
    ["render", "recorder"],
    ["web", "tui", "api"],
    ["cli"],
]
HEIGHT = {folder: height for height, line in enumerate(LINES) for folder in line}
# Sources know only the sink, and the query engine only the scan interface.
NOT_THE_STORE = {"query", "collect", "import"}


def faults(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*.[ch]")):
        folder = path.relative_to(root).parts[0]
        if folder not in HEIGHT:
            yield f"{path}: {folder} is not a layer"
            continue
        for quote, name in re.findall(r'^\s*#\s*include\s*(["<])(.*?)[">]', path.read_text(), re.M):
            used = name.split("/")[0]
            if used not in HEIGHT or ".." in name:
                if quote == '"':
                    yield f"{path}: include {name} by its path under src/"
            elif used != folder and HEIGHT[used] >= HEIGHT[folder]:
                yield f"{path}: {folder} may not include {name}"
            elif used == "store" and folder in NOT_THE_STORE:
                yield f"{path}: {folder} may reach the store only through model/"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
