"""Reads a timestamp, in the layouts that loggers and schedulers print."""

from datetime import date

from tracesift.model.observations import Clock
from tracesift.text.patterns import LazyPattern, with_zeros

_DAY = 86400
_LEAP_YEAR = 2000  # many stamps have no year, so all are placed in one
_MONTHS = "janfebmaraprmayjunjulaugsepoctnovdec"
_STAMP = LazyPattern(
    r"(?P<day>.*?)(?P<hours>\d\d?):(?P<minutes>\d\d):(?P<seconds>\d\d)(?:[.,:](?P<fraction>\d+))?"
    r" ?(?:(?P<half>[AP])M|(?P<zone>[+-]\d\d):?(?P<zone_minutes>\d\d))?"
)
_SECONDS = LazyPattern(r"[0-9]{2}(?:[.,][0-9]+)?$")
_MONTH_AND_DAY = LazyPattern(
    r"(?:\d{4}[-/.]?|\d\d[-/.](?=\d\d[-/.]\d\d\D?$))?(?P<month>\d\d?(?=\d\d\D?$)|\d\d(?=[-/.]))[-/.]?(?P<day>\d\d)(?:[-/.]\d{4})?\D?$"
    r"|.*?(?P<name>[A-Z][a-z]{2}) +(?P<named_day>\d\d?) $"
)


class ClockReader:
    """Remembers the dates and the minutes that it has read, since a log has few."""

    def __init__(self) -> None:
        self._days: dict[str, int | None] = {}
        self._minutes: dict[tuple[str, int], Clock | None] = {}

    def read(self, stamp: str) -> Clock | None:
        minute, _, seconds = stamp.rpartition(":")
        if minute[-3:-2] != ":" or minute[-6:-5] == ":" or not _SECONDS.match(seconds):
            return self._read(stamp)
        key = minute, len(seconds)
        if key not in self._minutes:
            self._minutes[key] = self._read(f"{minute}:{with_zeros(seconds)}")
        start = self._minutes[key]
        return start and Clock(start.seconds + float(seconds.replace(",", ".")), start.dated, start.layout)

    def _read(self, stamp: str) -> Clock | None:
        match = _STAMP.match(stamp)
        if match is None:
            return None
        day, hours, minutes, whole, fraction, half, zone, zone_minutes = match.groups()
        hour = int(hours) % 12 + 12 * (half == "P") if half else int(hours)
        seconds = hour * 3600 + int(minutes) * 60 + int(whole) + (float(f".{fraction}") if fraction else 0)
        if zone:
            seconds -= int(zone) * 3600 + int(zone[0] + zone_minutes) * 60
        if day not in self._days:
            self._days[day] = _day_of_year(day)
        number = self._days[day]
        layout = with_zeros(stamp) if day[:1].isdigit() else ""
        return Clock(seconds, False, layout) if number is None else Clock(number * _DAY + seconds, True, layout)


def _day_of_year(text: str) -> int | None:
    match = _MONTH_AND_DAY.match(text)
    if match is None:
        return None
    month = _MONTHS.find(match["name"].lower()) // 3 + 1 if match["name"] else int(match["month"])
    day = int(match["day"] or match["named_day"])
    if month > 12:
        month, day = day, month
    try:
        return (date(_LEAP_YEAR, month, day) - date(_LEAP_YEAR, 1, 1)).days
    except ValueError:
        return None


def read_duration(text: str) -> float:
    """`1:02:03` or `02:03`, in seconds."""
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))
