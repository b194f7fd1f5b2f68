#!/usr/bin/env python3
"""Time the candidate schedules of each kernel, and report where the estimator chose badly.

The programs are folders that `compare.py --export` has written. Each is compiled once for each
rank of candidate, which every kernel then takes, and the profile tells the kernels apart.
"""

import argparse
import re
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROW = re.compile(
    r"^ *(?P<ms>[\d.]+) +[\d.]+ +(?P<calls>\d+) +\d+ +\S+ +\S+"
    r"  (?P<kernel>kernel_\d+)\S*  (?P<what>.*)"
    r"  estimated (?P<estimate>[\d.]+) ms by (?P<schedule>.*)$",
    re.MULTILINE,
)


@dataclass
class Timing:
    """The launches of one fusion under one schedule, in one call of the program."""

    what: str
    schedule: str
    ms: float = 0.0
    estimate: float = 0.0


def profile(hloom: str, folder: Path, rank: int) -> dict[str, Timing]:
    """The timing of each fusion when all take their candidate of this rank."""
    text = (folder / "prog.mlir").read_text()
    text = text.replace("attributes {", f"attributes {{loom.candidate = {rank}, ", 1)
    command = [hloom, "bench", "-", "--inputs", str(folder / "inputs.npz"), "--profile"]
    table = subprocess.check_output(command, input=text, text=True)
    kernels: dict[str, Timing] = {}
    for row in sorted(ROW.finditer(table), key=lambda row: int(row["kernel"].partition("_")[2])):
        what = f"{row['what']}, {row['calls']} calls"
        timing = kernels.setdefault(row["kernel"], Timing(what, row["schedule"]))
        timing.ms += float(row["ms"])
        timing.estimate += float(row["estimate"])
    # Kernels are numbered anew for each rank, so they are told apart by what they compute.
    seen: Counter[str] = Counter()
    timings = {}
    for timing in kernels.values():
        seen[timing.what] += 1
        timings[f"{timing.what} {seen[timing.what]}"] = timing
    return timings


def search(hloom: str, folder: Path, ranks: int) -> list[dict[str, Timing]]:
    """A profile for each rank, as long as some fusion has a candidate left."""
    profiles = [profile(hloom, folder, 0)]
    for rank in range(1, ranks):
        timings = profile(hloom, folder, rank)
        if {it.schedule for it in timings.values()} == {
            it.schedule for it in profiles[-1].values()
        }:
            break
        profiles.append(timings)
    return profiles


def measure(hloom: str, folder: Path, args: argparse.Namespace) -> list[tuple[Timing, Timing]]:
    """For each fusion that matters, the timing of the chosen candidate and that of the best.

    The fastest of several noisy timings is too good to be true, so the winners are timed afresh.
    """
    profiles = search(hloom, folder, args.candidates)
    total = sum(timing.ms for timing in profiles[0].values())
    winners = {}
    for fusion, chosen in profiles[0].items():
        if chosen.ms > args.share * total:
            others = {
                rank: timings[fusion].ms
                for rank, timings in enumerate(profiles)
                if rank == 0 or timings.get(fusion, chosen).schedule != chosen.schedule
            }
            winners[fusion] = min(others, key=others.__getitem__)
    ranks = sorted({0, *winners.values()})
    rounds = [{rank: profile(hloom, folder, rank) for rank in ranks} for _ in range(args.rounds)]

    def fastest(fusion: str, *ranks: int) -> Timing:
        return min((it[rank][fusion] for it in rounds for rank in ranks), key=lambda it: it.ms)

    return [(fastest(fusion, 0), fastest(fusion, 0, rank)) for fusion, rank in winners.items()]


def main() -> None:
    """Print each bad choice, and how far the choices are from the best on average."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folders", metavar="FOLDER", type=Path, nargs="+", help="has prog.mlir and inputs.npz")
    add("--hloom", metavar="PATH", required=True, help="the hloom executable")
    add("--candidates", metavar="N", type=int, default=8, help="for each kernel (default 8)")
    add("--rounds", metavar="N", type=int, default=2, help="the fastest counts (default 2)")
    add("--share", type=float, default=0.02, help="skip kernels with less of the program's time")
    args = parser.parse_args()

    of_kernels, of_programs = [], []
    for folder in args.folders:
        pairs = measure(args.hloom, folder, args)
        total = sum(chosen.ms for chosen, _ in pairs)
        if total == 0:
            continue
        of_programs.append(total / sum(best.ms for _, best in pairs))
        print(f"{folder.name}: {total:.3f} ms, {of_programs[-1]:.2f} of the best", flush=True)
        for chosen, best in pairs:
            of_kernels.append(chosen.ms / best.ms)
            if of_kernels[-1] > 1.15:
                print(f"  {chosen.what}")
                for it in (chosen, best):
                    print(f"    {it.ms:.4f} ms, estimated {it.estimate:.4f}: {it.schedule}")
    kernels, programs = statistics.fmean(of_kernels), statistics.fmean(of_programs)
    print(f"chosen over best: {kernels:.3f} in {len(of_kernels)} kernels, {programs:.3f} overall")


if __name__ == "__main__":
    main()
