"""Takes examples from the manual, so that tests run the very lines that a reader copies."""

import re

from support.harness import ROOT


def example(page, heading):
    """The first fenced block under the heading."""
    (path,) = ROOT.glob(f"docs/*/{page}")
    section = path.read_text().split(f"# {heading}\n")[1]
    return re.search(r"^```\w*\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[1]
