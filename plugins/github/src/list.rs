//! Reads one of GitHub's paged lists, an item at a time.

use std::vec;

use wakeline_sdk::{ActionError, Value, http};

use crate::api::{self, ANSWER_BYTES, Api};

const LARGEST_PAGE: usize = 100;
/// A page that is too large to read is asked for again at a tenth of its size.
const SHRINKAGE: usize = 10;

/// Yields each item with its index. It stops early once the action cannot afford another page, which
/// [`Self::unread`] tells.
pub struct List<'a> {
    api: &'a Api,
    path: String,
    field: Option<&'static str>,
    page_size: usize,
    next_index: usize,
    /// A page can be short of its size, so the next one does not always begin where its items end.
    next_page_index: usize,
    items: vec::IntoIter<Value>,
    has_more_pages: bool,
}

impl<'a> List<'a> {
    /// Starts at the item with the index `from`.
    pub fn new(api: &'a Api, path: String, from: usize) -> Self {
        let items = vec::IntoIter::default();
        Self {
            api,
            path,
            field: None,
            page_size: LARGEST_PAGE,
            next_index: from,
            next_page_index: from,
            items,
            has_more_pages: true,
        }
    }

    /// For a list that is a field of each answer, and not the answer itself.
    pub fn in_field(self, field: &'static str) -> Self {
        Self { field: Some(field), ..self }
    }

    /// The index of the first item that has not been yielded, unless the list has ended.
    pub fn unread(&self) -> Option<usize> {
        match self.items.as_slice() {
            [] => self.has_more_pages.then_some(self.next_page_index),
            _ => Some(self.next_index),
        }
    }

    /// The items that have been fetched but not yielded.
    pub fn rest_of_page(self) -> impl Iterator<Item = Value> {
        self.items
    }

    fn fetch_page(&mut self) -> Result<(), ActionError> {
        self.next_index = self.next_page_index;
        let (size, page) = (self.page_size, (self.next_index / self.page_size).saturating_add(1));
        let separator = if self.path.contains('?') { '&' } else { '?' };
        let url = self.api.url(&format!("{}{separator}per_page={size}&page={page}", self.path));
        let response = self.api.send(http::get(url).part(0, ANSWER_BYTES))?;
        if response.total_bytes() > ANSWER_BYTES {
            self.page_size /= SHRINKAGE;
            return match self.page_size {
                0 => Err(ActionError::Refused(format!("an item has more than {ANSWER_BYTES} bytes"))),
                _ => self.fetch_page(),
            };
        }
        self.has_more_pages = response.header("link").is_some_and(|links| links.contains("rel=\"next\""));
        let mut answer = api::read_json(response)?;
        let list = match self.field {
            Some(field) => answer.get_mut(field),
            None => Some(&mut answer),
        };
        let Some(Value::Array(items)) = list else {
            return Err(ActionError::Unavailable("GitHub's answer is not a list".into()));
        };
        self.items = items.split_off(items.len().min(self.next_index % size)).into_iter();
        self.next_page_index = page.saturating_mul(size);
        Ok(())
    }
}

impl Iterator for List<'_> {
    type Item = Result<(usize, Value), ActionError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.items.as_slice().is_empty() && self.has_more_pages && self.api.can_go_on() {
            if let Err(error) = self.fetch_page() {
                return Some(Err(error));
            }
        }
        let item = self.items.next()?;
        self.next_index += 1;
        Some(Ok((self.next_index - 1, item)))
    }
}
