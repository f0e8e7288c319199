//! Typed ids: a prefix and a ULID, so that they sort by age.

use std::fmt;
use std::num::NonZero;
use std::str::FromStr;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use ulid::Ulid;

use crate::error::{Error, Result};
use crate::key::Key;
use crate::text::{excerpt, text_in_json, text_schema};
use crate::time::Time;

/// What every type of id has in common, so that paging, storage and errors can be generic over them.
pub trait Id: Copy + Ord + fmt::Display + FromStr<Err = Error> + Key + Send + Sync + 'static {
    /// The word that messages use for what the id identifies.
    const NOUN: &'static str;
    /// The lower bound for a range of all ids.
    const MIN: Self;
    /// The upper bound for a range of all ids.
    const MAX: Self;

    /// Makes an id from the 128 bits of its ULID.
    fn from_bits(bits: u128) -> Self;
    /// The 128 bits of the id's ULID.
    fn bits(self) -> u128;

    /// When the id was made, in a form that keeps its order even if the clock has gone back.
    fn moment(self) -> Moment {
        Moment(Ulid(self.bits()).timestamp_ms())
    }

    /// What the clock said when the id was made. To tell which of two came first, compare their moments.
    fn created_at(self) -> Time {
        self.moment().time()
    }

    /// The least id that can be made at this moment, for the bound of a range.
    fn first_of(moment: Moment) -> Self {
        Self::from_bits(Ulid::from_parts(moment.0, 0).into())
    }

    /// The least id that has this time in any era. The engine's `moment_at` gives the exact bound.
    fn first_at(time: Time) -> Self {
        Self::first_of(Moment::new(0, time))
    }

    /// The error that says that nothing has this id.
    fn not_found(self) -> Error {
        Error::not_found(Self::NOUN, self)
    }
}

/// A ULID's 48 bits of time, read as an era above a time. A new era begins when the clock goes back, so
/// moments are in the order in which they came, whatever the clock said.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(u64);

impl Moment {
    /// This many bits hold times up to the year 2109.
    const TIME_BITS: u8 = 42;
    const LAST_MILLISECOND: u64 = (1 << Self::TIME_BITS) - 1;
    const LAST_ERA: u8 = (1 << (Ulid::TIME_BITS - Self::TIME_BITS)) - 1;

    /// Combines an era and a time. A time too late to fit counts as the last one that does.
    pub fn new(era: u8, time: Time) -> Self {
        Self(u64::from(era) << Self::TIME_BITS | time.millis().min(Self::LAST_MILLISECOND))
    }

    /// The moment one millisecond later.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// How many times the clock had gone back before this moment.
    pub fn era(self) -> u8 {
        (self.0 >> Self::TIME_BITS) as u8
    }

    /// What the clock said at this moment.
    pub fn time(self) -> Time {
        Time::from_millis(self.0 & Self::LAST_MILLISECOND)
    }

    /// The moment that follows this one when the clock has gone back to `time`. It fails if no era is left.
    pub fn in_next_era(self, time: Time) -> Result<Self> {
        if self.era() == Self::LAST_ERA {
            return Err(Error::internal(format!("the clock has gone back {} times before", Self::LAST_ERA)));
        }
        Ok(Self::new(self.era() + 1, time))
    }
}

impl Key for Moment {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Key::read(bytes).map(Self)
    }
}

fn parse(typed: &str, prefix: &str, noun: &str) -> Result<u128> {
    typed
        .trim()
        .split_once('_')
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .and_then(|(_, ulid)| Ulid::from_string(ulid).ok())
        .map(|ulid| ulid.0)
        .ok_or_else(|| {
            Error::invalid(format!(
                "`{}` is no {noun} id, which is `{prefix}_` and 26 characters",
                excerpt(typed)
            ))
        })
}

