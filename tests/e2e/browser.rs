//! Headless Chromium, driven through chromedriver.

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

pub struct Browser {
    driver: Child,
    client: reqwest::blocking::Client,
    session: String,
}

/// The process and its port, unless it ends at once.
fn start_driver() -> Option<(Child, String)> {
    let mut driver = Command::new("chromedriver")
        .arg("--port=0")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(driver.stdout.as_mut().unwrap())
        .lines()
        .map(Result::unwrap)
        .inspect(|line| println!("{line}"))
        .find_map(|it| Some(it.split_once("successfully on port ")?.1.replace('.', "")));
    if port.is_none() {
        driver.wait().unwrap();
    }
    Some((driver, port?))
}

impl Browser {
    /// Its downloads go to `folder`.
    pub fn start(folder: &Path) -> Option<Self> {
        if Command::new("chromedriver")
            .arg("--version")
            .output()
            .is_err()
        {
            skip("it needs chromium and chromedriver");
            return None;
        }
        // It takes a port that is free for IPv6, and ends if another test has that for IPv4.
        let (driver, port) = (0..5)
            .find_map(|_| start_driver())
            .expect("chromedriver starts");
        let client = reqwest::blocking::Client::builder()
            .no_proxy()
            .timeout(None)
            .build()
            .unwrap();
        let mut browser = Self {
            driver,
            client,
            session: format!("http://127.0.0.1:{port}/session"),
        };
        let flags = "--headless --disable-gpu --disable-quic --no-first-run \
             --disable-background-networking --disable-component-update --disable-sync \
             --window-size=1280,900";
        let mut arguments: Vec<_> = flags.split_whitespace().collect();
        // Chromium does not start as root otherwise.
        arguments.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({"args": arguments, "prefs": {"download.default_directory": folder}});
        let wanted =
            json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}});
        let made = browser.ask("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", made["sessionId"].as_str().unwrap());
        Some(browser)
    }

    #[track_caller]
    pub fn ask(&self, command: &str, body: Value) -> Value {
        let response = self
            .client
            .post(format!("{}{command}", self.session))
            .body(body.to_string())
            .send()
            .unwrap();
        let status = response.status();
        let text = response.text().unwrap();
        assert!(status.is_success(), "{command}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    pub fn open(&self, file: &Path) {
        self.ask(
            "/url",
            json!({"url": url::Url::from_file_path(file).unwrap().as_str()}),
        );
    }

    pub fn reload(&self) -> &Self {
        self.ask("/refresh", json!({}));
        self
    }

    /// Opens the file in a new tab, and gives that tab's handle.
    pub fn open_in_tab(&self, file: &Path) -> Value {
        let handle = self.ask("/window/new", json!({"type": "tab"}))["handle"].take();
        self.switch_to(&handle).open(file);
        handle
    }

    pub fn switch_to(&self, handle: &Value) -> &Self {
        self.ask("/window", json!({"handle": handle}));
        self
    }

    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.ask(
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    /// The text of each visible element that the selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!(
            "[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility())"
        );
        serde_json::from_value(
            self.value(&format!("{all}.map(it => it.innerText ?? it.textContent)")),
        )
        .unwrap()
    }

    #[track_caller]
    pub fn shows(&self, selector: &str, text: &str) -> &Self {
        for _ in 0..300 {
            if self.texts(selector).concat().contains(text) {
                return self;
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        panic!(
            "no {text:?} in {selector}: {:?}\n{}",
            self.texts(selector),
            self.complaints()
        );
    }

    pub fn press(&self, keys: &str) -> &Self {
        let stroke = |key: char| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key}));
        self.ask(
            "/actions",
            json!({"actions": [{"type": "key", "id": "k", "actions": Vec::from_iter(keys.chars().flat_map(stroke))}]}),
        );
        self
    }

    #[track_caller]
    pub fn click(&self, selector: &str) -> &Self {
        let found = self.ask(
            "/element",
            json!({"using": "css selector", "value": selector}),
        );
        let id = found
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .as_str()
            .unwrap();
        self.ask(&format!("/element/{id}/click"), json!({}));
        self
    }

    /// The console's errors, among them whatever the page's policy blocked.
    pub fn complaints(&self) -> Value {
        self.ask("/se/log", json!({"type": "browser"}))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.delete(&self.session).send();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
