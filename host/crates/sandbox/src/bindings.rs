//! The host's side of `wit/adapter.wit`. Nothing outside [`super`] sees these types.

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
