//! Kubernetes quantities, such as `500m` and `2Gi`. k8s-openapi keeps them as text, and does not read them.

use serde_json::Value;

/// The amount that a Kubernetes quantity stands for.
pub fn quantity(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str().map(str::trim) else { return value.as_f64() };
    let binary =
        ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).map(|(unit, power)| (unit, 1024_f64.powi(power)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let mut units = binary.chain(decimal.map(|(unit, power)| (unit, 1000_f64.powi(power))));
    units.find_map(|(unit, factor)| {
        // An exponent, as in 1e3, takes the place of a unit.
        let is_digit = |c: char| c.is_ascii_digit() || "+-.".contains(c) || (unit.is_empty() && "eE".contains(c));
        Some(text.strip_suffix(unit).filter(|number| number.chars().all(is_digit))?.parse::<f64>().ok()? * factor)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quantities_are_read_as_kubernetes_reads_them() {
        for (text, expected) in
            [("500m", 0.5), ("2Ki", 2048.0), ("1.5k", 1500.0), ("1e3", 1000.0), ("1E", 1e18), ("2", 2.0)]
        {
            assert_eq!(quantity(&json!(text)), Some(expected), "{text}");
        }
        for text in ["2GB", "2gi", "1K", "1e3Mi", "", "Gi", "inf", "1 Gi"] {
            assert_eq!(quantity(&json!(text)), None, "{text}");
        }
    }
}
