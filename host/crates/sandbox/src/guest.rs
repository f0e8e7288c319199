//! The state that the host keeps for one call of an adapter.

use std::mem;
use std::sync::Arc;

use wakeline_base::{limits, text};
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, ResourceLimiter, Store, WasmBacktrace};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::bindings::{actions, manifests, sources, translations, types};
use crate::capabilities::{SideEffects, Verification};
use crate::context::IntegrationContext;
use crate::deadline::Deadline;
use crate::output::Output;
use crate::sandbox::CallError;

const WASI_RESOURCES: usize = 1000;

/// Which of the adapter's functions a call is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Describe,
    Translate,
    /// An action or a reply.
    Act,
    /// A chat call that changes nothing that lasts, or a check of settings.
    Read,
    Step,
}

/// The data of one call's Wasmtime store. The capabilities are implemented on it.
pub(crate) struct Guest {
    /// The integration that the call is for, or `None` while the adapter describes itself.
    pub(crate) context: Option<Arc<IntegrationContext>>,
    /// The request to verify, or `None` unless the adapter is translating one.
    pub(crate) verification: Option<Verification>,
    pub(crate) memory_meter: MemoryMeter,
    pub(crate) log_calls: usize,
    /// Whether the call's lines are kept out of the server's log.
    pub(crate) is_muted: bool,
    pub(crate) outbound_calls: usize,
    pub(crate) side_effects: SideEffects,
    pub(crate) purpose: Purpose,
    pub(crate) deadline: Deadline,
    pub(crate) output: Output,
    /// Where the guest was once it had run for long.
    pub(crate) late_stack: Option<WasmBacktrace>,
    wasi: WasiCtx,
    resources: ResourceTable,
}

impl Purpose {
    /// Whether the call may wait long for its provider, since no sender is waiting for its answer.
    pub(crate) fn is_patient(self) -> bool {
        matches!(self, Self::Act | Self::Read | Self::Step)
    }
}

impl Guest {
    pub(crate) fn new(
        purpose: Purpose,
        context: Option<Arc<IntegrationContext>>,
        verification: Option<Verification>,
    ) -> Self {
        let output = Output::default();
        let [stdout, stderr] = output.streams();
        let webhook_time =
            context.as_ref().map_or(limits::ADAPTER_TIME, |it| it.manifest.options.webhook_time());
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(WASI_RESOURCES);
        Self {
            context,
            verification,
            memory_meter: MemoryMeter::default(),
            log_calls: 0,
            is_muted: false,
            outbound_calls: 0,
            side_effects: SideEffects::default(),
            purpose,
            deadline: Deadline::new(if purpose.is_patient() { limits::ACTION_TIME } else { webhook_time }),
            // The guest has no files, arguments or environment either, since the builder is given none.
            wasi: WasiCtx::builder().allow_tcp(false).allow_udp(false).stdout(stdout).stderr(stderr).build(),
            resources,
            output,
            late_stack: None,
        }
    }

    /// Makes the state of an instance that has no call. Like one that describes itself, it can reach nothing.
    pub(crate) fn idle() -> Self {
        Self::new(Purpose::Describe, None, None)
    }

    /// Gives a call to an instance that has only been started, and keeps what its start has used and printed.
    pub(crate) fn take_on(&mut self, call: Self) {
        let Self { memory_meter, output, wasi, resources, .. } = mem::replace(self, call);
        (self.memory_meter, self.output, self.wasi, self.resources) = (memory_meter, output, wasi, resources);
    }

    pub(crate) fn into_store(self, engine: &Engine) -> Store<Self> {
        let mut store = Store::new(engine, self);
        store.limiter(|guest| &mut guest.memory_meter);
        store.set_hostcall_fuel(limits::ADAPTER_OUTPUT_BYTES);
        store
    }

    /// Makes the call's trace, and a reason that ends as its standard error does, where a panic or a traceback goes.
    /// A chat adapter's is left out of the reason, since it could quote a chat.
    pub(crate) fn crashed(&self, what: String, stack: Option<&WasmBacktrace>) -> CallError {
        let stderr = self.output.stderr();
        self.output.note_crash(&what, stack);
        let words = match &self.context {
            Some(context) if context.manifest.is_for_chats() => String::new(),
            Some(context) => context.redact(&stderr),
            None => stderr,
        };
        let words = Vec::from_iter(words.split_whitespace()).join(" ");
        CallError::Crashed(if words.is_empty() { what } else { format!("{what}: {}", text::ending(&words)) })
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl types::Host for Guest {}
impl manifests::Host for Guest {}
impl translations::Host for Guest {}
impl actions::Host for Guest {}
impl sources::Host for Guest {}

/// Counts all of a component's memories together, and fails the call when they pass the limit.
#[derive(Default)]
pub(crate) struct MemoryMeter {
    bytes: usize,
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(desired - current);
        let most = limits::ADAPTER_MEMORY_BYTES;
        wasmtime::ensure!(self.bytes <= most, "it asked for more than {} MiB of memory", most >> 20);
        Ok(true)
    }

    /// Allows any growth, since the pooling allocator already bounds tables.
    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true)
    }
}
