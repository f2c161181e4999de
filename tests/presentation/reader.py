"""Reads a timing's words back as a person would, in UTC and with no holidays. It shares no code with the product."""

import re
from calendar import day_abbr, day_name, month_abbr, monthrange
from datetime import date, datetime, timedelta
from functools import cache

DAY = 86400
EPOCH = date(1970, 1, 1)
CLOCK = r"\d\d:\d\d(?::\d\d)?"
UNITS = {"second": 1, "minute": 60, "hour": 3600}
NAMES = {name: number for names in (day_abbr, month_abbr) for number, name in enumerate(names) if name}
NTH = ["first", "second", "third", "fourth", "fifth"]


def clock(text):
    return sum(int(part) * size for part, size in zip(text.split(":"), (3600, 60, 1), strict=False))


def number(text):
    return NAMES[text] if text in NAMES else int(re.search(r"\d+", text)[0])


@cache
def numbers(text):
    if steps := re.fullmatch("(.*), (.*), … (.*)", text):
        first, second, last = map(number, steps.groups())
        return set(range(first, last + 1, second - first))
    runs = (item.split(" to ") for item in re.split(", | and ", text))
    return {value for run in runs for value in range(number(run[0]), number(run[-1]) + 1)}


def month_of(day):
    return [day.replace(day=each) for each in range(1, monthrange(day.year, day.month)[1] + 1)]


def business_days(day):
    return [each for each in month_of(day) if each.weekday() < 5]


def rule_for_days(text):
    if ", and also " in text:
        either = [rule_for_days(each) for each in text.split(", and also ")]
        return lambda day: any(test(day) for test in either)
    if parts := re.fullmatch(r"(.*) \(only (.*)\)", text):
        both = [rule_for_days(each) for each in parts.groups()]
        return lambda day: all(test(day) for test in both)
    if parts := re.fullmatch(r"(.*) \(or a shorter month's last day\)", text):
        return lambda day: day.day == min(number(parts[1]), len(month_of(day)))
    items = [rule_for_item(item) for item in re.split("(?:, | and )(?=the )", text)]
    return lambda day: any(test(day) for test in items)


def rule_for_item(text):
    if text in ("weekdays", "weekends"):
        return lambda day: (day.weekday() < 5) == (text == "weekdays")
    if text.removesuffix("s") in day_name:
        return lambda day: day_name[day.weekday()] == text.removesuffix("s")
    if not text.startswith("the "):
        return lambda day: day.weekday() in numbers(text)
    text = text.removeprefix("the ")
    if text == "last day":
        return lambda day: day == month_of(day)[-1]
    if text in ("last weekday", "last business day"):
        return lambda day: day == business_days(day)[-1]
    if text.endswith("business day"):
        return lambda day: day in business_days(day)[:: -1 if "last" in text else 1][number(text) - 1 : number(text)]
    if text.startswith("weekday nearest"):
        return lambda day: day == min(business_days(day), key=lambda each: abs(each.day - number(text)))
    if (words := text.split())[-1] in day_name:
        nth = slice(-1, None) if words[0] == "last" else slice(NTH.index(words[0]), NTH.index(words[0]) + 1)
        return lambda day: day_name[day.weekday()] == words[1] and day in month_of(day)[(day.day - 1) % 7 :: 7][nth]
    return lambda day: day.day in numbers(text)


