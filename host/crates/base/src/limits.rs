//! Every limit that a user can meet. `docs/limits.md` states the same numbers.

use std::ops::RangeInclusive;
use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const HOUR: Duration = Duration::from_secs(3600);

pub const WEBHOOK_BODY_BYTES: usize = 36 * MIB;
pub const API_BODY_BYTES: usize = MIB;
pub const HEADER_BYTES: usize = 64 * KIB;
pub(crate) const JSON_DEPTH: usize = 128;
/// How many bodies larger than `API_BODY_BYTES` are held in memory at once.
pub const LARGE_BODIES: usize = 8;
/// For the bodies that are not large, together.
pub const SMALL_BODIES_BYTES: usize = 256 * MIB;

pub const HEADER_TIME: Duration = Duration::from_secs(10);
/// Between requests. Proxies commonly reuse a connection for up to a minute.
pub const IDLE_TIME: Duration = Duration::from_secs(75);
/// For a body to arrive, plus a second for each `BODY_BYTES_PER_SECOND` that has.
pub const BODY_TIME: Duration = Duration::from_secs(10);
pub const BODY_BYTES_PER_SECOND: usize = 64 * KIB;
/// A request queues this long before it is shed, which is within GitHub's ten seconds.
pub const QUEUE_TIME: Duration = Duration::from_secs(7);
pub const SHUTDOWN_TIME: Duration = Duration::from_secs(10);

pub const DEFAULT_PAGE_ITEMS: usize = 100;
pub const PAGE_ITEMS: usize = 1000;
pub const PAGE_BYTES: usize = 16 * MIB;
pub const BLOCK_TIME: Duration = Duration::from_secs(300);
pub const IDEMPOTENCY_TIME: Duration = HOUR.saturating_mul(24);

/// Names of events and of resources, source ids and idempotency keys.
pub(crate) const NAME_BYTES: usize = 255;
/// A prompt, a message, an answer.
pub const PASSAGE_BYTES: usize = 256 * KIB;
pub const HANDLE_CHARS: usize = 64;
pub const SECRET_BYTES: usize = 8 * KIB;
pub const SETTING_BYTES: usize = 2 * KIB;
pub const OVERLAPPING_SECRETS: usize = 16;
pub const SECRET_OVERLAP: Duration = HOUR.saturating_mul(24 * 30);

pub const WAIT_TIME: Duration = HOUR.saturating_mul(24);
pub const WAIT_BRANCHES: usize = 32;
pub const CONDITION_CHARS: usize = 4096;
pub const CONDITION_DEPTH: u16 = 32;
pub const PATH_SEGMENTS: usize = 32;
/// Each of `match`, `params` and `payload_mapping`, as JSON.
pub const FILTER_PART_BYTES: usize = 64 * KIB;
pub const UNINDEXED_FILTERS_PER_PRINCIPAL: usize = 1000;
/// For one condition or one mapping on one event.
pub const EVALUATION_STEPS: u64 = 1_000_000;

pub const DEFAULT_LEASE_TIME: Duration = Duration::from_secs(60);
pub const LEASE_TIME: Duration = HOUR;
/// How long a run may wait for a worker.
pub const UNCLAIMED_TIME: Duration = HOUR.saturating_mul(24 * 7);
pub const RUN_ATTEMPTS: u32 = 3;
pub const DEFAULT_ACTIVE_TIME: Duration = Duration::from_secs(15 * 60);
pub const ACTIVE_TIME: Duration = HOUR.saturating_mul(24 * 7);
/// The first and the latest are kept.
pub const RUN_HISTORY_STEPS: usize = 200;
pub const TRACE_BYTES: usize = 4 * MIB;
/// Of the messages before its own that a run is handed.
pub const THREAD_MESSAGES: usize = 200;
pub const THREAD_BYTES: usize = MIB;
/// Each of a session's memory and its files.
pub const SESSION_ENTRIES: usize = 1000;
pub const SESSION_BYTES: usize = 16 * MIB;

