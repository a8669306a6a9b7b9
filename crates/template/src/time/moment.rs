//! A `Time` is a moment in a zone, with Go's calendar arithmetic.

use std::rc::Rc;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

pub const SECOND: i64 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND as i128;
/// The calendar repeats after 400 years, which lets a time go beyond jiff's range.
const CYCLE: i128 = 146_097 * DAY;
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

#[derive(Clone, PartialEq)]
pub struct Time {
    /// Counted from the Unix epoch.
    pub nanoseconds: i128,
    /// Seconds east of UTC.
    pub(super) offset: i64,
    /// The zone's abbreviation, which may be empty.
    pub(super) zone: Rc<str>,
}

impl Default for Time {
    fn default() -> Self {
        Self::from_nanoseconds(start_of_month(1, 0))
    }
}

/// The month counts from 0, and may be outside the year.
pub(super) fn start_of_month(year: i128, month: i128) -> i128 {
    let year = year + month.div_euclid(12);
    let start = date(year.rem_euclid(400) as i16, month.rem_euclid(12) as i8 + 1, 1).at(0, 0, 0, 0);
    year.div_euclid(400) * CYCLE + start.duration_since(EPOCH).as_nanos()
}

impl Time {
    pub fn from_nanoseconds(nanoseconds: i128) -> Self {
        Self { nanoseconds, offset: 0, zone: "UTC".into() }
    }

    pub fn unix(&self) -> i64 {
        self.nanoseconds.div_euclid(SECOND.into()) as i64
    }

    /// A Go duration saturates at about 292 years.
    pub fn since(&self, earlier: &Self) -> i64 {
        (self.nanoseconds - earlier.nanoseconds).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The year in the time's zone, and the same day and time in a year with the same calendar.
    pub fn civil(&self) -> (i64, DateTime) {
        let local = self.nanoseconds + i128::from(self.offset * SECOND);
        let civil = EPOCH.saturating_add(SignedDuration::from_nanos_i128(local.rem_euclid(CYCLE)));
        ((local.div_euclid(CYCLE) * 400 + i128::from(civil.year())) as i64, civil)
    }

    pub fn add_date(&self, years: i64, months: i64, days: i64) -> Self {
        let (year, civil) = self.civil();
        let (year, month) = (i128::from(year), i128::from(civil.month() - 1));
        let shift = start_of_month(year + i128::from(years), month + i128::from(months)) - start_of_month(year, month);
        // Go's seconds wrap at 64 bits.
        let nanoseconds = (self.nanoseconds + shift + i128::from(days) * DAY) % (i128::from(SECOND) << 64);
        Self { nanoseconds, ..self.clone() }
    }
}
