//! What a page is given: who is looking, what they asked for, and the API in their name.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use maud::{Markup, html};
use serde_json::Value;
use wakeline_base::error::Error;
use wakeline_base::json::Document;
use wakeline_base::time::Time;

use super::record::Record;
use super::widgets::joined;
use super::{Console, names};
use crate::http::{ApiError, ApiResult, Problem, status_of};

const PAGE_ITEMS: usize = 25;
/// Past this many in one page, things go by their ids.
const NAMES_LOOKED_UP: usize = 200;

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Why there is nothing to show.
pub(crate) struct Refusal {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { status: status_of(&error), message: Problem::from(error).message }
    }
}

/// Someone who is signed in.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub(crate) handle: String,
    pub(crate) id: String,
    pub(crate) is_admin: bool,
    /// What the API takes in place of their key.
    pub(crate) credentials: HeaderMap,
}

pub(crate) struct Visit {
    console: Arc<Console>,
    pub(crate) visitor: Visitor,
    path: String,
    query: BTreeMap<String, String>,
    /// None for what the visitor may not know of, or what is gone.
    names: HashMap<String, Option<String>>,
}

impl FromRequestParts<Arc<Console>> for Visit {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, console: &Arc<Console>) -> ApiResult<Self> {
        let visitor =
            parts.extensions.remove().ok_or_else(|| Error::internal("a page is outside sign-in"))?;
        let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned();
        let query = query.filter(|(_, value)| !value.trim().is_empty()).collect();
        Ok(Self {
            console: console.clone(),
            visitor,
            path: parts.uri.path().into(),
            query,
            names: HashMap::new(),
        })
    }
}

impl Visit {
    /// The `{id}` of the page's route, still percent-encoded.
    pub(crate) fn id(&self) -> String {
        self.path.split('/').nth(2).unwrap_or_default().into()
    }

    pub(crate) fn param(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// These of the page's parameters, as the query of a call.
    pub(crate) fn passing(&self, names: &[&str]) -> String {
        encoded(self.query.iter().filter(|(name, _)| names.contains(&name.as_str())))
    }

    /// This page's address with one parameter changed, from the start of its list.
    pub(crate) fn address_with(&self, name: &str, value: &str) -> String {
        let others = self.query.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let others = others.filter(|(other, _)| ![name, "cursor"].contains(other));
        let query = encoded(others.chain((!value.is_empty()).then_some((name, value))));
        format!("{}?{query}", self.path).trim_end_matches('?').into()
    }

    pub(crate) fn now(&self) -> Time {
        self.console.engine.now()
    }

    pub(crate) async fn get(&mut self, route: &str) -> Result<Value> {
        let answer = self.call(Method::GET, route, Body::empty()).await?;
        self.learn_names(&answer).await;
        Ok(answer)
    }

    /// Null where the visitor may not have it, for a part of a page that can be left out.
    pub(crate) async fn get_if_allowed(&mut self, route: &str) -> Result<Value> {
        match self.get(route).await {
            Err(Refusal { status: StatusCode::FORBIDDEN | StatusCode::NOT_FOUND, .. }) => Ok(Value::Null),
            answer => answer,
        }
    }

    /// Only for a route that changes nothing, since whoever links to a page can have it opened.
    pub(crate) async fn post(&mut self, route: &str, body: Document) -> Result<Value> {
        let answer = self.call(Method::POST, route, body.text().to_owned().into()).await?;
        self.learn_names(&answer).await;
        Ok(answer)
    }

    /// The part of the page's own list that was asked for, narrowed by these of its parameters.
    pub(crate) async fn page(&mut self, route: &str, filters: &[&str]) -> Result<Value> {
        let query = self.passing(&[filters, &["cursor"]].concat());
        self.get(&with_query(route, &format!("order=desc&limit={PAGE_ITEMS}&{query}"))).await
    }

    /// The newest of a list that is only a part of a page.
    pub(crate) async fn latest(&mut self, route: &str, most: usize) -> Result<Value> {
        self.get_if_allowed(&with_query(route, &format!("order=desc&limit={most}"))).await
    }

    /// A list that is short, oldest first.
    pub(crate) async fn all(&mut self, route: &str) -> Result<Value> {
        self.get_if_allowed(&with_query(route, &format!("limit={}", wakeline_base::limits::PAGE_ITEMS))).await
    }

    async fn call(&self, method: Method, route: &str, body: Body) -> Result<Value> {
        let request = Request::builder().method(method).uri(format!("/v1/{route}")).body(body);
        let mut request =
            request.map_err(|cause| Error::invalid(format!("the address is no good: {cause}")))?;
        *request.headers_mut() = self.visitor.credentials.clone();
        let decode = |status, body| Ok((status, Document::restore(body)?.root().to_value()));
        let (status, answer) = self.console.api.send(request, decode).await?;
        match status {
            status if status.is_success() => Ok(answer),
            status => Err(Refusal { status, message: answer.text("error.message").into() }),
        }
    }

    async fn learn_names(&mut self, answer: &Value) {
        for record in answer.items().iter().chain([answer]).filter(|record| !name_in(record).is_empty()) {
            self.names.insert(record.id().into(), Some(name_in(record).into()));
        }
        let mut references = Vec::new();
        names::references(answer, &mut references);
        let mut lookups = 0..NAMES_LOOKED_UP;
        for id in references {
            if let Some(collection) = names::kind_of(id).and_then(|kind| kind.collection)
                && !self.names.contains_key(id)
                && lookups.next().is_some()
            {
                let record = self.call(Method::GET, &format!("{collection}/{id}"), Body::empty()).await;
                self.names.insert(id.into(), record.ok().map(|record| name_in(&record).into()));
            }
        }
    }

    pub(crate) fn name(&self, id: &str) -> String {
        self.names.get(id).cloned().flatten().unwrap_or_else(|| names::short(id))
    }

    /// Its name or its id, which leads to its page if it has one that would open.
    pub(crate) fn link(&self, id: &str) -> Markup {
        let Some(kind) = names::kind_of(id) else { return html! { (id) } };
        let known = self.names.get(id);
        let is_unnamed = known.is_none_or(Option::is_none);
        html! {
            @if let Some(section) = kind.section.filter(|_| known != Some(&None)) {
                a.id[is_unnamed] href={ "/" (section) "/" (id) } title=(id) { (self.name(id)) }
            } @else {
                span.id[is_unnamed] title=(id) { (self.name(id)) }
            }
        }
    }

    /// A field that holds a list of ids, or one word in its place.
    pub(crate) fn links(&self, record: &Value, path: &str) -> Markup {
        html! { (record.text(path)) (joined(record.texts(path).map(|id| self.link(id)))) }
    }
}

fn name_in(record: &Value) -> &str {
    record.text(if record.has("handle") { "handle" } else { "name" })
}

fn with_query(route: &str, query: &str) -> String {
    format!("{route}{}{query}", if route.contains('?') { '&' } else { '?' })
}

pub(crate) fn encoded(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}