/// How long a routine's run may wait behind others.
pub const STALE_TIME: Duration = HOUR.saturating_mul(6);
/// Each of a routine's `sources` and its `actions`.
pub const ROUTINE_BINDINGS: usize = 32;
pub const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

pub const QUESTION_TIME: Duration = HOUR.saturating_mul(24 * 7);
pub const QUESTION_TARGETS: usize = 100;
pub const QUESTION_OPTIONS: usize = 100;
pub const CALLBACK_TIME: Duration = Duration::from_secs(15);
pub const CALLBACK_ATTEMPTS_SHOWN: usize = 50;
/// Of each of callbacks and replies. A target is an origin or an integration.
pub const SENDS_AT_ONCE: usize = 256;
pub const SENDS_PER_TARGET: usize = 8;

/// Each of a binding's `conversations` and its `senders`, and an agent's `allowed_senders`.
pub const BINDING_IDS: usize = 1000;
pub const BINDING_TABLES: usize = 100;
/// How long an outsider who was seen in a chat counts as being there, even if a look-up finds none.
pub const OUTSIDER_TIME: Duration = HOUR.saturating_mul(24);
pub const LINK_CODE_TIME: Duration = Duration::from_secs(600);
/// How long a reply is tried for.
pub const REPLY_TIME: Duration = HOUR.saturating_mul(6);

pub const MOB_MEMBERS: usize = 1000;
pub const MOB_AGENTS: usize = 100;
pub const MOB_CHANNELS: usize = 1000;
pub const TITLE_BYTES: usize = KIB;
pub const MEMBER_RULES: usize = 32;
pub const MEMBER_KEYWORDS: usize = 100;
pub const SELECTOR_VALUES: usize = 100;
pub const RULE_PROMPT_BYTES: usize = 16 * KIB;
pub const SCHEDULE_MINUTES: u32 = 366 * 24 * 60;

/// Runs that start one another with no person between.
pub const CHAIN_DEPTH: u8 = 3;
/// All the runs that agents start in one chain.
pub const CHAIN_RUNS: u32 = 24;
/// How long after an action its echo is known for one.
pub const ECHO_TIME: Duration = HOUR.saturating_mul(24);
/// The same, for an action whose outcome is not known.
pub const LOST_ECHO_TIME: Duration = Duration::from_secs(60);
/// How long after an agent's message a bot's counts as an answer to it, in its thread and elsewhere in its chat.
pub const BOT_THREAD_TIME: Duration = HOUR;
pub const BOT_CHAT_TIME: Duration = Duration::from_secs(60);
/// How long after a worker has let go of a run its agent's key still writes in that run's chain.
pub const KEY_CHAIN_TIME: Duration = Duration::from_secs(60);
pub const RUN_LIMITS: usize = 8;
pub const RUN_LIMIT_WINDOW: Duration = HOUR.saturating_mul(24 * 366);
/// The most that JavaScript counts exactly.
pub const BALANCE_MICROS: i64 = (1 << 53) - 1;
pub const PRICE_MICROS: f64 = 1e9;

pub const TOOL_PREFIX_CHARS: usize = 32;
pub const TOOL_RESULT_BYTES: usize = 64 * KIB;
pub const TOOL_PAGE_ITEMS: usize = 20;
/// For an MCP client without Tasks. Many give up on a call after 30 or 60 seconds.
pub const TOOL_BLOCK_TIME: Duration = Duration::from_secs(25);
/// How long after its end a wait that nobody has collected is given to the same request.
pub const REISSUE_TIME: Duration = Duration::from_secs(600);

pub const DEFAULT_MODEL_STEPS: u32 = 50;
pub const MODEL_STEPS: u32 = 500;
pub const MODEL_CALLS_PER_STEP: usize = 32;
pub const DEFAULT_CONTEXT_TOKENS: u32 = 100_000;
pub const DEFAULT_ANSWER_TOKENS: u32 = 4096;
/// Each of `context_tokens` and `max_tokens`.
pub const MODEL_TOKENS: u32 = 10_000_000;
/// For one answer.
pub const MODEL_TIME: Duration = Duration::from_secs(600);
/// After each failure of one request in turn.
pub const MODEL_PAUSE_SECONDS: [u64; 6] = [1, 2, 4, 8, 16, 32];
/// The longest of an endpoint's own pauses that is kept to.
pub const MODEL_PAUSE: Duration = Duration::from_secs(60);
/// Short, since this is how long a run stands still after a crash.
pub const MODEL_LEASE_TIME: Duration = Duration::from_secs(20);
/// At once, not counting those that are parked.
pub const MODEL_RUNS: usize = 128;
pub const MODEL_RUNS_PER_AGENT: usize = 16;

