//! From the claims of an ID token to a user. Nothing here does I/O.

use flux_operator_manifest::tree::text;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::config::{OAuth2, User};

/// The user, and the name to show. Any failure of an expression fails the login.
pub fn user(oauth2: &OAuth2, claims: Value) -> Result<(User, String), String> {
    let mut scope = json!({"claims": claims, "variables": {}});
    for (index, variable) in oauth2.variables.iter().enumerate() {
        scope["variables"][&variable.name] = evaluate(&format!("variables[{index}]"), &variable.expression, &scope)?;
    }
    for (index, validation) in oauth2.validations.iter().enumerate() {
        if !evaluate::<bool>(&format!("validations[{index}]"), &validation.expression, &scope)? {
            return Err(validation.message.clone());
        }
    }
    let or = |given: &'_ str, default: &str| if given.is_empty() { default.to_owned() } else { given.to_owned() };
    let rules = &oauth2.impersonation;
    let user = User {
        username: evaluate(
            "impersonation.username",
            &or(&rules.username, "has(claims.email) ? claims.email : ''"),
            &scope,
        )?,
        groups: evaluate(
            "impersonation.groups",
            &or(&rules.groups, "has(claims.groups) ? claims.groups : []"),
            &scope,
        )?,
    };
    let user = user.checked().map_err(|problem| format!("Your account gives no Kubernetes identity: {problem}"))?;
    if !oauth2.admits(&user) {
        return Err(
            "Your account has a name or a group that starts with system:, which needs impersonation.allowSystemNames"
                .into(),
        );
    }
    let shown = match oauth2.profile.name.as_str() {
        "" => scope["claims"]["name"].as_str().unwrap_or(text(&scope["claims"]["email"])).into(),
        source => evaluate("profile.name", source, &scope)?,
    };
    Ok((user, shown))
}

fn evaluate<T: DeserializeOwned>(field: &str, source: &str, scope: &Value) -> Result<T, String> {
    let value = flux_operator_expression::evaluate(source, scope)
        .map_err(|problem| format!("The expression oauth2.{field} {problem}"))?;
    serde_json::from_value(value).map_err(|_| format!("The expression oauth2.{field} gives a value of the wrong type"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_identity_logs_in() {
        let domain = json!({
            "variables": [{"name": "domain", "expression": "claims.email.split('@')[1]"}],
            "validations": [{"expression": "variables.domain == 'a.test'", "message": "Staff only"}],
            "impersonation": {"groups": "claims.groups.filter(g, g.startsWith('k8s-')).map(g, g.substring(4))"},
        });
        for (rules, claims, expected) in [
            (json!({}), json!({"email": " a@a.test ", "groups": ["x"]}), Ok("a@a.test x")),
            (json!({}), json!({"groups": ["x"]}), Ok(" x")),
            (json!({}), json!({}), Err("neither")),
            (json!({}), json!({"email": "a", "groups": [" "]}), Err("empty")),
            (json!({}), json!({"email": "josé", "groups": ["é"]}), Ok("josé é")),
            (json!({}), json!({"email": "a\nb"}), Err("control")),
            (json!({}), json!({"email": "a", "groups": "x"}), Err("wrong type")),
            (json!({}), json!({"email": "a", "groups": [" system:masters"]}), Err("allowSystemNames")),
            (json!({"impersonation": {"allowSystemNames": true}}), json!({"email": "system:a"}), Ok("system:a")),
            (domain.clone(), json!({"email": "a@a.test", "groups": ["k8s-x", "y"]}), Ok("a@a.test x")),
            (domain.clone(), json!({"email": "a@b.test"}), Err("Staff only")),
            (domain, json!({"email": "a@a.test"}), Err("finds no groups")),
        ] {
            let found = user(&serde_json::from_value(rules).expect("rules"), claims.clone());
            match (found, expected) {
                (Ok((user, _)), Ok(names)) => assert_eq!(Vec::from_iter(user.names().cloned()).join(" "), names),
                (found, expected) => assert!(
                    found.as_ref().is_err_and(|error| expected.is_err_and(|words| error.contains(words))),
                    "{claims}: {found:?}"
                ),
            }
        }
    }
}
