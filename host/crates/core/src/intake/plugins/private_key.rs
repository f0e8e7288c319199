//! Reads an RSA private key from PEM, in the forms in which people save and paste it.

use aws_lc_rs::signature::RsaKeyPair;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Result};

/// Parses a PKCS#1 or PKCS#8 key. The error never quotes the text.
pub fn parse(secret: &Secret) -> Result<RsaKeyPair> {
    let refuse = |why: &str| Error::invalid(format!("it must be an RSA private key in PEM, but {why}"));
    // The whole file is often kept as base64, to fit in an environment variable.
    let unwrapped = from_base64(secret.expose()).and_then(|bytes| String::from_utf8(bytes).ok());
    let pem = unwrapped.as_deref().unwrap_or(secret.expose());

    let mut blocks = pem.split("-----").tuple_windows();
    let (label, body) = blocks
        .find(|(label, _)| label.starts_with("BEGIN") && label.ends_with("PRIVATE KEY"))
        .ok_or_else(|| refuse("it has no `BEGIN … PRIVATE KEY` line; give the key file's contents"))?;
    if label.contains("ENCRYPTED") || body.contains("Proc-Type:") {
        return Err(refuse("it is encrypted; `openssl rsa -in FILE` prints it without its passphrase"));
    }
    let der = from_base64(body).ok_or_else(|| refuse("it is cut short or damaged"))?;
    let key = if label.contains("RSA") { RsaKeyPair::from_der(&der) } else { RsaKeyPair::from_pkcs8(&der) };
    key.map_err(|_| refuse("it is damaged, of another kind, or not of 2,048 to 8,192 bits"))
}

/// Line ends may have been kept, changed, removed by a one-line field or written as `\n`.
fn from_base64(text: &str) -> Option<Vec<u8>> {
    let text = text.replace("\\n", "").replace("\\r", "");
    BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()
}
