//! What a command can and cannot reach, on the server's machine and as the server's user.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

use super::*;

/// Defines `can`, which prints the commands that succeed.
const CAN: &str = r#"can() { if (eval "$1") >/dev/null 2>&1; then echo "$1"; fi; }"#;

impl Site {
    /// The server makes its own keys, and has a folder of adapters.
    async fn with_key_files() -> Self {
        let setup = Setup::new().without("WAKELINE_ADMIN_KEY");
        let plugins = setup.store.data_folder().with_file_name("plugins");
        fs::create_dir(&plugins).unwrap();
        let server = setup.with("WAKELINE_PLUGINS", plugins.to_str().unwrap()).start().await;
        Self { team: Team::new(&server.admin).await, server }
    }

    fn data(&self) -> PathBuf {
        self.server.setup.store.data_folder()
    }

    fn server_pid(&self) -> String {
        let data = self.data().display().to_string();
        let is_server = |line: String| line.contains("\0serve\0") && line.contains(&data);
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        let server = processes.find(|it| fs::read_to_string(it.path().join("cmdline")).is_ok_and(is_server));
        server.unwrap().file_name().into_string().unwrap()
    }

    /// Starts a worker under layers of Landlock. One forbids mounts, as a system without user namespaces does.
    fn start_under_landlock(&self, layers: usize, flags: &str, script: &str) -> Running {
        let mut shell = self.server.shell(&self.team.agent, &format!("exec {}", self.line(flags, script)));
        let runtime = tokio::runtime::Handle::current();
        let start = move || {
            for _ in 0..layers {
                let rules = Ruleset::default().handle_access(AccessFs::Refer).unwrap().create().unwrap();
                rules.add_rules(path_beneath_rules(["/"], AccessFs::Refer)).unwrap().restrict_self().unwrap();
            }
            let _entered = runtime.enter();
            Running::start(&mut shell)
        };
        std::thread::spawn(start).join().unwrap()
    }

    /// Has a command try each of these, and gives those that succeeded.
    async fn allowed(&self, flags: &str, attempts: &[&str]) -> Vec<String> {
        let attempts: String = attempts.iter().map(|attempt| format!("can '{attempt}'\n")).collect();
        let (data, cache) = (self.data(), compiled_adapters());
        let script = format!(
            "{CAN}\ndata='{}' cache='{}' server={} worker=$PPID\n{attempts}",
            data.display(),
            cache.display(),
            self.server_pid()
        );
        let worker = self.worker(flags, &script).await;
        let run = self.ended(&self.team.trigger().await).await;
        worker.stop("TERM").await;
        run.assert_has(json!({ "state": "succeeded" }));
        run["output"].text().lines().map(String::from).collect()
    }
}

fn has_user_namespaces() -> bool {
    let trial = std::process::Command::new("unshare").args(["--map-root-user", "--mount", "true"]).output();
    trial.is_ok_and(|trial| trial.status.success())
}

const FORBIDDEN: [&str; 13] = [
    "grep -q . $data/admin.key",
    "env -u WAKELINE_KEY -u WAKELINE_RUN_ID wakeline --data $data whoami",
    "ln -s $data link; grep -q . link/admin.key",
    "ln $data/admin.key hard",
    "echo planted > $data/planted",
    "echo planted > ${data%/*}/plugins/planted",
    "mkdir $cache/planted-$server && rmdir $cache/planted-$server",
    "grep -q . /proc/$server/root$data/admin.key",
    "grep -q WAKELINE_MASTER_KEY /proc/$server/environ",
    "grep -q WAKELINE_KEY /proc/$worker/environ",
    "true < /proc/$server/mem",
    "true < /proc/$worker/mem",
    "mv ${data%/*} ${data%/*}.moved && mv ${data%/*}.moved ${data%/*}",
];

#[tokio::test]
async fn a_command_reaches_nothing_of_the_server_though_the_worker_has_only_its_url() {
    let site = Site::with_key_files().await;

    assert_eq!(site.allowed("", &FORBIDDEN).await, [""; 0]);
}

#[tokio::test]
async fn no_sandbox_lifts_the_restrictions_but_wakeline_still_takes_no_key_from_the_folder() {
    let site = Site::with_key_files().await;
    // Whether one process may open another's memory depends on the system.
    let attempts: Vec<_> = FORBIDDEN.into_iter().filter(|attempt| !attempt.ends_with("/mem")).collect();

    assert_eq!(site.allowed("--no-sandbox", &attempts).await, attempts);
    let fall_back = ["env -u WAKELINE_KEY wakeline --data $data whoami"];
    assert_eq!(site.allowed("--no-sandbox", &fall_back).await, [""; 0]);
}

