//! This module writes a time by Go's layouts, which show how `01/02 03:04:05PM '06 -0700` would be written.

use std::fmt;

use super::moment::Time;
use crate::limits::{Result, invalid};
use crate::text::{Taint, Text};

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// Where one is a prefix of another, the longer comes first.
#[rustfmt::skip]
const FIELDS: [&str; 33] = [
    "January", "Jan", "Monday", "Mon", "MST",
    "2006", "002", "01", "02", "03", "04", "05", "06", "15", "1", "2", "__2", "_2", "3", "4", "5", "PM", "pm",
    "-070000", "-07:00:00", "-0700", "-07:00", "-07", "Z070000", "Z07:00:00", "Z0700", "Z07:00", "Z07",
];

#[derive(Clone, Copy)]
pub enum Element {
    Literal(u8),
    Field(&'static str),
    /// A fraction of a second. It is optional if written with nines, and has a fixed length with zeros.
    Fraction {
        separator: u8,
        digits: usize,
        is_optional: bool,
    },
}

pub fn elements(mut layout: &[u8]) -> impl Iterator<Item = Element> + Clone {
    std::iter::from_fn(move || {
        let (element, length) = first_element(layout)?;
        layout = &layout[length..];
        Some(element)
    })
}

fn first_element(layout: &[u8]) -> Option<(Element, usize)> {
    if let [separator @ (b'.' | b','), digit @ (b'0' | b'9'), ..] = *layout {
        let digits = layout[1..].iter().take_while(|byte| **byte == digit).count();
        if !layout.get(1 + digits).is_some_and(u8::is_ascii_digit) {
            return Some((Element::Fraction { separator, digits, is_optional: digit == b'9' }, 1 + digits));
        }
    }
    let is_field = |field: &&str| match *field {
        _ if !layout.starts_with(field.as_bytes()) => false,
        "Jan" | "Mon" => !layout.get(3).is_some_and(u8::is_ascii_lowercase),
        "_2" => !layout.starts_with(b"_2006"),
        _ => true,
    };
    Some(match FIELDS.into_iter().filter(|field| field.as_bytes().first() == layout.first()).find(is_field) {
        Some(field) => (Element::Field(field), field.len()),
        None => (Element::Literal(*layout.first()?), 1),
    })
}

impl Time {
    pub fn format(&self, layout: &[u8]) -> Vec<u8> {
        let (mut out, (year, civil)) = (Vec::new(), self.civil());
        for element in elements(layout) {
            match element {
                Element::Literal(byte) => out.push(byte),
                Element::Field(field) => out.extend(self.field(field, year, civil).bytes()),
                Element::Fraction { separator, digits, is_optional } => {
                    let all = format!("{:09}", civil.subsec_nanosecond());
                    let shown = &all[..digits.min(9)];
                    let shown = if is_optional { shown.trim_end_matches('0') } else { shown };
                    out.extend((!shown.is_empty()).then_some(separator).into_iter().chain(shown.bytes()));
                }
            }
        }
        out
    }

    fn field(&self, field: &str, year: i64, civil: jiff::civil::DateTime) -> String {
        let (month, weekday) =
            (MONTHS[civil.month() as usize - 1], WEEKDAYS[civil.weekday().to_monday_zero_offset() as usize]);
        let number: i64 = match field {
            "January" => return month.into(),
            "Jan" => return month[..3].into(),
            "Monday" => return weekday.into(),
            "Mon" => return weekday[..3].into(),
            "PM" | "pm" if civil.hour() >= 12 => return field.into(),
            "PM" => return "AM".into(),
            "pm" => return "am".into(),
            "MST" if self.zone.is_empty() => return self.format_offset("-0700"),
            "MST" => return self.zone.to_string(),
            "2006" => return format!("{}{:04}", if year < 0 { "-" } else { "" }, year.unsigned_abs()),
            "06" => year.max(0) % 100,
            "1" | "01" => civil.month().into(),
            "2" | "02" | "_2" => civil.day().into(),
            "002" | "__2" => civil.day_of_year().into(),
            "15" => civil.hour().into(),
            "3" | "03" => ((civil.hour() + 11) % 12 + 1).into(),
            "4" | "04" => civil.minute().into(),
            "5" | "05" => civil.second().into(),
            _ => return self.format_offset(field),
        };
        let width = field.len();
        if field.starts_with('_') { format!("{number:width$}") } else { format!("{number:0width$}") }
    }

    fn format_offset(&self, field: &str) -> String {
        if self.offset == 0 && field.starts_with('Z') {
            return "Z".into();
        }
        let (sign, seconds) = (if self.offset <= -60 { '-' } else { '+' }, self.offset.abs());
        let colon = if field.contains(':') { ":" } else { "" };
        let mut text = format!("{sign}{:02}{colon}{:02}{colon}{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        text.truncate(field.len());
        text
    }

    pub fn to_json(&self) -> Result<Text> {
        if !(0..=9999).contains(&self.civil().0) || self.offset.abs() >= 24 * 3600 {
            return invalid("the time is outside the range of RFC 3339");
        }
        Ok(Text::new(&self.format(b"2006-01-02T15:04:05.999999999Z07:00"), Taint::None))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&String::from_utf8_lossy(&self.format(b"2006-01-02 15:04:05.999999999 -0700 MST")))
    }
}
