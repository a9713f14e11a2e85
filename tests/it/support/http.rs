//! A small HTTP server on loopback, with a thread per connection, that can also misbehave.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Without the query. Through a proxy this is a whole URL, or `host:port` for `CONNECT`.
    pub path: String,
    /// Without the `?`, and not decoded.
    pub query: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub received: Instant,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let found = headers.find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The body, or null when it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    delay: Duration,
    delivery: Delivery,
}

#[derive(Clone, Copy, Debug)]
enum Delivery {
    Whole,
    Nothing,
    Half,
    Endless(Duration),
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.into(),
            delay: Duration::ZERO,
            delivery: Delivery::Whole,
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("Content-Type", "application/json")
    }

    /// Closes the connection without a word.
    pub fn hang_up() -> Self {
        Self {
            delivery: Delivery::Nothing,
            ..Self::new(200, "")
        }
    }

    /// A 200 that sends `chunk` again after every `pause`, until the client leaves.
    pub fn endless(chunk: impl Into<Vec<u8>>, pause: Duration) -> Self {
        Self {
            delivery: Delivery::Endless(pause),
            ..Self::new(200, chunk)
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Waits this long before the first byte.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Promises the whole body, and closes after half of it.
    pub fn broken_off(self) -> Self {
        Self {
            delivery: Delivery::Half,
            ..self
        }
    }

    fn write(&self, stream: &mut impl Write) -> io::Result<()> {
        thread::sleep(self.delay);
        let mut head = format!("HTTP/1.1 {} \r\nConnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        let sent = match self.delivery {
            Delivery::Nothing => return Ok(()),
            Delivery::Whole => self.body.len(),
            Delivery::Half => self.body.len() / 2,
            Delivery::Endless(pause) => {
                write!(stream, "{head}\r\n")?;
                loop {
                    stream.write_all(&self.body)?;
                    thread::sleep(pause);
                }
            }
        };
        head += &format!("Content-Length: {}\r\n\r\n", self.body.len());
        stream.write_all(&[head.as_bytes(), &self.body[..sent]].concat())?;
        stream.flush()
    }
}

/// Stops listening when dropped.
pub struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// `handler` runs on many threads at once.
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::start_over(|stream| stream, handler)
    }

    /// Speaks through `layer`, such as TLS.
    pub fn start_over<S: Read + Write + Send + 'static>(
        layer: impl Fn(TcpStream) -> S + Send + 'static,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
            stopped: Arc::default(),
        };
        let (requests, stopped) = (server.requests.clone(), server.stopped.clone());
        let handler = Arc::new(handler);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if stopped.load(Ordering::SeqCst) {
                    break;
                }
                let (mut stream, requests, handler) =
                    (layer(stream), requests.clone(), handler.clone());
                thread::spawn(move || {
                    if let Some(request) = read_request(&mut stream) {
                        requests.lock().unwrap().push(request.clone());
                        // A client that has left is part of many tests.
                        let _ = handler(&request).write(&mut stream);
                    }
                });
            }
        });
        server
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// `http://127.0.0.1:PORT`, with no final slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(self.address);
    }
}

fn read_request(stream: &mut impl Read) -> Option<Request> {
    let mut bytes = Vec::new();
    let mut chunk = [0; 16 * 1024];
    let mut request = loop {
        let count = stream.read(&mut chunk).ok().filter(|&count| count > 0)?;
        bytes.extend_from_slice(&chunk[..count]);
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut headers);
        if let httparse::Status::Complete(end) = head.parse(&bytes).ok()? {
            let target = head.path?;
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            let text = |value| String::from_utf8_lossy(value).into_owned();
            let headers = head.headers.iter();
            break Request {
                method: head.method?.to_owned(),
                path: path.to_owned(),
                query: query.to_owned(),
                headers: (headers.map(|h| (h.name.to_owned(), text(h.value)))).collect(),
                body: bytes[end..].to_vec(),
                received: Instant::now(),
            };
        }
    };
    let length = request.header("Content-Length").unwrap_or("0");
    let already = request.body.len();
    request.body.resize(length.parse().ok()?, 0);
    stream.read_exact(request.body.get_mut(already..)?).ok()?;
    Some(request)
}