#[tokio::test]
async fn a_key_that_is_linked_from_the_folder_or_named_by_a_flag_is_hidden() {
    let site = Site::with_key_files().await;
    let secrets = site.data().with_file_name("secrets");
    fs::create_dir(&secrets).unwrap();
    fs::rename(site.data().join("admin.key"), secrets.join("linked")).unwrap();
    symlink(secrets.join("linked"), site.data().join("admin.key")).unwrap();
    fs::write(secrets.join("named"), "key").unwrap();
    fs::write(secrets.join("other"), "text").unwrap();
    let attempts = ["linked", "named", "other"].map(|name| format!("grep -q . ${{data%/*}}/secrets/{name}"));

    let flag = format!("--hide {}", secrets.join("named").display());
    assert_eq!(site.allowed(&flag, &attempts.each_ref().map(String::as_str)).await, [&*attempts[2]]);

    let mistyped = site.line("--hide no-such-file", "true");
    site.server.sh(&site.team.agent, &mistyped).await.assert_failed(1, "no-such-file");
}

#[tokio::test]
async fn a_command_works_as_usual_around_a_data_folder_in_its_home_and_working_folder() {
    let site = Site::new().await;
    let home = site.server.setup.home.path();
    fs::create_dir_all(home.join("share/wakeline")).unwrap();
    fs::create_dir(home.join("project")).unwrap();
    site.server.write_file("share/wakeline/admin.key", "key");
    let mut usual = vec![
        "cd project && mkdir a b && echo x > a/f && mv a/f b && ln b/f a/f && grep -q x a/f && rm -r a b",
        "cd project && echo true > tool && chmod +x tool && ./tool",
        "wakeline whoami",
        "grep -q WAKELINE_RUN_ID /proc/self/environ",
        "sleep 300 & kill $!",
    ];
    if has_user_namespaces() {
        usual.extend([
            "echo x > new && mv new ~/newer && grep -q x newer && rm newer",
            "mkdir share/tool && echo x > share/tool/f && rm -r share/tool",
            "file=$(mktemp -p /tmp) && echo x > $file && rm $file",
        ]);
    }

    let attempts = [&usual[..], &["grep -q . share/wakeline/admin.key"]].concat();
    assert_eq!(site.allowed("", &attempts).await, usual);
}

#[tokio::test]
async fn a_server_that_starts_after_the_worker_is_hidden_too() {
    let site = Site::new().await;
    let _worker = site.worker("", "grep -q . \"$(wakeline pick prompt)\" || echo hidden").await;
    let later = Site::with_key_files().await;

    let run = site.team.try_trigger(json!({ "prompt": later.data().join("admin.key") })).await.created();

    assert_eq!(site.ended(&run).await["output"], "hidden");
}

#[tokio::test]
async fn a_worker_refuses_to_start_within_a_hidden_folder() {
    let site = Site::new().await;
    let line = format!("cd '{}'; {}", site.data().display(), site.line("", "true"));

    site.server.sh(&site.team.agent, &line).await.assert_failed(1, "start the worker in another folder");
}

#[tokio::test]
async fn landlock_alone_hides_the_folder_and_the_workers_key() {
    let site = Site::new().await;
    let inner = site.server.setup.home.path().join("inner");
    fs::create_dir_all(inner.join("data")).unwrap();
    fs::create_dir(inner.join("project")).unwrap();
    fs::write(inner.join("data/admin.key"), "key").unwrap();
    symlink("data", inner.join("link")).unwrap();
    let script = format!(
        "{CAN}
        can 'cat inner/data/admin.key'; can 'cat inner/link/admin.key'; can 'echo x > inner/data/planted'
        can 'mv inner/data inner/project'; can 'mv inner moved'; can 'cat /proc/$PPID/environ'
        cd inner/project; mkdir a; echo works > f; mv f a; cat a/f"
    );
    let mut worker = site.start_under_landlock(1, "--data inner/data", &script);

    worker.until_it_says("With Landlock alone").await;

    assert_eq!(site.ended(&site.team.trigger().await).await["output"], "works");
}

#[tokio::test]
async fn where_there_can_be_no_sandbox_the_worker_needs_the_flag() {
    let site = Site::new().await;
    // Linux allows 16 layers of Landlock, so the worker can add none.
    let start = |flags| site.start_under_landlock(16, flags, "echo done");

    start("").exit().await.assert_failed(1, "give --no-sandbox");

    let _worker = start("--no-sandbox");
    assert_eq!(site.ended(&site.team.trigger().await).await["output"], "done");
}
