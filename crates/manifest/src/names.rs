//! Kubernetes' rules for names, labels and domains.

/// Lower-case letters, digits and inner dashes, at most 63: a namespace's or a Service's name.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

/// Such parts joined by dots, at most 253 characters: most objects' names.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

/// A name with an optional `domain/` before it. Annotation keys follow the same rule.
pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Empty, or at most 63 letters, digits and inner `-`, `_` and `.`.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_."))
}

fn is_dns_part(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_word(text: &str, anywhere: fn(char) -> bool, inside: &str) -> bool {
    text.starts_with(anywhere) && text.ends_with(anywhere) && text.chars().all(|c| anywhere(c) || inside.contains(c))
}
