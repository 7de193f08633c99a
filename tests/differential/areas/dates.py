"""Dates: their parts, arithmetic and text, in zones and around changes of the clocks."""

import datetime

from bson import DatetimeMS, Decimal128, Int64

import values
from areas import _calls
from areas._calls import Optional, one_of

PARTS = "year month dayOfMonth hour minute second millisecond dayOfYear dayOfWeek week isoWeek isoWeekYear isoDayOfWeek"
# In UTC: the clocks change in New York, Berlin, Lord Howe and São Paulo, Samoa skips a day, and months and years end.
EDGES = "2020-03-08T07 2020-11-01T06 2020-03-29T01 2020-10-25T01 2020-04-04T15 2017-10-15T03 2011-12-30T10".split()
EDGES += "2020-02-29T00 2021-01-31T12 2021-01-01T00 2024-12-30T00 1970-01-01T00 2000-01-01T00 2100-03-01T00".split()
NAMED = [
    "America/New_York",
    "Europe/Berlin",
    "Australia/Lord_Howe",
    "America/Sao_Paulo",
    "Pacific/Apia",
    "Asia/Kolkata",
]
ZONE = Optional(one_of(*NAMED * 3, "UTC", "GMT", "+05:30", "-0800", "+03", "-00:30", "+00", "utc", "+5", "Mars/Base"))
UNIT = one_of(*"year quarter month week day hour minute second millisecond".split() * 4, "Day", "days")
WEEK_START = Optional(one_of("monday", "SUN", "Sat", "thursday", "wed", "funday"))
FALLBACK = Optional(one_of("none", 0, None))
WRITTEN = ["%Y-%m-%d", "%H:%M:%S.%L", "%G-W%V-%u", "%j %U %w", "%b %B 100%%", "%z %Z", "", "é", "%Y%", "%q"]
# Each is a format for MongoDB, and one for Python that writes what it reads.
READ = [(same, same) for same in ["%Y-%m-%d", "%d/%m/%Y %H:%M", "%G-%V-%u", "%B %d, %Y", "%d %b %Y %H", "%Y %j"]]
READ += [("%Y%m%d %H%M%S.%L", "%Y%m%d %H%M%S.25"), ("%Y-%m-%d %z", "%Y-%m-%d +0530"), ("%Y-%m-%d%Z", "%Y-%m-%d-90")]
READ += [("%Y-%m", "%Y-%m"), ("%Y %V", "%Y %V"), ("%Y-%m-%d %w", "%Y-%m-%d %w"), ("%Y-%m-%d", "%Y-%m-31")]
DAYS = ["%Y-%m-%d"] * 6 + "%Y/%m/%d %m/%d/%Y %-m/%-d/%y %d.%m.%Y %d-%m-%Y %Y%m%d %y-%m-%d %Y-%m %Y-%-m-%-d".split()
DAYS += [
    "%B %-d, %Y",
    "%b %d %Y",
    "%-dth %B %Y",
    "%d-%b-%Y",
    "%B %Y",
    "%Y-%b-%d",
    "%G-W%V-%u",
    "%a, %d %b %Y",
    "%Y",
    "%m/%d",
]
DAYS += ["%Y-%m-31", "%Y-13-%d", "%d/%m/%Y", "%Y:%m:%d", "%A %B %d %Y", ""]
TIMES = ["", "", "T%H:%M:%S", "T%H:%M:%S.%f", "T%H:%M:%S.5", " %H:%M:%S", "T%H:%M", " %H:%M", "T%H%M%S", "T%H"]
TIMES += [" %-I:%M %p", " %I:%M:%S%p", " %-I%p", " noon", "T24:00:00", "T%H:60:00", " %H.%M"]
ENDINGS = [""] * 6 + ["Z", "Z", "+02:00", "-0530", "+01", " UTC", " GMT+0100", " EST", " cest", " ", " +1 day", " x!"]


def moment(chance):
    edge = datetime.datetime.fromisoformat(chance.choice(EDGES))
    minutes = chance.choice([0, 30 * chance.randint(-4, 4), 30 * chance.randint(-50, 50), chance.randrange(10**6)])
    milliseconds = chance.choice([0, -1, chance.randrange(60_000)])
    return edge + datetime.timedelta(days=chance.choice([0, 0, -1, 1]), minutes=minutes, milliseconds=milliseconds)


def date(chance):
    far = DatetimeMS(chance.randint(-(10**14), 10**15))
    rare = [*values.DATES, *values.OBJECT_IDS, *values.TIMESTAMPS, far, far, far]
    return chance.choice(rare) if chance.random() < 0.2 else DatetimeMS(moment(chance))


def amount(chance):
    return chance.choice([1, 1, -1, 0, 2, 12, -13, 5.0, Decimal128("3"), Int64(400), 10**6, values.number(chance)])


def part(least, most):
    return Optional(lambda chance: chance.randint(least, most) if chance.random() < 0.9 else amount(chance))


def from_parts(builder):
    at = moment(builder.chance)
    calendar = {"year": one_of(at.year, at.year, 1, 9999, 0), "month": one_of(at.month, 14), "day": one_of(at.day, -3)}
    iso = {"isoWeekYear": one_of(at.year, at.year, 10_000), "isoWeek": part(0, 54), "isoDayOfWeek": part(0, 8)}
    time = {"hour": part(0, 3), "minute": part(-5, 70), "second": part(-5, 70), "millisecond": part(-5, 1200)}
    date = builder.chance.choice([calendar] * 6 + [iso] * 3 + [{**calendar, "isoWeek": part(1, 2)}])
    return {**date, **time, "timezone": ZONE}


def free_text(chance):
    return moment(chance).strftime("".join(map(chance.choice, [DAYS, TIMES, ENDINGS])))


def from_string(builder):
    theirs, pythons = builder.chance.choice(READ)
    formatted = {"dateString": lambda chance: moment(chance).strftime(pythons), "format": one_of(theirs)}
    text = builder.chance.choice([formatted, {"dateString": free_text}])
    return {**text, "timezone": ZONE, "onError": FALLBACK, "onNull": FALLBACK}


def date_part(builder):
    return builder.chance.choice([[date], {"date": date, "timezone": ZONE}])


SHIFT = {"startDate": date, "unit": UNIT, "amount": amount, "timezone": ZONE}
TABLE = {
    "$dateToParts": {"date": date, "timezone": ZONE, "iso8601": Optional(one_of(True, False))},
    "$dateFromParts": from_parts,
    "$dateToString": {"date": date, "format": Optional(one_of(*WRITTEN)), "timezone": ZONE, "onNull": FALLBACK},
    "$dateFromString": from_string,
    "$toDate": [free_text],
    "$dateAdd": SHIFT,
    "$dateSubtract": SHIFT,
    "$dateDiff": {"startDate": date, "endDate": date, "unit": UNIT, "timezone": ZONE, "startOfWeek": WEEK_START},
    "$dateTrunc": {
        "date": date,
        "unit": UNIT,
        "binSize": Optional(amount),
        "timezone": ZONE,
        "startOfWeek": WEEK_START,
    },
}
SIMPLE = {f"${name}": date_part for name in PARTS.split()}
SIMPLE |= {name: [one_of(*values.TIMESTAMPS)] for name in ["$tsSecond", "$tsIncrement"]}


def scenario(chance):
    return _calls.scenario(chance, TABLE if chance.random() < 0.8 else SIMPLE)
