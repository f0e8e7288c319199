//! The Wasmtime engine. Components are compiled and linked ahead of time, and each call gets a pooled
//! instance.

use std::mem;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::Semaphore;
use wakeline_base::error::{Error, Result};
use wakeline_base::{limits, text};
use wasmtime::component::{ComponentExportIndex, HasSelf, Instance, InstancePre, Linker};
use wasmtime::{Enabled, Engine, PoolingAllocationConfig, Store, Trap};

use crate::bindings::translations::{Rejection, Request, Translation};
use crate::bindings::types::Integration;
use crate::bindings::{Adapter, handler, source};
use crate::compiler::Compiler;
use crate::epochs::{Epochs, TickerGuard};
use crate::guest::{Guest, Purpose};
use crate::shrink_footprint;
use crate::spare::Spare;

/// Wasmtime finds any earlier version that is compatible under this name too.
const HANDLER: &str = "wakeline:adapter/handler@1.1.0";

/// This many components can each have an instance ready.
const SPARES: usize = 8;
const SLOTS: u32 = (limits::TRANSLATIONS_AT_ONCE + limits::ACTIONS_AT_ONCE + SPARES) as u32;
/// These limits leave ample room for the components that Python's and JavaScript's tools make.
const MODULES_PER_COMPONENT: u32 = 256;
const MEMORIES_PER_COMPONENT: u32 = 2;
const TABLES_PER_COMPONENT: u32 = 16;
const TABLE_ELEMENTS: usize = 100_000;
/// Zeroing this much of a used instance is cheaper than returning it to the kernel and faulting it in again.
const RESIDENT_BYTES: usize = 512 << 10;

/// A component that is compiled and linked, and ready to be instantiated.
pub(crate) struct Compiled {
    linked: InstancePre<Guest>,
    handler: handler::GuestIndices,
    /// The export is optional, so each interface is looked up by itself and not as part of a world.
    source: Option<source::GuestIndices>,
    translate: ComponentExportIndex,
    spare: Arc<Spare>,
}

impl Compiled {
    /// Returns the names of the interfaces that it imports, and of those that it exports.
    pub(crate) fn interfaces(&self) -> [Vec<String>; 2] {
        let (engine, world) = (self.linked.engine(), self.linked.component().component_type());
        let imports = world.imports(engine).map(|(name, _)| name.into()).collect();
        [imports, world.exports(engine).map(|(name, _)| name.into()).collect()]
    }
}

/// The exports of one call's instance.
pub(crate) struct Exports<'a> {
    compiled: &'a Compiled,
    instance: Instance,
}

impl Exports<'_> {
    pub(crate) fn handler(&self, store: &mut Store<Guest>) -> wasmtime::Result<handler::Guest> {
        self.compiled.handler.load(store, &self.instance)
    }

    /// Calls `translate` alone, since finding the whole handler checks the types of all its functions each time.
    pub(crate) async fn translate(
        &self,
        store: &mut Store<Guest>,
        arguments: (&Integration, &Request),
    ) -> wasmtime::Result<Result<Translation, Rejection>> {
        let translate = self.instance.get_typed_func(&mut *store, self.compiled.translate)?;
        translate.call_async(store, arguments).await.map(|(outcome,)| outcome)
    }

    pub(crate) fn source(&self, store: &mut Store<Guest>) -> wasmtime::Result<Option<source::Guest>> {
        self.compiled.source.as_ref().map(|source| source.load(store, &self.instance)).transpose()
    }
}

pub(crate) struct Sandbox {
    compiler: Compiler,
    linker: Arc<Linker<Guest>>,
    epochs: Arc<Epochs>,
    translation_slots: Semaphore,
    /// Actions, replies and steps have instances of their own, since they hold them while slow providers answer.
    action_slots: Semaphore,
    spare_slots: Arc<Semaphore>,
}

/// Why a call did not run to its end.
pub(crate) enum CallError {
    /// The call never started, because no permit or instance came free in time.
    Shed,
    /// The adapter trapped, broke a limit or could not be compiled, for the reason given.
    Crashed(String),
}