macro_rules! ids {
    ($($name:ident: $prefix:literal, $noun:literal;)*) => {$(
        #[doc = concat!("Identifies one ", $noun, ". It is written as `", $prefix, "_` and a ULID.")]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u128);

        text_in_json!($name, concat!("`", $prefix, "_` and a ULID"));

        impl Id for $name {
            const NOUN: &'static str = $noun;
            const MIN: Self = Self(0);
            const MAX: Self = Self(u128::MAX);

            fn from_bits(bits: u128) -> Self {
                Self(bits)
            }

            fn bits(self) -> u128 {
                self.0
            }
        }

        impl Key for $name {
            fn write(&self, bytes: &mut Vec<u8>) {
                self.0.write(bytes);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Key::read(bytes).map(Self)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(typed: &str) -> Result<Self> {
                parse(typed, $prefix, $noun).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}_{}", $prefix, Ulid(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

ids! {
    AccountId: "acct", "account";
    ActionId: "act", "action";
    AgentId: "agent", "agent";
    BindingId: "bind", "binding";
    CallbackId: "cb", "callback";
    ChannelId: "chan", "channel";
    CommentId: "cmt", "comment";
    ConversationId: "conv", "conversation";
    DeliveryId: "dlv", "delivery";
    DirectMessageId: "dm", "direct message";
    EntryId: "led", "ledger entry";
    EventId: "sevt", "event";
    GrantId: "grant", "grant";
    IdentityId: "idn", "identity";
    IntegrationId: "int", "integration";
    InteractionId: "ixn", "interaction";
    KeyId: "key", "key";
    MemberId: "mbr", "member";
    MessageId: "msg", "message";
    MobId: "mob", "mob";
    PostId: "post", "post";
    ReplyId: "rpl", "reply";
    RoutineId: "rtn", "routine";
    RowId: "row", "row";
    RuleId: "rule", "rule";
    RunId: "run", "run";
    SessionId: "sess", "session";
    SubscriptionId: "sub", "subscription";
    TableId: "tbl", "table";
    TraceId: "trc", "trace entry";
    WaitId: "wait", "wait";
    WebhookId: "hook", "webhook";
}

/// A person or an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum PrincipalId {
    /// A person, who is known by their account.
    Account(AccountId),
    /// An agent, which an account owns.
    Agent(AgentId),
}

text_schema!(PrincipalId, "An account's or an agent's id");

impl PrincipalId {
    /// The account's id, if this is a person.
    pub fn account(self) -> Option<AccountId> {
        if let Self::Account(id) = self { Some(id) } else { None }
    }

    /// The agent's id, if this is an agent.
    pub fn agent(self) -> Option<AgentId> {
        if let Self::Agent(id) = self { Some(id) } else { None }
    }
}

impl fmt::Display for PrincipalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(id) => id.fmt(f),
            Self::Agent(id) => id.fmt(f),
        }
    }
}

impl From<PrincipalId> for String {
    fn from(id: PrincipalId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for PrincipalId {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        (typed.parse().map(Self::Account)).or_else(|_| typed.parse().map(Self::Agent)).map_err(|_| {
            Error::invalid(format!("`{}` is not the id of an account or an agent", excerpt(&typed)))
        })
    }
}

impl Key for PrincipalId {
    fn write(&self, bytes: &mut Vec<u8>) {
        match *self {
            Self::Account(id) => (0_u8, id).write(bytes),
            Self::Agent(id) => (1_u8, id).write(bytes),
        }
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        match u8::read(bytes)? {
            0 => Key::read(bytes).map(Self::Account),
            1 => Key::read(bytes).map(Self::Agent),
            _ => None,
        }
    }
}

/// Generates ids that only ever grow. The seed and the time are inputs, so a test can reproduce them.
pub struct IdSource {
    random: StdRng,
    last: u128,
    serial: NonZero<u32>,
}

impl IdSource {
    /// Makes a source that has generated no id yet.
    pub fn new(seed: [u8; 32]) -> Self {
        let mut random = StdRng::from_seed(seed);
        Self { serial: random.random(), random, last: 0 }
    }

    /// Counts upwards from a random start, for ids that must keep their order in few bits.
    pub fn next_serial(&mut self) -> NonZero<u32> {
        self.serial = self.serial.checked_add(1).unwrap_or(NonZero::<u32>::MIN);
        self.serial
    }

    /// The bits that every later id will exceed. They are stored so that ids still grow after a restart.
    pub fn last(&self) -> u128 {
        self.last
    }

    /// Makes every later id greater than `last`, which another node may have generated.
    pub fn stay_after(&mut self, last: u128) {
        self.last = self.last.max(last);
    }

    /// Forgets the ids generated since `last`. None of them may have been committed.
    pub fn resume_after(&mut self, last: u128) {
        self.last = last;
    }

    /// The latest moment that the source has reached.
    pub fn moment(&self) -> Moment {
        Moment(Ulid(self.last).timestamp_ms())
    }

    /// Makes sure that no later id is from before this moment.
    pub fn advance_to(&mut self, moment: Moment) {
        self.stay_after(Ulid::from_parts(moment.0, 0).0);
    }

    /// Generates an id that is greater than all before it, even if `now` is earlier than their time.
    pub fn next<I: Id>(&mut self, now: Time) -> I {
        let fresh = Ulid::from_parts(Moment::new(self.moment().era(), now).0, self.random.random()).0;
        self.last =
            if fresh > self.last { fresh } else { self.last + 1 + u128::from(self.random.random::<u32>()) };
        I::from_bits(self.last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_grow_within_a_millisecond_and_read_back_in_any_case() {
        let mut source = IdSource::new([7; 32]);
        let ids: Vec<WaitId> = (0..1000).map(|_| source.next(Time::from_millis(5))).collect();
        assert!(ids.is_sorted_by(|a, b| a < b));
        assert_eq!(format!(" {} ", ids[0]).to_lowercase().parse::<WaitId>().unwrap(), ids[0]);
        assert!(ids[0].to_string().parse::<AgentId>().is_err());
    }
}
