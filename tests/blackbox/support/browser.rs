//! The console's pages, fetched with a cookie. What needs a real browser is in `tests/console`.

use std::collections::btree_map::{BTreeMap, Entry};

use regex::Regex;
use reqwest::Method;

use super::{Call, Client};

pub struct Browser {
    anyone: Client,
    pub cookie: String,
    /// What the pages' script sends as `wakeline-csrf`.
    pub proof: String,
}

impl Client {
    pub fn try_sign_in(&self) -> Call {
        self.without_key().call(Method::POST, "/sign-in").body(format!("key={}", self.key))
    }

    pub async fn browser(&self) -> Browser {
        let answer = self.try_sign_in().await;
        answer.expect(303);
        let cookie = answer.header("set-cookie").split(';').next().unwrap().into();
        let browser = Browser { anyone: self.without_key(), cookie, proof: String::new() };
        let meta = Regex::new(r#"name="wakeline-csrf" content="(\w+)""#).unwrap();
        Browser { proof: meta.captures(&browser.page("/tables").await).unwrap()[1].into(), ..browser }
    }
}

impl Browser {
    /// As any site could have the browser send it: with the cookie alone.
    pub fn open(&self, method: Method, path: &str) -> Call {
        self.anyone.call(method, path).header("cookie", &self.cookie)
    }

    /// As the console's script sends it.
    pub fn call(&self, method: Method, path: &str) -> Call {
        self.open(method, path).header("wakeline-csrf", &self.proof)
    }

    pub async fn page(&self, path: &str) -> String {
        let answer = self.open(Method::GET, path).await;
        assert_eq!(answer.status, 200, "{answer}");
        answer.body
    }

    /// Every page that links lead to from the overview, by its address. A link may be refused, but not fail.
    pub async fn crawl(&self) -> BTreeMap<String, String> {
        let link = Regex::new(r#"<a [^>]*href="(/[^"]*)""#).unwrap();
        let (mut pages, mut ahead) = (BTreeMap::new(), vec!["/".to_owned()]);
        while let Some(path) = ahead.pop() {
            if let Entry::Vacant(unseen) = pages.entry(path.clone()) {
                let answer = self.open(Method::GET, &path).await;
                assert!(matches!(answer.status, 200 | 403 | 404), "{path}: {answer}");
                ahead.extend(link.captures_iter(&answer.body).map(|found| found[1].replace("&amp;", "&")));
                unseen.insert(answer.body);
            }
        }
        pages
    }
}
