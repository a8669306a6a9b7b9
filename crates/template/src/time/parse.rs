//! Reads a time by a layout.

use super::layout::{Element, MONTHS, WEEKDAYS, elements};
use super::moment::{DAY, SECOND, Time, start_of_month};

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    year: i64,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    hour: i64,
    minute: i64,
    second: i64,
    nanosecond: i64,
    is_afternoon: Option<bool>,
    is_utc: bool,
    offset: Option<i64>,
    zone: &'a [u8],
}

impl Time {
    pub fn parse(layout: &[u8], text: &[u8]) -> Option<Self> {
        let mut reader = Reader { rest: text, ..Reader::default() };
        let (mut elements, mut follows_space) = (elements(layout), false);
        while let Some(element) = elements.next() {
            match element {
                // A run of spaces matches any other, or the end of the text.
                Element::Literal(b' ') => {
                    (follows_space || reader.rest.first().is_none_or(|byte| *byte == b' ')).then_some(())?;
                    while reader.accept(b" ") {}
                }
                Element::Literal(byte) => reader.accept(&[byte]).then_some(())?,
                Element::Field(field) => reader.field(field)?,
                Element::Fraction { is_optional: true, .. } => reader.optional_fraction(),
                Element::Fraction { digits, .. } => reader.fraction(digits)?,
            }
            follows_space = matches!(element, Element::Literal(b' '));
            // A fraction may follow the seconds even when the layout has none.
            let next_field = || elements.clone().find(|element| !matches!(element, Element::Literal(_)));
            if matches!(element, Element::Field("5" | "05")) && !matches!(next_field(), Some(Element::Fraction { .. }))
            {
                reader.optional_fraction();
            }
        }
        reader.finish()
    }
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

impl Reader<'_> {
    fn accept(&mut self, text: &[u8]) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Reads from `shortest` to `longest` digits, as a number up to `max`.
    fn number(&mut self, shortest: usize, longest: usize, max: i64) -> Option<i64> {
        let digits = self.rest.split_off(..count_digits(&self.rest[..longest.min(self.rest.len())]))?;
        let number = digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
        (digits.len() >= shortest && number <= max).then_some(number)
    }

    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i64> {
        (1..).zip(names).find_map(|(number, name)| {
            let name = if is_short { &name[..3] } else { name };
            self.rest.get(..name.len()).filter(|start| start.eq_ignore_ascii_case(name.as_bytes()))?;
            self.rest = &self.rest[name.len()..];
            Some(number)
        })
    }

    fn field(&mut self, field: &str) -> Option<()> {
        let padding = field.len() - field.trim_start_matches('_').len();
        (0..padding).for_each(|_| _ = self.accept(b" "));
        let shortest = if field.starts_with('0') { field.len() } else { 1 };
        match field {
            "January" | "Jan" => self.month = Some(self.name(&MONTHS, field == "Jan")?),
            "Monday" | "Mon" => _ = self.name(&WEEKDAYS, field == "Mon")?,
            "2006" => self.year = self.number(4, 4, 9999)?,
            "06" => self.year = self.number(2, 2, 99).map(|year| year + if year >= 69 { 1900 } else { 2000 })?,
            "1" | "01" => self.month = Some(self.number(shortest, 2, 12).filter(|month| *month > 0)?),
            "2" | "02" | "_2" => self.day = Some(self.number(shortest, 2, 31)?),
            "002" | "__2" => self.day_of_year = Some(self.number(shortest, 3, 366)?),
            "15" => self.hour = self.number(1, 2, 23)?,
            "3" | "03" => self.hour = self.number(shortest, 2, 12)?,
            "4" | "04" => self.minute = self.number(shortest, 2, 59)?,
            "5" | "05" => self.second = self.number(shortest, 2, 59)?,
            "PM" | "pm" => {
                let is_afternoon = self.accept(field.as_bytes());
                (is_afternoon || self.accept(if field == "PM" { b"AM" } else { b"am" })).then_some(())?;
                self.is_afternoon = Some(is_afternoon);
            }
            "MST" if self.accept(b"UTC") => self.is_utc = true,
            "MST" => self.zone = self.rest.split_off(..abbreviation_length(self.rest)?)?,
            _ if field.starts_with('Z') && self.accept(b"Z") => self.is_utc = true,
            _ => self.offset = Some(self.read_offset(field)?),
        }
        Some(())
    }

