//! `serve --proxy`, against a proxy on loopback that leads only to the test's own mocks.

use std::net::Ipv4Addr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::support::model::{Api, Model, says};
use crate::support::*;

const PASSWORD: &str = "zq-p@ss";
const CREDENTIALS: &str = "ada:zq-p%40ss";

/// Takes each connection to one mock, whichever host it asks for.
struct Proxy {
    port: u16,
    /// The first line of each connection that had the password.
    lines: Arc<Mutex<Vec<String>>>,
    _server: AbortOnDropHandle<()>,
}

impl Proxy {
    async fn leading_to(mock: &str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let (port, lines) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<String>>>::default());
        let (mock_port, seen) = (reqwest::Url::parse(mock).unwrap().port().unwrap(), lines.clone());
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client, mock_port, seen.clone()));
            }
        });
        Self { port, lines, _server: AbortOnDropHandle::new(server) }
    }

    /// Names the proxy by a name that is not public, as most are.
    fn setup(&self) -> Setup {
        let url = format!("http://{CREDENTIALS}@localhost:{}", self.port);
        Setup::new()
            .with("WAKELINE_PROXY", &url)
            .with("WAKELINE_LOG", "info,wakeline=trace,reqwest=trace,hyper_util=trace")
    }

    fn lines(&self) -> Vec<String> {
        self.lines.lock().clone()
    }

    #[track_caller]
    fn assert_carried(&self, start: &str) {
        assert!(self.lines().iter().any(|line| line.starts_with(start)), "no {start} in {:?}", self.lines());
    }
}

async fn relay(client: TcpStream, mock_port: u16, lines: Arc<Mutex<Vec<String>>>) -> std::io::Result<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head).await? > "\r\n".len() {}
    if !head.contains(&BASE64_STANDARD.encode(format!("ada:{PASSWORD}"))) {
        client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n").await?;
        // Closing with the request's body unread would reset the connection.
        return tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop);
    }
    lines.lock().extend(head.lines().next().map(String::from));
    let mut mock = TcpStream::connect((Ipv4Addr::LOCALHOST, mock_port)).await?;
    match head.starts_with("CONNECT") {
        true => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
        false => mock.write_all(head.as_bytes()).await?,
    }
    copy_bidirectional(&mut client, &mut mock).await.map(drop)
}

/// A URL that only the proxy can reach. Its host's first label is too long for DNS, so no resolver is asked for it.
fn behind_the_proxy(domain: &str) -> String {
    format!("http://{}.{domain}/hook", "x".repeat(64))
}

async fn try_callback(team: &Team, url: &str) -> Answer {
    let callback = json!({
        "session_id": team.agent.session(json!(null)).await, "callback_url": url, "callback_secret": CALLBACK_SECRET,
    });
    team.agent.try_ask(team.approval().with(callback)).await
}

/// Gives the callback's path.
async fn approve(team: &Team, question: &Value) -> String {
    let respond = format!("/v1/interactions/{}/respond", question.id());
    let answered = team.owner.post(respond, json!({ "answer": "approved" })).await.ok();
    format!("/v1/callbacks/{}", answered["callback_id"].text())
}

async fn rogue_at(server: &Server, home: &str) -> Integration {
    server.admin.integrate("rogue", json!({ "token": "t0ken" }), json!({ "home": home })).await
}

async fn answering() -> Mock {
    let mock = Mock::start().await;
    mock.on("", [Reply::ok(json!({}))]);
    mock
}

#[tokio::test]
async fn a_callback_reaches_a_name_that_only_the_proxy_knows_and_the_password_is_not_logged() {
    let subscriber = answering().await;
    let proxy = Proxy::leading_to(&subscriber.url).await;
    let server = proxy.setup().start().await;
    let (team, url) = (Team::new(&server.admin).await, behind_the_proxy("example"));

    approve(&team, &try_callback(&team, &url).await.created()).await;

    subscriber.until_seen(&url, 1).await;
    proxy.assert_carried(&format!("POST {url}"));
    let (log, encoded) = (server.log(), BASE64_STANDARD.encode(format!("ada:{PASSWORD}")));
    assert!(log.contains("intercepts") && !log.contains("zq-p") && !log.contains(&encoded), "{log}");
}

#[tokio::test]
async fn a_target_that_is_not_public_is_refused_when_given_and_when_sent_to() {
    let subscriber = answering().await;
    let proxy = Proxy::leading_to(&subscriber.url).await;
    let mut server = proxy.setup().allowing_private_targets().start().await;
    let team = Team::new(&server.admin).await;
    let urls = [
        subscriber.url.clone(),
        subscriber.url.replace("127.0.0.1", "localhost"),
        behind_the_proxy("internal"),
    ];
    let mut questions = Vec::new();
    for url in &urls {
        questions.push(try_callback(&team, url).await.created());
    }

    server.setup.env.remove("WAKELINE_ALLOW_PRIVATE_TARGETS");
    server.crash_and_restart().await;

    for (url, question) in urls.iter().zip(&questions) {
        try_callback(&team, url).await.refused(422).code("private_address");
        let callback = approve(&team, question).await;
        let attempt = async || team.agent.get(&callback).await.ok()["attempts"].items().first().cloned();
        let attempt = eventually("an attempt", attempt).await;
        assert!(attempt.to_string().contains("is not a public address"), "{attempt}");
    }
    assert!(proxy.lines().is_empty() && subscriber.seen("").is_empty());
}

