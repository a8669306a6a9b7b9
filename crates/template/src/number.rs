//! Reads numbers as Go's `strconv` does.

/// The integer that a float equals, if it fits.
pub fn whole(float: f64) -> Option<i64> {
    (float.fract() == 0.0 && (i64::MIN as f64..-(i64::MIN as f64)).contains(&float)).then_some(float as i64)
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// An underscore must stand between two digits, or between the base's prefix and a digit.
fn without_underscores(text: &str) -> Option<String> {
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    let bytes = text.as_bytes();
    let is_digit =
        |at: usize| bytes.get(at).is_some_and(|byte| byte.is_ascii_digit() || is_hex && byte.is_ascii_hexdigit());
    let follows_prefix = |at: usize| at == 2 && bytes[0] == b'0' && b"box".contains(&bytes[1].to_ascii_lowercase());
    let is_placed = |at: usize| at > 0 && (is_digit(at - 1) || follows_prefix(at)) && is_digit(at + 1);
    memchr::memchr_iter(b'_', bytes).all(is_placed).then(|| text.replace('_', ""))
}

/// An integer in the syntax of Go's source, whose magnitude fits 64 bits.
pub fn parse_literal(text: &str) -> Option<i128> {
    let (is_negative, text) = split_sign(text);
    let text = without_underscores(text)?;
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, &text[..]),
        _ => (10, &text[..]),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Some(if is_negative { -magnitude } else { magnitude })
}

/// Like `strconv.ParseFloat`, this refuses a number that is too large.
pub fn parse_float(text: &str) -> Option<f64> {
    let (is_negative, unsigned) = split_sign(text);
    let digits = without_underscores(unsigned)?.to_ascii_lowercase();
    let magnitude = match digits.as_str() {
        "inf" | "infinity" => f64::INFINITY,
        "nan" if unsigned == text => f64::NAN,
        _ if digits.starts_with(['+', '-']) => return None,
        _ => digits
            .strip_prefix("0x")
            .map_or_else(|| digits.parse().ok(), parse_hex)
            .filter(|float| float.is_finite())?,
    };
    Some(if is_negative { -magnitude } else { magnitude })
}

fn parse_hex(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (integer, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[integer, fraction].concat(), 16).ok().filter(|_| !digits.contains('+'))?;
    let exponent = (i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64).clamp(-2000, 2000) as i32;
    // The power by itself may be out of range where the product is not.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// A decimal integer as Go reads it when the error is ignored: the nearest that fits, or 0 if it is not one.
pub fn parse_saturating(bytes: &[u8]) -> i64 {
    let text = String::from_utf8_lossy(bytes);
    let (is_negative, digits) = split_sign(&text);
    let magnitude = match digits.parse::<u64>() {
        Ok(magnitude) if !digits.starts_with('+') => magnitude,
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => u64::MAX,
        _ => 0,
    };
    if is_negative { 0i64.saturating_sub_unsigned(magnitude) } else { 0i64.saturating_add_unsigned(magnitude) }
}
