//! The verbs of floats. The digits are the standard library's, and the layout is Go's.

use super::spec::Spec;
use crate::buffer::Buffer;
use crate::limits::Result;

pub const VERBS: &str = "vbeEfFgGxX";

/// No float has a digit other than zero after this many, and Rust's formatter refuses large precisions.
const EXACT_DIGITS: usize = 1100;

pub fn write(out: &mut Buffer, number: f64, verb: char, spec: Spec) -> Result<()> {
    if !number.is_finite() {
        let sign =
            if number.is_nan() || spec.space { spec.sign(number < 0.0) } else { ["+", "-"][usize::from(number < 0.0)] };
        spec.pad_with_spaces(out, [sign, if number.is_nan() { "NaN" } else { "Inf" }].concat());
        return Ok(());
    }
    let (magnitude, precision) = (number.abs(), spec.precision);
    // Exact digits come from arithmetic on big integers, which grow with the exponent.
    let is_exact = precision.is_some() || "eEfF".contains(verb);
    let exponent = if magnitude == 0.0 { 0 } else { magnitude.log10().abs() as usize };
    out.budget.step(
        20 + if is_exact { (exponent + precision.unwrap_or(6).min(EXACT_DIGITS)) * (1 + exponent / 32) } else { 0 },
    )?;
    let mut text = match verb.to_ascii_lowercase() {
        'b' => binary(magnitude),
        'x' => hexadecimal(magnitude, precision),
        'e' => exponential(magnitude, precision.unwrap_or(6)),
        'f' => fixed(magnitude, precision.unwrap_or(6)),
        _ => general(magnitude, precision),
    };
    if spec.sharp && verb != 'b' {
        text = with_point(&text, if "vgGx".contains(verb) { precision.unwrap_or(6) } else { 0 });
    }
    if verb.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    let sign = spec.sign(number.is_sign_negative());
    if spec.zero && !spec.minus {
        out.push(sign);
        Spec { width: spec.width.saturating_sub(sign.len()), ..spec }.pad(out, text);
    } else {
        spec.pad(out, [sign, &text].concat());
    }
    Ok(())
}

/// Splits Rust's exponential form.
fn split(text: &str) -> (&str, i32) {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    (mantissa, exponent.parse().unwrap_or(0))
}

fn zeros_past_exact(precision: usize) -> String {
    "0".repeat(precision.saturating_sub(EXACT_DIGITS))
}

fn fixed(number: f64, precision: usize) -> String {
    format!("{number:.*}{}", precision.min(EXACT_DIGITS), zeros_past_exact(precision))
}

fn exponential(number: f64, precision: usize) -> String {
    let text = format!("{number:.*e}", precision.min(EXACT_DIGITS));
    let (mantissa, exponent) = split(&text);
    format!("{mantissa}{}e{exponent:+03}", zeros_past_exact(precision))
}

/// The fewest digits that read back the same, in Rust's exponential form.
fn shortest(number: f64) -> String {
    let text = format!("{number:e}");
    let digits = split(&text).0.len() - 1;
    // Between two that are equally near, Rust takes the greater and Go the even one.
    let even = (digits >= 16).then(|| format!("{number:.*e}", digits - 1));
    even.filter(|even| even.parse() == Ok(number)).unwrap_or(text)
}

/// The form of JSON's numbers, whose exponent comes later and has no padding.
pub fn json_float(number: f64) -> String {
    let (sign, text) = (if number.is_sign_negative() { "-" } else { "" }, shortest(number.abs()));
    match split(&text) {
        (mantissa, exponent @ -6..21) => format!("{sign}{}", positional(mantissa, exponent)),
        (mantissa, exponent) => format!("{sign}{mantissa}e{exponent:+}"),
    }
}

/// The form of `%g`, with the shortest digits that read back the same unless a precision is given.
pub fn general(number: f64, precision: Option<usize>) -> String {
    let precision = precision.map(|precision| precision.clamp(1, EXACT_DIGITS));
    let sign = if number.is_sign_negative() { "-" } else { "" };
    let text = precision.map_or_else(|| shortest(number.abs()), |count| format!("{:.*e}", count - 1, number.abs()));
    let (mantissa, exponent) = split(&text);
    let mantissa = if mantissa.contains('.') { mantissa.trim_end_matches('0').trim_end_matches('.') } else { mantissa };
    if exponent < -4 || exponent >= precision.unwrap_or(6) as i32 {
        return format!("{sign}{mantissa}e{exponent:+03}");
    }
    format!("{sign}{}", positional(mantissa, exponent))
}

fn positional(mantissa: &str, exponent: i32) -> String {
    let digits = mantissa.replace('.', "");
    match usize::try_from(exponent) {
        Err(_) => format!("0.{}{digits}", "0".repeat(exponent.unsigned_abs() as usize - 1)),
        Ok(last) if digits.len() <= last + 1 => format!("{digits}{}", "0".repeat(last + 1 - digits.len())),
        Ok(last) => format!("{}.{}", &digits[..=last], &digits[last + 1..]),
    }
}

/// The integer and the power of two whose product is the number.
fn decompose(number: f64) -> (u64, i32) {
    let (fraction, exponent) = (number.to_bits() & ((1 << 52) - 1), (number.to_bits() >> 52) as i32);
    if exponent == 0 { (fraction, -1074) } else { (fraction | 1 << 52, exponent - 1075) }
}

fn binary(number: f64) -> String {
    let (mantissa, exponent) = decompose(number);
    format!("{mantissa}p{exponent:+}")
}

fn hexadecimal(number: f64, precision: Option<usize>) -> String {
    let (mut mantissa, mut exponent) = decompose(number);
    let shift = mantissa.leading_zeros() - 11;
    (mantissa, exponent) = if mantissa == 0 { (0, 0) } else { (mantissa << shift, exponent + 52 - shift as i32) };
    if let Some(precision @ ..13) = precision {
        let unit = 1u64 << (52 - 4 * precision);
        // A tie rounds to even.
        mantissa = (mantissa + unit / 2 - 1 + u64::from(mantissa & unit != 0)) & !(unit - 1);
        if mantissa >> 53 != 0 {
            (mantissa, exponent) = (mantissa >> 1, exponent + 1);
        }
    }
    let digits = format!("{mantissa:014x}");
    let fraction = digits[1..].trim_end_matches('0');
    let zeros = "0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() && zeros.is_empty() { "" } else { "." };
    format!("0x{}{point}{fraction}{zeros}p{exponent:+03}", &digits[..1])
}

/// The `#` flag keeps the decimal point, and trailing zeros up to this many significant digits.
fn with_point(text: &str, significant: usize) -> String {
    let (mantissa, exponent) = text.split_at(text.find('p').or_else(|| text.find('e')).unwrap_or(text.len()));
    let present = if mantissa == "0" { 1 } else { mantissa.replace('.', "").trim_start_matches('0').len() };
    let point = if mantissa.contains('.') { "" } else { "." };
    format!("{mantissa}{point}{}{exponent}", "0".repeat(significant.saturating_sub(present)))
}
