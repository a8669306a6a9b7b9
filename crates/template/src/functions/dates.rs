//! Functions of times and durations, and the methods of a time.

use std::rc::Rc;

use super::call::Call;
use super::function::{Function, fixed};
use super::parameter::Parameter::{Any, Date, Int, Str};
use crate::limits::{Result, invalid};
use crate::number::parse_saturating;
use crate::text::excerpt;
use crate::time::{SECOND, Time, duration};
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    fixed("duration", &[Any], |call| {
        let seconds =
            if let Value::Int64(seconds) = call.arguments[0] { seconds } else { parse_saturating(call.decoded(0)?) };
        format_duration(call, seconds.wrapping_mul(SECOND))
    }),
    fixed("durationRound", &[Any], round_duration),
    fixed("ago", &[Any], ago),
    fixed("toDate", &[Str, Str], |call| wrap(call, parse(call)?.unwrap_or_default())),
    fixed("mustToDate", &[Str, Str], |call| match parse(call)? {
        Some(time) => wrap(call, time),
        None => invalid(format!("cannot read {} as {}", excerpt(call.text(1)), excerpt(call.text(0)))),
    }),
    fixed("mustDateModify", &[Str, Date], modify),
    fixed("must_date_modify", &[Str, Date], modify),
    fixed("unixEpoch", &[Date], |call| call.string(time(call, 0).unix().to_string())),
];

pub const METHODS: &[Function] = &[
    fixed("Format", &[Str], |call| {
        call.budget.step(16 + 8 * call.text(1).len())?;
        call.string(time(call, 0).format(call.text(1)))
    }),
    fixed("String", &[], |call| call.printed(0).map(Value::String)),
    fixed("UTC", &[], |call| wrap(call, Time::from_nanoseconds(time(call, 0).nanoseconds))),
    fixed("AddDate", &[Int, Int, Int], |call| {
        wrap(call, time(call, 0).add_date(call.int(1), call.int(2), call.int(3)))
    }),
    fixed("Unix", &[], |call| Ok(Value::Int64(time(call, 0).unix()))),
    fixed("UnixMilli", &[], |call| Ok(Value::Int64(time(call, 0).nanoseconds.div_euclid(1_000_000) as i64))),
    fixed("UnixMicro", &[], |call| Ok(Value::Int64(time(call, 0).nanoseconds.div_euclid(1_000) as i64))),
    fixed("UnixNano", &[], |call| Ok(Value::Int64(time(call, 0).nanoseconds as i64))),
    fixed("Year", &[], |call| Ok(Value::Int(time(call, 0).civil().0))),
    fixed("YearDay", &[], |call| Ok(Value::Int(time(call, 0).civil().1.day_of_year().into()))),
    fixed("Day", &[], |call| Ok(Value::Int(time(call, 0).civil().1.day().into()))),
    fixed("Hour", &[], |call| Ok(Value::Int(time(call, 0).civil().1.hour().into()))),
    fixed("Minute", &[], |call| Ok(Value::Int(time(call, 0).civil().1.minute().into()))),
    fixed("Second", &[], |call| Ok(Value::Int(time(call, 0).civil().1.second().into()))),
    fixed("Nanosecond", &[], |call| Ok(Value::Int(time(call, 0).civil().1.subsec_nanosecond().into()))),
    fixed("IsZero", &[], |call| Ok(Value::Bool(time(call, 0).nanoseconds == Time::default().nanoseconds))),
    fixed("Before", &[Date], |call| Ok(Value::Bool(time(call, 0).since(time(call, 1)) < 0))),
    fixed("After", &[Date], |call| Ok(Value::Bool(time(call, 0).since(time(call, 1)) > 0))),
    fixed("Equal", &[Date], |call| Ok(Value::Bool(time(call, 0).since(time(call, 1)) == 0))),
    fixed("Compare", &[Date], |call| Ok(Value::Int(time(call, 0).since(time(call, 1)).signum()))),
];

fn time<'a>(call: &Call<'a>, index: usize) -> &'a Time {
    if let Value::Time(time) = &call.arguments[index] { time } else { call.now }
}

fn wrap(call: &Call, time: Time) -> Result<Value> {
    call.budget.allocate(2 * size_of::<Time>())?;
    Ok(Value::Time(Rc::new(time)))
}

fn parse(call: &Call) -> Result<Option<Time>> {
    call.budget.step(16 + 4 * call.text(0).len())?;
    Ok(Time::parse(call.text(0), call.text(1)))
}

fn format_duration(call: &Call, nanoseconds: i64) -> Result<Value> {
    call.budget.step(8)?;
    call.string(duration::format(nanoseconds))
}

fn modify(call: &mut Call) -> Result<Value> {
    let Some(shift) = duration::parse(call.decoded(0)?) else {
        return invalid(format!("invalid duration {}", excerpt(call.text(0))));
    };
    let mut time = time(call, 1).clone();
    time.nanoseconds += i128::from(shift);
    wrap(call, time)
}

fn ago(call: &mut Call) -> Result<Value> {
    let elapsed = match call.arguments[0] {
        Value::Int(unix) | Value::Int64(unix) => {
            call.now.since(&Time::from_nanoseconds(i128::from(unix) * i128::from(SECOND)))
        }
        _ => call.now.since(time(call, 0)),
    };
    // A half rounds away from zero.
    let seconds = elapsed / SECOND + elapsed % SECOND / (SECOND / 2);
    format_duration(call, seconds.saturating_mul(SECOND))
}

fn round_duration(call: &mut Call) -> Result<Value> {
    const DAY: u64 = 24 * 3600;
    let nanoseconds = match &call.arguments[0] {
        Value::Int64(nanoseconds) => *nanoseconds,
        Value::Time(time) => call.now.since(time),
        _ => duration::parse(call.decoded(0)?).unwrap_or(0),
    };
    let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (3600, "h"), (60, "m"), (1, "s")];
    let (length, units) = (nanoseconds.unsigned_abs(), units.map(|(seconds, name)| (seconds * SECOND as u64, name)));
    let rounded =
        units.into_iter().find(|(unit, _)| length > *unit).map(|(unit, name)| format!("{}{name}", length / unit));
    call.string(rounded.as_deref().unwrap_or("0s"))
}
