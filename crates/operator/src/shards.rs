//! Which shards there are, and what each of them reconciles.

mod counter;
pub(crate) mod labels;
mod layout;

pub(crate) use counter::ShardFacts;
pub use counter::{ShardCounter, ShardCounts, ShardReport};
/// The released names of [`ShardCounter`], [`ShardCounts`] and [`ShardReport`].
pub use counter::{ShardCounter as Census, ShardCounts as Tally, ShardReport as Population};
pub(crate) use layout::selector_of;
pub use layout::{Layout, MAIN, Shard};
