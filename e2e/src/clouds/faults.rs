//! The ways in which a stand-in's answer can go wrong.

use super::wire::{Answer, Call};
use crate::json;

const PAGE: &str = "<!DOCTYPE html>\n<html><head><title>Sign In</title></head><body>Sign in</body></html>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Status(u16),
    /// The connection ends halfway through the body.
    Cut,
    /// Half of the body, up to the end of a line if it has lines, is sent as if it were all.
    Short,
    /// A sign-in page with this status.
    Page(u16),
    EmptyObject,
    /// A refusal that quotes the request's secrets, as AWS does when a signature is wrong.
    Echo,
    /// A redirect to a host of no cloud, which keeps the method and the body.
    Redirect,
    /// A challenge to sign in at a host of no cloud.
    ForeignRealm,
    /// A 429 that asks for a pause of so many seconds.
    TooMany(u64),
    /// The true answer, which asks for a pause of so many seconds.
    RetryAfter(u64),
    /// AWS's `ThrottlingException`.
    Throttling,
}

impl Fault {
    pub(super) fn spoil(self, call: &Call, mut answer: Answer) -> Answer {
        match self {
            Self::Status(status) => Answer::json(status, &json!({"message": "something went wrong"})),
            Self::Cut | Self::Short => {
                // Or the answer to a HEAD would be whole.
                answer.headers.remove("docker-content-digest");
                answer.is_cut = self == Self::Cut;
                if self == Self::Short {
                    let half = &answer.body[..answer.body.len() / 2];
                    answer
                        .body
                        .truncate(half.iter().rposition(|byte| *byte == b'\n').map_or(half.len(), |end| end + 1));
                }
                answer
            }
            Self::Page(status) => Answer::new(status, "text/html; charset=utf-8", PAGE),
            Self::EmptyObject => Answer::json(200, &json!({})),
            Self::Echo => {
                let message = format!("rejected: {}", call.secrets().join(" "));
                let errors = json!([{"code": "DENIED", "message": message}]);
                Answer::json(403, &json!({"message": message, "error_description": message, "errors": errors}))
            }
            Self::Redirect => Answer::text(307, "").header("location", &format!("https://other.test{}", call.target)),
            Self::ForeignRealm => Answer::text(401, "")
                .header("www-authenticate", r#"Bearer realm="https://other.test/token",service="other.test""#),
            Self::TooMany(seconds) => Answer::json(429, &json!({"message": "TF400733: The request has been canceled"}))
                .header("retry-after", &seconds.to_string()),
            Self::RetryAfter(seconds) => answer.header("retry-after", &seconds.to_string()),
            Self::Throttling => {
                let body = json!({"__type": "ThrottlingException", "message": "Rate exceeded"});
                Answer::new(400, "application/x-amz-json-1.1", body.to_string())
            }
        }
    }
}
