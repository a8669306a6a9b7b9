//! The order of a mapping's keys: letters come last, and runs of digits compare as numbers.

use std::borrow::Cow;

use crate::limits::{Budget, Result};
use crate::unicode::{is_digit, is_letter};

/// A merge sort. The order is not transitive for every set of keys, and the standard sorts may panic on that.
pub fn sort<'a, T>(entries: &'a [(Cow<'a, str>, T)], budget: &Budget) -> Result<Vec<&'a (Cow<'a, str>, T)>> {
    if entries.len() < 2 {
        return Ok(entries.iter().collect());
    }
    let (left, right) = entries.split_at(entries.len() / 2);
    let mut right = sort(right, budget)?.into_iter().peekable();
    let mut merged = Vec::with_capacity(entries.len());
    for entry in sort(left, budget)? {
        while let Some(next) = right.peek() {
            budget.step(2 + (entry.0.len() + next.0.len()) / 16)?;
            if !precedes(&next.0, &entry.0) {
                break;
            }
            merged.extend(right.next());
        }
        merged.push(entry);
    }
    merged.extend(right);
    Ok(merged)
}

fn precedes(a: &str, b: &str) -> bool {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len() < b.len();
    };
    match (is_letter(x), is_letter(y)) {
        (true, true) => return x < y,
        (false, false) => {}
        (_, is_second) => return is_second,
    }
    // A zero inside a number is not a leading zero.
    let mut shared_digits = a[..at].chars().rev().take_while(|character| is_digit(*character));
    let start = i64::from((x == '0' || y == '0') && shared_digits.any(|digit| digit != '0'));
    let number = |text: &str| {
        let digits = text[at..].chars().take_while(|character| is_digit(*character));
        digits.fold((start, 0), |(number, length), digit| {
            (number.wrapping_mul(10).wrapping_add(digit as i64 - 48), length + 1)
        })
    };
    (number(a), x) < (number(b), y)
}
