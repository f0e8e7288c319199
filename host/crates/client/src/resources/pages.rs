//! Reading a list, a page at a time or whole.

use anyhow::Result;
use clap::Args;
use serde::{Deserialize, Serialize};
use wakeline_base::limits;

use crate::api::{Answer, Client};
use crate::input::Object;
use crate::output::note;

#[derive(Args, Default, Serialize)]
pub struct Paging {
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
    #[serde(skip)]
    all: bool,
}

impl Paging {
    pub(crate) fn all() -> Self {
        Self::default().whole_by_default()
    }

    pub(crate) fn whole_by_default(self) -> Self {
        Self { all: self.limit.is_none(), ..self }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Page {
    pub items: Vec<Answer>,
    has_more: bool,
    pub(crate) next_cursor: Option<String>,
}

impl Page {
    pub(crate) fn mention_more(&self) {
        if let Some(cursor) = &self.next_cursor {
            note(format_args!("There are more: add --all, or --cursor {cursor}"));
        }
    }
}

/// With `--all`, one page that holds everything.
pub(super) async fn read(
    client: &Client,
    route: &[&str],
    filter: &Object,
    mut paging: Paging,
) -> Result<Page> {
    if paging.all {
        paging.limit = Some(limits::PAGE_ITEMS);
    }
    let mut items = Vec::new();
    loop {
        let page: Page = client.get(route).query(filter).query(&paging).send().await?.read()?;
        items.extend(page.items);
        if !paging.all || page.next_cursor.is_none() {
            return Ok(Page { items, ..page });
        }
        paging.cursor = page.next_cursor;
    }
}
