//! What GitHub serves outside its API: git over HTTP, and release assets.

use std::io::{Seek, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{REPOSITORY, State, TOKEN};
use crate::support::http::{Request, Response};

pub fn serve(state: &State, request: &Request) -> Option<Response> {
    let rest = request.path.strip_prefix(&format!("/{REPOSITORY}"))?;
    Some(match rest.strip_prefix("/releases/download/") {
        Some(asset) => match state.releases.get(asset) {
            Some(bytes) => Response::new(200, bytes.clone()),
            None => Response::new(404, "Not Found"),
        },
        None => git(state, request, rest),
    })
}

fn git(state: &State, request: &Request, path: &str) -> Response {
    let logins = request.headers.iter();
    let logins = logins.filter(|(name, _)| name.eq_ignore_ascii_case("Authorization"));
    let expected = BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
    match logins.collect::<Vec<_>>()[..] {
        [_, _, ..] => return Response::new(400, "Duplicate header: \"Authorization\""),
        [(_, login)] if login.ends_with(&expected) => {}
        [] if !state.private => {}
        _ => return Response::new(401, "").header("WWW-Authenticate", "Basic realm=\"GitHub\""),
    }

    let mut body = tempfile::tempfile().unwrap();
    body.write_all(&request.body).unwrap();
    body.rewind().unwrap();
    let header = |name| request.header(name).unwrap_or_default();
    let mut backend = state.origin.command("git");
    backend
        .arg("http-backend")
        .stdin(body)
        .env("GIT_PROJECT_ROOT", &state.origin.root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", &request.method),
            ("PATH_INFO", path),
            ("QUERY_STRING", &request.query),
            ("CONTENT_TYPE", header("Content-Type")),
            ("HTTP_CONTENT_ENCODING", header("Content-Encoding")),
            ("GIT_PROTOCOL", header("Git-Protocol")),
        ]);
    let output = backend.output().unwrap().stdout;
    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    let headers = String::from_utf8_lossy(&output[..end]);
    let kind = headers
        .lines()
        .find_map(|line| line.strip_prefix("Content-Type: "));
    Response::new(200, &output[end + 4..]).header("Content-Type", kind.unwrap_or("text/plain"))
}
