//! The host's bindings for `wit/adapter.wit`. Only `Button` is seen outside this crate.

#![expect(missing_docs, reason = "`Button` is generated, and the WIT file documents only part of it")]

wasmtime::component::bindgen!({
    world: "adapter",
    imports: {
        "wakeline:adapter/http.send": async,
        "wakeline:adapter/verify.jwt": async,
        "wakeline:adapter/log.write": trappable,
    },
    exports: { default: async },
});

pub(crate) use self::wakeline::adapter::{actions, cache, http, log, manifests, translations, types, verify};
