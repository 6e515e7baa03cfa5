"""`make bench`: prints a Markdown table. Name benchmarks to run only those."""

import sys

from speed import (
    archive,
    check,
    hooks,
    latency,
    load,
    load_limits,
    offline,
    read,
    rebuild,
    trial,
    wrapper,
    years,
)
from speed.measure import REPOSITORY, progress

BENCHMARKS = {
    module.__name__.removeprefix("speed."): module.main
    for module in (
        offline,
        check,
        hooks,
        trial,
        latency,
        wrapper,
        years,
        rebuild,
        read,
        load,
        load_limits,
        archive,
    )
}

names = sys.argv[1:] or list(BENCHMARKS)
if unknown := set(names) - set(BENCHMARKS):
    sys.exit(f"there is no benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(BENCHMARKS)}")
print("| Work | bronzeguard | Beside | Ratio | Target |\n|---|---|---|---|---|")
for name in names:
    progress(name)
    BENCHMARKS[name](REPOSITORY / "benches/data")