    fn read_offset(&mut self, field: &str) -> Option<i64> {
        let sign = if self.accept(b"-") { -1 } else { self.accept(b"+").then_some(1)? };
        let mut seconds = self.number(2, 2, 24)? * 3600;
        for unit in [60, 1].into_iter().take(field.matches("00").count()) {
            (!field.contains(':') || self.accept(b":")).then_some(())?;
            seconds += self.number(2, 2, 60)? * unit;
        }
        Some(sign * seconds)
    }

    fn fraction(&mut self, digits: usize) -> Option<()> {
        (self.accept(b".") || self.accept(b",")).then_some(())?;
        let kept = digits.min(9);
        self.nanosecond = self.number(kept, kept, SECOND)? * 10i64.pow(9 - kept as u32);
        self.rest.split_off(..digits - kept).map(|_| ())
    }

    fn optional_fraction(&mut self) {
        if let [b'.' | b',', b'0'..=b'9', ..] = self.rest {
            self.fraction(count_digits(&self.rest[1..]));
        }
    }

    fn finish(self) -> Option<Time> {
        let month_start = |month: i64| start_of_month(self.year.into(), (month - 1).into());
        let (start, days) = match self.day_of_year {
            Some(day) => (month_start(1), day),
            None => (month_start(self.month.unwrap_or(1)), self.day.unwrap_or(1)),
        };
        let midnight = start + i128::from(days - 1) * DAY;
        let (year, civil) = Time::from_nanoseconds(midnight).civil();
        let agrees = |given: Option<i64>, found: i8| given.is_none_or(|given| given == i64::from(found));
        if !self.rest.is_empty()
            || year != self.year
            || !agrees(self.month, civil.month())
            || !agrees(self.day, civil.day())
        {
            return None;
        }
        let hour = match self.is_afternoon {
            Some(true) if self.hour < 12 => self.hour + 12,
            Some(false) if self.hour == 12 => 0,
            _ => self.hour,
        };
        let local = midnight + i128::from((hour * 3600 + self.minute * 60 + self.second) * SECOND + self.nanosecond);
        let zone = str::from_utf8(self.zone).ok()?;
        Some(match self.offset {
            _ if self.is_utc || zone.is_empty() && self.offset.unwrap_or(0) == 0 => Time::from_nanoseconds(local),
            Some(offset) => Time { nanoseconds: local - i128::from(offset * SECOND), offset, zone: zone.into() },
            // An abbreviation changes only how the time is shown, not which instant it is.
            None => {
                let hours = zone.strip_prefix("GMT").and_then(|hours| hours.parse().ok()).unwrap_or(0);
                Time { nanoseconds: local, offset: hours * 3600, zone: zone.into() }
            }
        })
    }
}

/// Go accepts whatever looks like the abbreviation of a zone.
fn abbreviation_length(text: &[u8]) -> Option<usize> {
    let signed_hours = |text: &[u8]| {
        let digits = text.strip_prefix(b"+").or_else(|| text.strip_prefix(b"-"))?;
        let hours: u8 = str::from_utf8(&digits[..count_digits(digits)]).ok()?.parse().ok()?;
        (hours <= 23).then(|| 1 + count_digits(digits)).filter(|length| *length < 20)
    };
    match (text, text.iter().take_while(|byte| byte.is_ascii_uppercase()).count()) {
        ([b'C', b'h', b'S', b'T', ..] | [b'M', b'e', b'S', b'T', ..], _) => Some(4),
        ([b'G', b'M', b'T', rest @ ..], _) => Some(3 + signed_hours(rest).unwrap_or(0)),
        ([b'+' | b'-', _, _, ..], _) => signed_hours(text),
        (_, length @ 4..=5) if text[length - 1] == b'T' || &text[..length] == b"WITA" => Some(length),
        (_, length) => (length == 3).then_some(3),
    }
}