#[tokio::test]
async fn an_action_goes_through_it_unless_its_host_is_exempt_or_only_the_environment_names_it() {
    let provider = answering().await;
    let proxy = Proxy::leading_to(&provider.url).await;
    let mut server = proxy.setup().start().await;
    server.admin.load_rogue(json!({})).await;
    let rogue = rogue_at(&server, &provider.url).await;
    rogue.act("post", json!({})).await.ok();
    proxy.assert_carried(&format!("POST {}", provider.url));

    server.setup.env.insert("WAKELINE_NO_PROXY", "example.com, 127.0.0.0/8".into());
    server.crash_and_restart().await;
    rogue.act("post", json!({})).await.ok();
    let url = server.setup.env.remove("WAKELINE_PROXY").unwrap();
    server.setup.env.insert("HTTP_PROXY", url);
    server.crash_and_restart().await;
    rogue.act("post", json!({})).await.ok();

    assert_eq!((proxy.lines().len(), provider.seen("").len()), (1, 3));
}

#[tokio::test]
async fn a_model_is_asked_through_it() {
    let model = Model::start(Api::OpenAi, |_| says("Done.")).await;
    let base_url = model.runtime()["base_url"].take();
    let proxy = Proxy::leading_to(base_url.text()).await;
    let server = proxy.setup().start().await;
    let team = Team::new(&server.admin).await;
    team.change_agent(json!({ "runtime": model.runtime() })).await;

    team.owner.until(format!("/v1/runs/{}", team.trigger().await.id()), "output", "Done.").await;

    proxy.assert_carried(&format!("POST {}", base_url.text()));
}

#[tokio::test]
async fn a_subscribers_tls_is_tunnelled_through_it() {
    let authority = Authority::new();
    let receiver = authority.receiver().await;
    let proxy = Proxy::leading_to(&receiver.url).await;
    let server = proxy.setup().allowing_private_targets().trusting(&authority).start().await;

    server.admin.mcp().result("events/subscribe", crate::mcp::subscription("signal.go", &receiver.url)).await;
    let event = server.admin.signal("go", json!({})).await;

    assert_eq!(receiver.until_event_ids(1).await, [event.id()]);
    proxy.assert_carried(&receiver.mock.url.replace("https://", "CONNECT "));
}

#[tokio::test]
async fn traces_go_through_it() {
    let collector = answering().await;
    let proxy = Proxy::leading_to(&collector.url).await;
    let setup = proxy.setup().with("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    let server = setup.with("OTEL_BSP_SCHEDULE_DELAY", "50").start().await;

    GitHub::connect(&server.admin).await.push().await;

    collector.until_seen("", 1).await;
    proxy.assert_carried(&format!("POST {}/v1/traces", collector.url));
}

#[tokio::test]
async fn an_action_that_the_proxy_turns_away_is_known_to_be_unsent() {
    let provider = answering().await;
    let proxy = Proxy::leading_to(&provider.url).await;
    let setup = Setup::new().with("WAKELINE_PROXY", &format!(" ada:zq-wrong@127.0.0.1:{}\n", proxy.port));
    let server = setup.start().await;
    server.admin.load_rogue(json!({})).await;

    for home in [provider.url.clone(), provider.url.replace("http:", "https:")] {
        let answer = rogue_at(&server, &home).await.act("post", json!({})).await;
        answer.refused(503).code("provider_unavailable").saying("proxy authorization required");
        assert!(!answer.body.contains("zq-") && !server.log().contains("zq-"));
    }
    assert!(provider.seen("").is_empty());
}

#[tokio::test]
async fn a_bad_address_stops_the_start_and_is_not_repeated() {
    let proxy = Proxy::leading_to(&answering().await.url).await;
    let host = format!("127.0.0.1:{}", proxy.port);
    for (url, words) in [
        (format!("socks5://ada:zq-pass@{host}"), "must start with `http://`"),
        (format!("http://ada:zq-pa/ss@{host}"), "percent-encoded"),
        (format!("http://ada:zq-pass@{host}/proxy.pac"), "must end with its host or port"),
    ] {
        let refusal = Setup::new().with("WAKELINE_PROXY", &url).refusal_to_start().await;
        assert!(refusal.contains(words) && !refusal.contains("zq-"), "{refusal}");
    }

    let url = format!("http://ada:zq-pass@{host}");
    let exit = Home::new().run(&["serve", "--listen", "127.0.0.1:0", "--proxy", &url]).await;
    exit.assert_failed(1, "give the URL as WAKELINE_PROXY");
    assert!(!exit.stderr.contains("zq-"));
}

#[tokio::test]
async fn an_outside_mcp_server_is_reached_through_it() {
    let mock = McpServer::with(&["get"]).await;
    let proxy = Proxy::leading_to(&mock.url).await;
    let server = proxy.setup().start().await;

    mock.connect(&server.admin, "tracker").await.act("get", json!({})).await.ok();

    proxy.assert_carried(&format!("POST {}", mock.url));
}
