"""Which hosts a job's hardware faults were on."""

import re
from collections.abc import Iterator, Sequence

from tracesift.model.report import Finding, Incident, Report
from tracesift.triage.model import HostFault

_LONGEST_LIST = 1000
_MOST_IN_A_RANGE = 1024
_MEMBER = re.compile(r"(?:[^,\[]|\[[^\[\]]*\])+")
_RANGES = re.compile(r"([^\[\]]*)\[([\d,-]+)\]([^\[\]]*)")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


def hardware_faults(report: Report) -> list[HostFault]:
    """Survived faults count too: a job that restarted elsewhere leaves the bad host behind."""
    faults = (
        HostFault(host, finding.id)
        for incident in report.incidents
        for finding in incident.findings
        if finding.id and finding.fault == "hardware" and finding.kind != "harmless" and finding.confidence != "low"
        for host in _hosts(finding.hosts or _named_by_launcher(incident, finding)) or [None]
    )
    return list(dict.fromkeys(faults))


def _named_by_launcher(incident: Incident, finding: Finding) -> list[str]:
    host = incident.culprit and incident.culprit.host
    return [host] if host and finding is incident.cause else []


def _hosts(names: Sequence[str]) -> list[str | None]:
    return [_short(host) for name in names for host in expand(name)]


def expand(hostlist: str) -> Iterator[str]:
    """Slurm's `gpu[07-09,12],cpu3`. What is too long or too odd to expand stays as printed."""
    for member in _MEMBER.findall(hostlist) if len(hostlist) <= _LONGEST_LIST else [hostlist]:
        match = _RANGES.fullmatch(member)
        numbers = _numbers(match[2]) if match else []
        yield from (f"{match[1]}{number}{match[3]}" for number in numbers) if match and numbers else [member]


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for part in ranges.split(","):
        match = _RANGE.fullmatch(part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not (match and span) or len(numbers) + len(span) > _MOST_IN_A_RANGE:
            return []
        numbers += (str(number).zfill(len(match[1])) for number in span)
    return numbers


def _short(host: str) -> str:
    """Slurm and syslog print `gpu07` where torchrun prints `gpu07.example.org`. An address stays whole."""
    first = host.partition(".")[0]
    return host if first.isdigit() or ":" in first or not first else first.lower()
