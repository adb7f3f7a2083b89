//! A scripted HTTP server on the loopback.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use tiny_http::{Header, Response};
use url::Url;

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
    listener: Arc<tiny_http::Server>,
}

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub authorization: String,
    pub body: Value,
}

pub struct Reply(pub u16, pub Vec<(&'static str, String)>, pub String);

impl Server {
    pub fn start(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let address = format!("http://{}", listener.server_addr());
        let server = Self {
            address: address.clone(),
            requests: Arc::default(),
            listener: listener.clone(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut incoming in listener.incoming_requests() {
                let key = incoming
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv("authorization"));
                let request = Request {
                    url: Url::parse(&format!("{address}{}", incoming.url())).unwrap(),
                    authorization: key
                        .map(|header| header.value.to_string())
                        .unwrap_or_default(),
                    body: serde_json::from_reader(incoming.as_reader()).unwrap_or_default(),
                };
                requests.lock().unwrap().push(request.clone());
                let Reply(status, headers, body) = answer(&request);
                let mut response = Response::from_string(body).with_status_code(status);
                for (name, value) in headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                // The client may have given up.
                let _ = incoming.respond(response);
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}

impl Request {
    pub fn parameter(&self, name: &str) -> String {
        self.url
            .query_pairs()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into())
            .unwrap_or_default()
    }
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self(
            status,
            vec![("content-type", "application/json".into())],
            body.to_string(),
        )
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.1.push((name, value.to_string()));
        self
    }
}
