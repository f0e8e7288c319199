//! Reads a list, either one page of it or all of it.

use anyhow::Result;
use clap::Args;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use wakeline_api::{Builder, Call, Includes, Operation, Page, Paging, Read};
use wakeline_base::limits;

use super::names;
use crate::context::CommandContext;
use crate::http::{Client, Json};
use crate::output::note;

#[derive(Args, Default)]
pub struct PageFlags {
    /// The most to show, up to 1000
    #[arg(long, value_name = "COUNT", conflicts_with = "all")]
    limit: Option<usize>,

    /// Go on from where an earlier page ended
    #[arg(long)]
    cursor: Option<String>,

    /// Oldest first, or newest first [default: asc]
    #[arg(long, value_parser = ["asc", "desc"])]
    order: Option<String>,

    /// Read every page
    #[arg(long)]
    all: bool,
}

impl PageFlags {
    pub(crate) fn all() -> Self {
        Self::default().all_by_default()
    }

    /// Reads every page, unless a limit was given.
    pub(crate) fn all_by_default(self) -> Self {
        Self { all: self.limit.is_none(), ..self }
    }
}

/// The items of one page or of several. It serialises as a single page of the API.
pub(super) struct Listing<S> {
    pub(super) items: Vec<Json<S>>,
    has_more: bool,
    next_cursor: Option<String>,
}

impl<S> Listing<S> {
    pub(super) fn note_if_more(&self) {
        if let Some(cursor) = &self.next_cursor {
            note(format_args!("There are more: add --all, or --cursor {cursor}"));
        }
    }
}

impl<S: Read> Serialize for Listing<S> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let mut page = writer.serialize_map(None)?;
        page.serialize_entry(Page::<S>::ITEMS.name, &self.items)?;
        page.serialize_entry(Page::<S>::HAS_MORE.name, &self.has_more)?;
        page.serialize_entry(Page::<S>::NEXT_CURSOR.name, &self.next_cursor)?;
        page.end()
    }
}

/// Reads a list whose arguments a user typed.
pub(super) async fn read<O, S: Read>(
    cx: &CommandContext,
    list: Builder<O>,
    flags: PageFlags,
) -> Result<Listing<S>>
where
    O: Operation<Output = Page<S>> + Includes<Paging>,
{
    read_resolved(&cx.client, &names::resolve(&cx.client, list.into()).await?, flags).await
}

/// Like [`read`], for a call that has no names left in it.
pub(super) async fn read_resolved<S: Read>(
    client: &Client,
    list: &Call,
    flags: PageFlags,
) -> Result<Listing<S>> {
    let PageFlags { limit, mut cursor, order, all } = flags;
    let limit = if all { Some(limits::PAGE_ITEMS) } else { limit };
    let mut items = Vec::new();
    loop {
        let paging =
            ((Paging::LIMIT.name, limit), (Paging::CURSOR.name, &cursor), (Paging::ORDER.name, &order));
        let page = client.request::<Page<S>>(list).query(&paging).send().await?;
        items.extend(page.field(Page::ITEMS).items()?);
        cursor = page.optional_text(Page::NEXT_CURSOR);
        if !all || cursor.is_none() {
            return Ok(Listing { items, has_more: page.field(Page::HAS_MORE).read()?, next_cursor: cursor });
        }
    }
}