class Reading:
    """Takes each phrase that it knows out of the words, and fails if any are left."""

    def __init__(self, words):
        self.rest, self.tests, self.elapsed = words, [], 0
        if self.take("^never$"):
            self.tests, self.roll = [lambda day: False], None
            return
        self.first, self.last = self.moment("starting", 0) or 0, self.moment("until", DAY - 1) or 2**40
        self.window = self.take(f", (not )?({CLOCK}) to ({CLOCK})$")
        self.roll = self.take(", or the business day (before|after)$")
        self.times = self.times_of_day()
        if interval := self.take(r"^every (?:(\d+) )?(day|week|month)s?\b"):
            self.tests.append(self.rule_for_interval(int(interval[1] or 1), interval[2]))
        if years := self.take(r" in (\d{4}.*)"):
            self.tests.append(lambda day: day.year in numbers(years[1]))
        if months := self.take(" in (.*)"):
            self.tests.append(lambda day: day.month in numbers(months[1]))
        if yearly := self.take(r"^(?:yearly )?on (\d+) (\w+)$"):
            self.tests.append(lambda day: (day.day, day.month) == (int(yearly[1]), NAMES[yearly[2]]))
        if days := re.sub("^(daily$|(monthly)? ?on )", "", self.rest):
            self.tests.append(rule_for_days(days))
        self.times = [time for time in self.times if self.in_window(time)]

    def take(self, pattern):
        if found := re.search(pattern, self.rest):
            self.rest = self.rest[: found.start()] + self.rest[found.end() :]
        return found

    def moment(self, word, unsaid):
        if found := self.take(rf", {word} (\d+ \w+ \d+)(?: at ({CLOCK}))?"):
            day = datetime.strptime(found[1], "%d %b %Y").date()
            return (day - EPOCH).days * DAY + (clock(found[2]) if found[2] else unsaid)
        return None

    def times_of_day(self):
        if listed := self.take(f" at ({CLOCK}(?:(?:, | and ){CLOCK})*)$"):
            return [clock(each) for each in re.split(", | and ", listed[1])]
        some = r"[:\d]+(?:(?:, … |, | and | to )[:\d]+)*"
        given = self.take(f", at seconds? ({some})")
        seconds = numbers(given[1]) if given else {0}
        if found := self.take(f"^(?:every minute|at ({some})) of (?:each hour|hours? ({some}))"):
            minutes, hours = numbers(found[1] or "0 to 59"), numbers(found[2] or "0 to 23")
            return sorted(h * 3600 + m * 60 + s for h in hours for m in minutes for s in seconds)
        found = self.take(r"^(?:hourly|every (?:(\d+) )?(second|minute|hour)s?)")
        step = int(found[1] or 1) * UNITS[found[2] or "hour"]
        if part := self.take(f"^ from ({CLOCK})(?: to ({CLOCK}))?"):
            return range(clock(part[1]), clock(part[2]) + 1 if part[2] else DAY, step)
        past = self.take(r"^ at (:\d\d(?::\d\d)?)")
        if found[0] != "hourly" and not given:
            self.elapsed = step
        return [
            start + each for start in range(clock(f"0{past[1]}") if past else 0, DAY, step) for each in sorted(seconds)
        ]

    def rule_for_interval(self, count, unit):
        start = EPOCH + timedelta(self.first // DAY)
        if unit == "month":
            return lambda day: ((day.year - start.year) * 12 + day.month - start.month) % count == 0
        return lambda day: (day - start).days // (7 if unit == "week" else 1) % count == 0

    def in_window(self, second):
        if not self.window:
            return True
        first, last = clock(self.window[2]), clock(self.window[3])
        return ((second - first) % DAY <= (last - first) % DAY) != bool(self.window[1])

    def is_chosen(self, day):
        if not self.roll:
            return all(test(day) for test in self.tests)
        step = timedelta(1 if self.roll[1] == "before" else -1)
        weekend = [day + step, day + 2 * step] if (day + step).weekday() > 4 else []
        return day.weekday() < 5 and any(all(test(each) for test in self.tests) for each in [day, *weekend])

    def seconds_on(self, day):
        if not self.is_chosen(day):
            return []
        midnight, times = (day - EPOCH).days * DAY, self.times
        if self.elapsed and DAY % self.elapsed:
            times = list(filter(self.in_window, range((self.first - midnight) % self.elapsed, DAY, self.elapsed)))
        if self.first <= midnight and midnight + DAY <= self.last:
            return times
        return [time for time in times if self.first <= midnight + time <= self.last]
