"""extract.py PAGE FOLDER: writes the files that docs/adding-a-metric.md shows into FOLDER."""

import re
import sys
from pathlib import Path

FILE = re.compile(r"^`libkpmpi/modules/(\S+)`:\n\n```\w+\n(.*?)^```", re.MULTILINE | re.DOTALL)

for name, text in FILE.findall(Path(sys.argv[1]).read_text()):
    path = Path(sys.argv[2]) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
