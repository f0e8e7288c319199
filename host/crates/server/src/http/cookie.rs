//! Authenticates a browser by a cookie that no script can read, and a header that only the console's own pages
//! know. The API takes neither without the other.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::http::{HeaderMap, header};
use cookie::{Cookie, SameSite};
use wakeline_base::crypto::{MasterKey, Secret};
use wakeline_base::error::{Error, Result};
use wakeline_base::limits;

const NAME: &str = "wakeline_sign_in";
pub(crate) const PROOF: &str = "wakeline-csrf";

pub(crate) fn token(headers: &HeaderMap) -> Option<Secret> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == NAME).map(|cookie| cookie.value().to_owned().into())
}

/// Returns the value of `Set-Cookie`. With no token, that value deletes the cookie.
pub(crate) fn setting(token: Option<&Secret>, is_secure: bool) -> String {
    let seconds = token.map_or(0, |_| limits::SIGN_IN_TIME.as_secs().cast_signed());
    let cookie = Cookie::build((NAME, token.map_or("", Secret::expose))).path("/").http_only(true);
    // `Lax` lets a link in a chat open its page. That is safe because opening a page changes nothing.
    cookie
        .same_site(SameSite::Lax)
        .secure(is_secure)
        .max_age(cookie::time::Duration::seconds(seconds))
        .to_string()
}

pub(crate) fn proof(token: &Secret, master_key: &MasterKey) -> String {
    format!("{:032x}", master_key.fingerprint(&[PROOF.as_bytes(), token.expose().as_bytes()]))
}

pub(crate) fn check_proof(headers: &HeaderMap, token: &Secret, master_key: &MasterKey) -> Result<()> {
    let given = headers.get(PROOF).map_or(&[][..], |value| value.as_bytes());
    verify_slices_are_equal(given, proof(token, master_key).as_bytes()).map_err(|_| {
        Error::forbidden("a cookie counts only from the console's own pages; reload, or send a key")
            .code("csrf")
    })
}
