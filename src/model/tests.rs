//! The client against a scripted server on the loopback.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use tiny_http::{Header, Response};

use super::*;

const TOO_LONG: &str = "This model's maximum context length is 8192 tokens";

/// Settings for a server that gives these answers in turn, and the requests that it gets.
fn serve(answers: Vec<(u16, Value)>) -> (config::Model, Receiver<Value>) {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let settings = Settings::of(&format!(
        "model.url = 'http://{}/v1'\nmodel.name = 'm'",
        server.server_addr()
    ));
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for ((status, body), mut request) in answers.into_iter().zip(server.incoming_requests()) {
            let _ = sender.send(serde_json::from_reader(request.as_reader()).unwrap());
            let seconds = if status == 429 { "1" } else { "0" };
            let response = Response::from_string(body.to_string()).with_status_code(status);
            request
                .respond(response.with_header(Header::from_bytes("Retry-After", seconds).unwrap()))
                .unwrap();
        }
    });
    (settings.model, requests)
}

fn completion(text: &str, ending: &str) -> (u16, Value) {
    (
        200,
        json!({"choices": [{"message": {"content": text}, "finish_reason": ending}], "usage": {"total_tokens": 50}}),
    )
}

/// As vLLM words it, with a number for its code.
fn refusal(status: u16, message: &str) -> (u16, Value) {
    (
        status,
        json!({"error": {"message": message, "type": "BadRequestError", "param": null, "code": status}}),
    )
}

fn chat(settings: &config::Model) -> Result<String, String> {
    let reply =
        Server::open(settings)
            .unwrap()
            .chat("m", &json!([]), &json!({}), settings.answer_tokens);
    reply.unwrap().map(|reply| reply.text)
}

#[test]
fn a_refusal_keeps_its_status_and_its_words_whatever_its_shape() {
    let shapes = [
        refusal(400, TOO_LONG).1,
        json!({"message": TOO_LONG}),
        json!({"error": TOO_LONG}),
    ];
    let (settings, _requests) = serve(shapes.iter().map(|body| (400, body.clone())).collect());
    let relay = relay(&settings).unwrap().unwrap();
    for _ in &shapes {
        assert_eq!(
            relay(json!({"model": "small"})),
            json!([400, {"error": {"message": TOO_LONG}}])
        );
    }
    let (settings, _requests) = serve(vec![refusal(404, "The model `m` does not exist.")]);
    assert_eq!(
        chat(&settings).unwrap_err(),
        "it answers 404: The model `m` does not exist."
    );
}

#[test]
fn a_busy_server_is_asked_again_after_its_pause_but_a_spent_account_is_not() {
    let (settings, _requests) = serve(vec![
        refusal(429, "Wait."),
        refusal(503, "Loading."),
        completion("Hi", "stop"),
    ]);
    let start = Instant::now();
    assert_eq!(chat(&settings).unwrap(), "Hi");
    assert!(start.elapsed() >= Duration::from_secs(1));

    let spent = json!({"error": {"message": "No credit.", "type": "insufficient_quota"}});
    let (settings, _requests) = serve(vec![(429, spent), completion("Hi", "stop")]);
    assert_eq!(chat(&settings).unwrap_err(), "it answers 429: No credit.");
}

#[test]
fn a_server_with_a_small_context_is_asked_for_a_short_answer() {
    let (settings, requests) = serve(vec![
        refusal(400, TOO_LONG),
        refusal(400, TOO_LONG),
        completion("Hi", "stop"),
    ]);
    assert_eq!(chat(&settings).unwrap(), "Hi");
    let limit = |request: Value| {
        request["max_completion_tokens"]
            .as_u64()
            .or(request["max_tokens"].as_u64())
    };
    assert_eq!(
        requests.try_iter().filter_map(limit).collect::<Vec<_>>(),
        [16_000, 16_000, 4000]
    );
}

#[test]
fn answers_that_break_off_are_named_paid_for_and_stop_the_asking() {
    let (settings, requests) = serve(vec![completion("", "length"); 4]);
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings {
        model: config::Model {
            answer_tokens: 700,
            ..settings
        },
        ..Settings::of("")
    };
    let model = Model::open(&settings, &Arc::new(Cache::at(folder.path()).unwrap()))
        .unwrap()
        .unwrap();
    let complaints: Vec<_> = (0..4)
        .map(|_| model.call(&json!([]), &json!({})).unwrap().unwrap_err())
        .collect();
    assert!(
        complaints[0].contains("broke off at 700 tokens")
            && complaints[0].contains("answer_tokens")
    );
    assert_eq!(complaints[3], "not asked after 3 failures in a row");
    assert_eq!(
        (requests.try_iter().count(), model.usage().tokens),
        (3, 150)
    );
}
