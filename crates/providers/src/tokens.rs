//! Keeping short-lived tokens until they are nearly spent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::Error;

/// A change of rights at the cloud takes effect within this time.
const LONGEST_USE: Duration = Duration::from_hours(1);
const MARGIN: Duration = Duration::from_mins(1);

/// A bearer token, a registry's login or an AWS key.
#[derive(Clone, Default)]
pub(crate) struct Token {
    pub user: String,
    pub secret: String,
    pub session: Option<String>,
    pub expires: Option<Timestamp>,
}

type Slot = Arc<Mutex<Option<(Token, Instant)>>>;

/// Short-lived tokens, by whose they are and what they are for.
#[derive(Default)]
pub struct Tokens(Mutex<HashMap<(String, String), Slot>>);

impl Tokens {
    /// Those who ask at the same time share one exchange.
    pub(crate) async fn get(
        &self,
        owner: &str,
        target: &str,
        exchange: impl Future<Output = Result<Token, Error>>,
    ) -> Result<Token, Error> {
        let is_usable = |kept: &(Token, Instant)| Instant::now() < kept.1;
        let slot = {
            let mut slots = self.0.lock().await;
            let is_held = |slot: &Slot| slot.try_lock().is_ok_and(|kept| kept.as_ref().is_some_and(is_usable));
            slots.retain(|_, slot| Arc::strong_count(slot) > 1 || is_held(slot));
            slots.entry((owner.into(), target.into())).or_default().clone()
        };
        let mut kept = slot.lock().await;
        if let Some((token, _)) = kept.as_ref().filter(|kept| is_usable(kept)) {
            return Ok(token.clone());
        }
        let token = exchange.await?;
        if token.secret.is_empty() {
            return Err(Error::failed("the reply to the token exchange has no token"));
        }
        *kept = Some((token.clone(), Instant::now() + usable_for(token.expires, Timestamp::now())));
        Ok(token)
    }

    /// Drops an owner's tokens, which may have been revoked.
    pub(crate) async fn forget(&self, owner: &str) {
        self.0.lock().await.retain(|(own, _), _| own != owner);
    }
}

fn usable_for(expires: Option<Timestamp>, now: Timestamp) -> Duration {
    let life = expires.map_or(LONGEST_USE, |at| at.duration_since(now).try_into().unwrap_or_default());
    (life / 5 * 4).min(life.saturating_sub(MARGIN)).min(LONGEST_USE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_renewed_before_it_expires() {
        let now = Timestamp::from_second(1_000_000).expect("a time");
        for (life, expected) in [(-5, 0), (59, 0), (120, 60), (1000, 800), (43_200, 3600)] {
            let expires = Timestamp::from_second(1_000_000 + life).ok();
            assert_eq!(usable_for(expires, now).as_secs(), expected, "{life}");
        }
    }
}