impl Sandbox {
    pub(crate) fn new(cache: &Path) -> wasmtime::Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_component_instances(SLOTS)
            .total_stacks(SLOTS)
            .max_core_instances_per_component(MODULES_PER_COMPONENT)
            .total_core_instances(SLOTS * MODULES_PER_COMPONENT)
            .max_memories_per_component(MEMORIES_PER_COMPONENT)
            .max_memories_per_module(MEMORIES_PER_COMPONENT)
            // A heap for garbage collection takes one more.
            .total_memories(SLOTS * (MEMORIES_PER_COMPONENT + 1))
            .total_gc_heaps(SLOTS)
            .max_tables_per_module(TABLES_PER_COMPONENT)
            .max_tables_per_component(TABLES_PER_COMPONENT)
            .total_tables(SLOTS * TABLES_PER_COMPONENT)
            .table_elements(TABLE_ELEMENTS)
            .linear_memory_keep_resident(RESIDENT_BYTES)
            .table_keep_resident(RESIDENT_BYTES)
            .pagemap_scan(Enabled::Auto);
        let compiler = Compiler::new(cache)?;
        let engine = Engine::new(compiler.config().allocation_strategy(pool))?;

        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        Adapter::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        Ok(Self {
            compiler,
            linker: linker.into(),
            epochs: Epochs::start(&engine)?.into(),
            translation_slots: Semaphore::new(limits::TRANSLATIONS_AT_ONCE),
            action_slots: Semaphore::new(limits::ACTIONS_AT_ONCE),
            spare_slots: Semaphore::new(SPARES).into(),
        })
    }

    pub(crate) async fn compile(&self, component: Bytes) -> Result<Compiled> {
        let refuse = |why: &str| Err(Error::invalid(why).code("invalid_component"));
        match component[..] {
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
                return refuse("it is a core Wasm module, not a component; build it for `wasm32-wasip2`");
            }
            [0, b'a', b's', b'm', ..] => {}
            _ => return refuse("it is not a Wasm file"),
        }
        let (compiler, linker) = (self.compiler.clone(), self.linker.clone());
        let compile = move || {
            let refuse = |what: &'static str| {
                move |cause: wasmtime::Error| {
                    Error::invalid(format!("{what}: {}", text::excerpt(&format!("{cause:#}"))))
                        .code("invalid_component")
                }
            };
            let component = compiler.compile(&component, linker.engine());
            let component = component.map_err(refuse("it is not a usable Wasm component"))?;
            let linked =
                linker.instantiate_pre(&component).map_err(refuse("it imports what no adapter is given"))?;
            let handler = handler::GuestIndices::new(&linked)
                .map_err(refuse("it is not built for the world `wakeline:adapter/adapter`"))?;
            let translate = (linked.component().get_export_index(None, HANDLER))
                .and_then(|handler| linked.component().get_export_index(Some(&handler), "translate"))
                .ok_or_else(|| Error::internal("a handler has no `translate`"))?;
            let source = source::GuestIndices::new(&linked).ok();
            Ok(Compiled { source, handler, translate, linked, spare: Arc::default() })
        };
        let compiled = tokio::task::spawn_blocking(compile).await;
        shrink_footprint();
        compiled.map_err(Error::internal)?
    }

    /// Makes one call on a fresh instance, within the limits of time and memory.
    pub(crate) async fn call<T>(
        &self,
        compiled: &Compiled,
        guest: Guest,
        call: impl AsyncFnOnce(Exports, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> (Result<T, CallError>, Guest) {
        let slots = if guest.purpose.is_patient() { &self.action_slots } else { &self.translation_slots };
        let Ok(_slot) = tokio::time::timeout(limits::ADAPTER_TIME, slots.acquire()).await else {
            return (Err(CallError::Shed), guest);
        };
        let (is_quiet, ready) = match guest.purpose {
            Purpose::Translate => compiled.spare.take(),
            _ => (false, None),
        };
        let (mut store, instance) = match ready {
            Some((mut store, instance)) => {
                store.data_mut().take_on(guest);
                (store, Some(instance))
            }
            None => (guest.into_store(self.linker.engine()), None),
        };
        let deadline = store.data().deadline.clone();
        // An action queues again after each answer from its provider, however little it has run.
        let excused = store.data().purpose.is_patient().then(|| deadline.clone());
        let _ticking: TickerGuard = self.epochs.watch(&mut store, excused);

        let run = async {
            let instance = match instance {
                Some(instance) => instance,
                None => compiled.linked.instantiate_async(&mut store).await?,
            };
            call(Exports { compiled, instance }, &mut store).await
        };
        let outcome = deadline.enforce(run).await;
        let guest = match is_quiet.then(|| self.spare_slots.clone().try_acquire_owned().ok()).flatten() {
            Some(slot) => {
                let guest = mem::replace(store.data_mut(), Guest::idle());
                let (spare, linked, epochs) =
                    (compiled.spare.clone(), compiled.linked.clone(), self.epochs.clone());
                tokio::spawn(async move { spare.replace(store, slot, &linked, &epochs).await });
                guest
            }
            None => store.into_data(),
        };
        let outcome = match outcome {
            Ok(outcome) => outcome.map_err(|cause| guest.crashed(explain(&cause), cause.downcast_ref())),
            Err(why) => Err(guest.crashed(why, guest.late_stack.as_ref())),
        };
        (outcome, guest)
    }
}

fn explain(cause: &wasmtime::Error) -> String {
    match cause.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => "it overflowed its stack".to_owned(),
        Some(trap) => format!("it crashed ({trap})"),
        None => match cause.root_cause().to_string() {
            // Wasmtime has no error type for running out of host-call fuel.
            why if why.contains("fuel") => {
                format!("it handed over more than {} bytes", limits::ADAPTER_OUTPUT_BYTES)
            }
            why => text::excerpt(&why),
        },
    }
}
