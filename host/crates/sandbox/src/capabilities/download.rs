//! What an adapter needs to read a large file: following a redirect to where it is stored, and taking one part of
//! it.

use std::ops::Range;

use reqwest::header::{CONTENT_RANGE, HeaderValue, LOCATION, RANGE};
use reqwest::{Method, Request, Response, StatusCode};
use url::Url;
use wakeline_base::{address, limits};

use super::redaction::Redactor;
use crate::context::IntegrationContext;
use crate::deadline::Deadline;
use crate::hints::Part;
use crate::outbound::{Reach, Undelivered};

/// Follows a response's redirects. The new requests have no credential and none of the adapter's headers, so they
/// may go to any public origin.
pub(super) async fn follow_redirects(
    mut url: Url,
    mut response: Response,
    part: Option<Part>,
    redactor: &Redactor,
    context: &IntegrationContext,
    deadline: &Deadline,
) -> Result<Response, Undelivered> {
    let mut followed = 0;
    while let Some(location) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())
    {
        let refuse = |why: &str| Undelivered::Denied(format!("a redirect was not followed: {why}"));
        followed += 1;
        if followed > limits::REDIRECTS {
            return Err(refuse(&format!("there were more than {}", limits::REDIRECTS)));
        }
        let next = location.to_str().ok().and_then(|location| url.join(location).ok());
        let next = address::parse(next.as_ref().map_or("", Url::as_str)).map_err(|it| refuse(&it.message))?;
        if url.scheme() == "https" && next.scheme() != "https" {
            return Err(refuse("it leads from https to http"));
        }
        if redactor.finds(next.as_str().as_bytes()) {
            return Err(refuse("its address holds the secret"));
        }
        url = next;

        let mut request = Request::new(Method::GET, url.clone());
        *request.timeout_mut() = Some(deadline.time_for_a_request());
        request.headers_mut().extend(part.and_then(|part| {
            let Range { start, end } = with_margins(part, redactor);
            Some((RANGE, HeaderValue::try_from(format!("bytes={start}-{}", end - 1)).ok()?))
        }));
        response = match context.outbound.send(context.reach(&url).unwrap_or(Reach::Public), request).await {
            Err(Undelivered::Denied(why)) => return Err(refuse(&why)),
            sent => sent?,
        };
    }
    Ok(response)
}

/// The bytes to read for a part. A secret that crosses one of its edges must be seen whole to be hidden, or an
/// adapter could read it in pieces.
fn with_margins(Part { offset, length }: Part, redactor: &Redactor) -> Range<u64> {
    let margin = redactor.longest_match as u64;
    offset.saturating_sub(margin)..offset.saturating_add(length.get()).saturating_add(margin)
}

/// Whether a response has the file's bytes, or says that the file ends before the range that was asked for.
pub(super) fn is_file(response: &Response) -> bool {
    response.status().is_success()
        || response.status() == StatusCode::RANGE_NOT_SATISFIABLE && content_range(response).is_some()
}

/// Reads `bytes START-END/TOTAL` as its start and total. `bytes */TOTAL` has no start.
fn content_range(response: &Response) -> Option<(Option<u64>, u64)> {
    let header = response.headers().get(CONTENT_RANGE)?.to_str().ok()?;
    let (range, total) = header.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-').and_then(|(start, _)| start.parse().ok()), total.parse().ok()?))
}

/// Returns a part of a file and the length of the whole, whether the response has a range of it or all of it. No
/// more than the part is held in memory.
pub(super) async fn read_part(
    mut response: Response,
    part: Part,
    redactor: &Redactor,
) -> Result<(Vec<u8>, u64), Undelivered> {
    let wanted = with_margins(part, redactor);
    let broken = || Undelivered::Unanswered("the answer broke off, or did not end in time".into());
    let (mut position, total) = match (response.status(), content_range(&response)) {
        (StatusCode::RANGE_NOT_SATISFIABLE, Some((_, total))) => return Ok((Vec::new(), total)),
        (StatusCode::PARTIAL_CONTENT, Some((Some(start), total))) if start <= wanted.start => {
            (start, Some(total))
        }
        (StatusCode::PARTIAL_CONTENT, _) => {
            return Err(Undelivered::Unanswered("the answer is not the range that was asked for".into()));
        }
        _ => (0, response.content_length()),
    };

    let mut kept = Vec::new();
    // An answer of unknown length is read to its end, to learn that length.
    while total.is_none_or(|total| position < total.min(wanted.end)) {
        match response.chunk().await.map_err(|_| broken())? {
            Some(chunk) => {
                kept.extend_from_slice(overlap(&chunk, position, &wanted));
                position = position.saturating_add(chunk.len() as u64);
            }
            None if total.is_none() => break,
            None => return Err(broken()),
        }
    }
    let exact = part.offset..part.offset.saturating_add(part.length.get());
    Ok((overlap(&redactor.mask(&kept), wanted.start, &exact).into(), total.unwrap_or(position)))
}

/// Returns those of some bytes, which begin at `start` in their file, that lie within a range of that file.
fn overlap<'a>(bytes: &'a [u8], start: u64, range: &Range<u64>) -> &'a [u8] {
    let index = |offset: u64| offset.saturating_sub(start).min(bytes.len() as u64) as usize;
    &bytes[index(range.start)..index(range.end)]
}