pub const SUBSCRIPTIONS_PER_PRINCIPAL: usize = 100;
pub const DEFAULT_SUBSCRIPTION_TIME: Duration = HOUR;
pub const SUBSCRIPTION_TIMES: RangeInclusive<Duration> = Duration::from_secs(1)..=HOUR.saturating_mul(24);
/// Of one event, by any way of MCP's Events.
pub const OCCURRENCE_BYTES: usize = 240 * KIB;
pub const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(30);
pub const HEARTBEATS: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(60);
/// In a row, before a subscription is suspended.
pub const SUBSCRIPTION_FAILURES: usize = 6;
/// How long a subscription's last secret signs beside its new one.
pub const SUBSCRIPTION_OVERLAP: Duration = Duration::from_secs(300);
/// To one host.
pub const CHALLENGES_PER_MINUTE: u32 = 120;

pub const TABLES: usize = 10_000;
/// A row is compared, merged and packed by the engine, where everything else is waiting.
pub const ROW_BYTES: usize = 256 * KIB;

pub const COMPONENT_BYTES: usize = 64 * MIB;
/// Of one provider, besides a built-in one.
pub const LOADED_VERSIONS: usize = 10;

pub const ADAPTER_MEMORY_BYTES: usize = 256 * MIB;
pub const ADAPTER_TIME: Duration = Duration::from_millis(2500);
pub const TRANSLATIONS_PER_INTEGRATION: usize = 32;
pub const ACTIONS_PER_INTEGRATION: usize = 16;
pub const ADAPTER_CALLS: usize = 512;
/// All that one call hands back.
pub const ADAPTER_OUTPUT_BYTES: usize = 64 * MIB;
pub const EVENTS_PER_REQUEST: usize = 1000;
/// An adapter's extra `meta`, its reply address, and its answer to the provider.
pub const ADAPTER_EXTRA_BYTES: usize = 64 * KIB;
/// Lines past this are dropped, and a call that goes on to the second limit is stopped.
pub const ADAPTER_LOG_LINES: usize = 20;
pub const ADAPTER_LOG_CALLS: usize = 10_000;
pub const ADAPTER_CACHE_BYTES: usize = MIB;
pub const OUTBOUND_CALLS: usize = 16;
pub const OUTBOUND_BODY_BYTES: usize = 8 * MIB;

/// All that one explanation, or one trial of a filter, may spend.
pub const EXPLANATION_STEPS: u64 = 2_000_000;
/// Of each name that it looks at.
pub const EXPLAINED_EVENTS: usize = 300;

pub const SIGN_IN_TIME: Duration = Duration::from_secs(12 * 60 * 60);
/// One more ends the oldest.
pub const SIGN_INS_PER_KEY: usize = 16;

pub const ACTION_OUTPUT_BYTES: usize = MIB;
pub const ACTION_ATTEMPTS: u32 = 3;
/// The longest of a provider's pauses that an action sits out.
pub const ACTION_PAUSE: Duration = Duration::from_secs(5);
/// The longest of a provider's pauses that is kept to.
pub const PROVIDER_PAUSE: Duration = HOUR;
pub const REPLAY_DIFFERENCES: usize = 100;

/// What an integration keeps of requests that proved nothing about their sender.
pub const UNVERIFIED_DELIVERIES: usize = 200;
pub const UNVERIFIED_DELIVERY_BYTES: usize = 8 * MIB;
/// The same, of those on which the adapter failed.
pub const FAILED_DELIVERIES: usize = 10_000;
pub const FAILED_DELIVERY_BYTES: usize = 256 * MIB;
